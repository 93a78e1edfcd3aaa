import Synchronization

/// The buffer between a subscription and the loops over an ``ObservationSequence``.
final class Channel<Element: Sendable>: Sendable {
  /// One loop. It leaves when it is released or its task is cancelled, and the last to leave ends the subscription.
  final class Consumer: Sendable {
    private let channel: Channel
    private let observation: KeyValueObservation
    fileprivate let hasLeft: Atomic<Bool> = Atomic(false)

    init(of channel: Channel, observation: KeyValueObservation) {
      self.channel = channel
      self.observation = observation
      channel.state.withLock { $0.consumerCount += 1 }
    }

    deinit { leave() }

    fileprivate func leave() {
      guard !hasLeft.exchange(true, ordering: .relaxed) else { return }
      if channel.remove(ObjectIdentifier(self)) { observation.invalidate() }
    }
  }

  private typealias Waiter = (consumer: ObjectIdentifier, continuation: CheckedContinuation<Element?, Never>)

  private struct State {
    var promised: Element?
    var buffer: Queue<Element> = Queue()
    var waiters: [Waiter] = []
    var consumerCount: Int = 0
    var isFinished: Bool = false
  }

  private let state: Locked<State> = Locked(State())
  private let policy: BufferingPolicy

  init(_ policy: BufferingPolicy) {
    self.policy = policy
  }

  func send(_ element: Element, isPromised: Bool) {
    var dropped: Element?
    let waiter: Waiter? = state.withLock { state in
      guard state.waiters.isEmpty else { return state.waiters.removeFirst() }
      switch policy {
      case _ where state.isFinished: break
      case _ where isPromised: state.promised = element
      case .bufferingOldest(let limit) where state.buffer.count >= max(limit, 1): break
      case .bufferingNewest(let limit) where state.buffer.count >= max(limit, 1):
        dropped = state.buffer.popFirst()
        state.buffer.append(element)
      default: state.buffer.append(element)
      }
      return nil
    }
    extendLifetime(dropped)
    waiter?.continuation.resume(returning: element)
  }

  /// What is buffered is still delivered.
  func finish() {
    let waiters: [Waiter] = state.withLock { state in
      state.isFinished = true
      return exchange(&state.waiters, with: [])
    }
    for waiter in waiters { waiter.continuation.resume(returning: nil) }
  }

  func next(for consumer: Consumer, isolation: isolated (any Actor)?) async -> Element? {
    await withTaskCancellationHandler(
      operation: {
        await withCheckedContinuation(isolation: isolation) { continuation in
          let answer: Element?? = state.withLock { state in
            if consumer.hasLeft.load(ordering: .relaxed) { return .some(nil) }
            if let element: Element = state.promised.take() ?? state.buffer.popFirst() { return .some(element) }
            if state.isFinished { return .some(nil) }
            state.waiters.append((ObjectIdentifier(consumer), continuation))
            return .none
          }
          if let answer { continuation.resume(returning: answer) }
        }
      }, onCancel: { consumer.leave() }, isolation: isolation)
  }

  /// Returns whether that was the last consumer.
  private func remove(_ consumer: ObjectIdentifier) -> Bool {
    let (waiters, former): ([Waiter], State?) = state.withLock { state in
      state.consumerCount -= 1
      let waiters: [Waiter] = state.waiters.filter { $0.consumer == consumer }
      state.waiters.removeAll { $0.consumer == consumer }
      return (waiters, state.consumerCount == 0 ? exchange(&state, with: State(isFinished: true)) : nil)
    }
    for waiter in waiters { waiter.continuation.resume(returning: nil) }
    return former != nil
  }
}
