/// A dependent that acts when a write reaches it, such as the observer of a path, an effect or a journal.
///
/// To add a kind of reaction, subclass this, as ``Effect`` does:
///
/// 1. Say in `needs` which calls of ``WriteListener`` it wants.
/// 2. Give it inputs, without which no write reaches it. Either pin it to nodes, or call `run` in the body of `start`.
/// 3. Override `react`, which takes these steps:
///    - If `isDropped`, the write is part of a feedback loop that has been stopped. Call `askToBeListedAgain` and return.
///      Do the same while `hasOpenAnnouncedInput`.
///    - Call `mustRun`, which is true if a stored input was written or a cached one has a new value. It runs formulas, which
///      may end the subscription.
///    - If `waitsForOpenChange`, the inputs are half-updated, so call `skipRun`. Otherwise `run` reads them anew.
/// 4. Release the user's closures in `didEnd`. A reaction may end its own subscription at any point.
///
/// One that runs the user's statements, and not just getters, should follow ``Effect`` in two more things: ``OwnWrites``
/// excuses what it writes without changing, and an ``OuterEffect`` makes it wait for the effect that started it.
///
/// A reaction has its own ``SerialDelivery``, so `react` is never re-entered, nor called on two threads at once. It and its
/// subscription keep each other alive until the subscription ends. If its request names an actor, a write to an atomic
/// property has `react` called there, once for all the writes that are on their way.
class Reaction: WriteListener, DeliveryOwner, @unchecked Sendable {
  /// The user's handle on a reaction.
  final class Lifetime: Subscription, @unchecked Sendable {
    /// The object whose death ends the reaction, if there is one.
    let root: WeakHandle?
    @exclusivity(unchecked) fileprivate(set) var reaction: Reaction?

    fileprivate init(_ request: Request, root: WeakHandle?) {
      self.root = root
      super.init(request)
    }

    override var isActive: Bool { !hasEnded && root?.isDead != true }

    override func releaseHandler() {
      guard let reaction: Reaction = reaction.take() else { return }
      reaction.removeInputs()
      reaction.didEnd()
    }
  }

  /// How far the values that a run has read can be trusted.
  enum Reading {
    /// They are what the inputs held at one moment. If an input has changed since, another run is on its way.
    case consistent
    /// Another thread wrote between two of the reads. Another run is on its way.
    case torn
    /// An input is in the middle of a change. The reaction will be scheduled when that closes.
    case incomplete
  }

  let subscription: Lifetime
  /// Whether a call of `react` is on its way to the actor. Only the claimant uses it.
  @exclusivity(unchecked) private var isMoving: Bool = false
  let delivery: SerialDelivery = SerialDelivery()
  /// Computed properties that are being announced, and count as inputs meanwhile.
  @exclusivity(unchecked) private var announcedInputs: [Weak<KeyedProperty>] = []

  init(_ request: Request, root: WeakHandle?, needs: Needs) {
    subscription = Lifetime(request, root: root)
    super.init(.reaction, needs: needs, order: subscription.id)
    subscription.reaction = self
  }

  /// Whether inspection counts it among the observers of an object whose property it depends on.
  func isObserver(of object: AnyObject) -> Bool { true }

  /// Brings the reaction up to date, if it is not. It counts as its subscription's handler.
  func react(isDropped: Bool, on scheduler: Scheduler) {}

  /// Called once, when the subscription has ended and nothing of the reaction is running. It releases the user's closures.
  func didEnd() {}

  /// Begins the first run, which `body` must end by calling `run`. What it writes cannot re-enter the reaction.
  final func start(on scheduler: Scheduler, _ body: () -> Void) {
    reserve(for: scheduler).take(on: scheduler) {
      subscription.callHandler(on: scheduler) {
        beginRun(on: scheduler)
        body()
      }
    }
  }

  // MARK: - Being scheduled

  final override func schedule(isDropped: Bool = false, on scheduler: Scheduler) {
    guard !isDropped, delivery.claim(for: scheduler) else {
      return reactLater(causedBy: scheduler.uncountedCause?.takeUnretainedValue(), isDropped: isDropped, on: scheduler)
    }
    runClaimed(on: scheduler) {
      subscription.callHandler(on: scheduler) { reactOnActor(isDropped: false, on: scheduler) }
    }
  }

  final func reactLater(
    causedBy cause: AnyObject? = nil, recurring: AnyObject? = nil, isDropped: Bool = false, on scheduler: Scheduler
  ) {
    enqueue(causedBy: cause, recurring: recurring, on: scheduler) { [self] scheduler, isDroppedHere in
      subscription.callHandler(on: scheduler) { reactOnActor(isDropped: isDropped || isDroppedHere, on: scheduler) }
    }
  }

  @inline(__always)
  private func reactOnActor(isDropped: Bool, on scheduler: Scheduler) {
    if _slowPath(hasHeardAtomicWrite.load(ordering: .relaxed)), moveIfOffActor(isDropped: isDropped, on: scheduler) {
      return
    }
    scheduler.catchingUp { react(isDropped: isDropped, on: scheduler) }
  }

  @inline(never)
  private func moveIfOffActor(isDropped: Bool, on scheduler: Scheduler) -> Bool {
    guard let isolation: Isolation = subscription.request.isolation, !isolation.isCurrent else { return false }
    if exchange(&isMoving, with: true) { return true }
    // The writer may let go of the object straight away, and its last change must still be heard.
    subscription.move(to: isolation, from: scheduler) {
      [self, root = subscription.root?.object] scheduler, isDroppedOnTheWay in
      // Another thread may be the claimant just now. It then runs this job, and sends the reaction on its way again.
      subscription.callHandler(on: scheduler) {
        enqueue(causedBy: nil, on: scheduler) { [self] scheduler, _ in
          isMoving = false
          subscription.callHandler(on: scheduler) {
            reactOnActor(isDropped: isDropped || isDroppedOnTheWay, on: scheduler)
          }
          extendLifetime(root)
        }
      }
    }
    return true
  }

  override func inputDidDie() {
    if !subscription.isActive { subscription.end() }
  }

  override func didGainAnnouncedInput(_ input: KeyedProperty, on scheduler: Scheduler) {
    announcedInputs.append(Weak(input))
  }

  // MARK: - Running

  final var hasOpenAnnouncedInput: Bool {
    guard _slowPath(!announcedInputs.isEmpty) else { return false }
    announcedInputs.removeAll { $0.object?.traits.contains(.open) != true }
    return !announcedInputs.isEmpty
  }

  /// Whether an input has changed since the last run. If so, this has begun a run, which `run` or `skipRun` must end.
  ///
  /// - Parameter waitsForClose: False if the reaction has a use for a cached value that is in the middle of a change.
  @inline(__always)
  final func mustRun(waitsForClose: Bool = true, on scheduler: Scheduler) -> Bool {
    if beginRunIfNeeded(waitsForClose: waitsForClose, on: scheduler) { return true }
    if state.isClean { return false }
    if traits.contains(.open) { askToBeListedAgain() } else { reactLater(on: scheduler) }
    return false
  }

  /// Leaves the reaction out of date until the next write reaches it.
  final func skipRun() {
    withGraphLock { state = .dirty }
    askToBeListedAgain()
  }

  /// Calls `body`, and makes what it reads the reaction's inputs.
  ///
  /// - Parameters:
  ///   - mode: `.calledByEngine` if what `body` writes must not make it run again.
  ///   - keepingLast: Whether `inspect` needs the last node that was read.
  ///   - inspect: Sees the recording first. If it returns false, the former inputs stay.
  @inline(__always)
  final func run(
    mode: ReadMode, keepingLast: Bool = false, on scheduler: Scheduler, _ body: () -> Void, inspect: (Recording) -> Bool
  ) -> Reading {
    scheduler.record(following: firstInput, mode: mode, keepingLast: keepingLast, body) { _, recording in
      inspect(recording) ? finishRun(recording, on: scheduler) : abandonRun()
    }
  }

  private func abandonRun() -> Reading {
    withGraphLock { state = markDuringRun.load(ordering: .relaxed) }
    askToBeListedAgain()
    return .consistent
  }

  /// Makes what a recording has read the reaction's inputs, and ends the run.
  @inline(__always)
  final func finishRun(_ recording: Recording, on scheduler: Scheduler) -> Reading {
    endRunIfRoutine(recording) ? .consistent : finishUnusualRun(recording, on: scheduler)
  }

  @inline(never)
  private func finishUnusualRun(_ recording: Recording, on scheduler: Scheduler) -> Reading {
    let (outcome, lock): (Outcome, BriefLock.Handle) = endRun(after: recording, on: scheduler)
    // Losing a race with another thread is no feedback loop, but an effect that writes to its own input may be one.
    let cause: Node? = lock.unlock {
      outcome.missedInput.flatMap { $0.borrow { $0.traits.contains(.shared) } ? nil : $0.ifAlive() }
    }
    if outcome.missedInput != nil {
      // Inside a bracket, a cached value may be stale after every read, and the end of the change brings on another run. But
      // the trait may also be that of a stale value, whose bracket the run itself has closed.
      if traits.contains(.open), scheduler.withGraph(waitsForOpenChange) {
        askToBeListedAgain()
      } else {
        // If each run makes the object that it reads and writes, it is only the reaction that recurs.
        let isNew: Bool = cause.map { recording.ownWrites?.ofNewObjects.contains(WordKey($0)) == true } ?? false
        reactLater(causedBy: cause, recurring: isNew ? self : nil, on: scheduler)
      }
    }
    return traits.contains(.open) ? .incomplete : !outcome.isCurrent && traits.contains(.mayTear) ? .torn : .consistent
  }
}
