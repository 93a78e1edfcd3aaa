/// What a sequence keeps while its loop is busy.
public enum BufferingPolicy: Hashable, Sendable {
  /// Everything.
  case unbounded
  /// The first so many elements, and at least one; later ones are dropped.
  case bufferingOldest(Int)
  /// The last so many elements, and at least one; earlier ones are dropped.
  case bufferingNewest(Int)
}

/// Values, changes or messages for a `for await` loop.
///
/// The sequence subscribes when it is made, so nothing is missed before the loop starts, and the writer never waits for
/// it. It ends for good when its loop is left or its task is cancelled, and when its object dies. Give each consumer a
/// sequence of its own: loops over the same one share out its elements.
public struct ObservationSequence<Element: Sendable>: AsyncSequence, Sendable {
  /// The iterator of an ``ObservationSequence``. Releasing the last one ends the subscription.
  public struct Iterator: AsyncIteratorProtocol {
    fileprivate let channel: Channel<Element>
    fileprivate let consumer: Channel<Element>.Consumer

    /// Waits for the next element. Returns nil once the sequence has ended or the task is cancelled.
    public mutating func next(isolation actor: isolated (any Actor)?) async -> Element? {
      await channel.next(for: consumer, isolation: actor)
    }

    /// Waits for the next element. Returns nil once the sequence has ended or the task is cancelled.
    public mutating func next() async -> Element? {
      await next(isolation: nil)
    }
  }

  private let channel: Channel<Element>
  private let observation: KeyValueObservation

  /// - Parameter subscribe: Gets the closure that sends an element. A promised element is never dropped.
  init(
    _ policy: BufferingPolicy,
    subscribe: (_ send: @escaping @Sendable (Element, _ isPromised: Bool) -> Void) -> Subscription
  ) {
    let channel: Channel<Element> = Channel(policy)
    let feed = DeinitAction { channel.finish() }
    self.channel = channel
    observation = KeyValueObservation(
      subscribe { element, isPromised in
        feed.keep()
        channel.send(element, isPromised: isPromised)
      })
  }

  /// Starts a loop.
  public func makeAsyncIterator() -> Iterator {
    Iterator(channel: channel, consumer: Channel.Consumer(of: channel, observation: observation))
  }
}

extension KeyValueObservable {
  /// The current value at `keyPath`, and after that always the latest.
  ///
  /// A slow loop skips values, but never the first or the last.
  public func values<Value: Sendable>(
    of keyPath: KeyPath<Self, Value>, isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line
  ) -> ObservationSequence<Value> {
    let request: Request = requestForSendableHandler([.initial, .new, .wholeValues], pathOn: isolation, fileID, line)
    return ObservationSequence(.bufferingNewest(1)) { send in
      subscribe(to: keyPath, request) { _, change in
        if let value: Value = change.newValue { send(value, change.isInitial) }
      }
    }
  }

  /// Every change of `keyPath`, in order. An initial notification does not count against the buffer.
  public func changes<Value: Sendable>(
    of keyPath: KeyPath<Self, Value>, options: ObservingOptions = [.new], bufferingPolicy: BufferingPolicy = .unbounded,
    isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line
  ) -> ObservationSequence<KeyValueChange<Value>> {
    let request: Request = requestForSendableHandler(Interest(options), pathOn: isolation, fileID, line)
    return ObservationSequence(bufferingPolicy) { send in
      subscribe(to: keyPath, request) { _, change in send(change, change.isInitial) }
    }
  }
}
