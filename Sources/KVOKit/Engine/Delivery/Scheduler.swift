import CKVOKit

/// Decides, for one thread, whether a change is delivered now or waits.
///
/// A change waits in its ``SerialDelivery``, and the scheduler remembers to come back to it. Every scope that makes
/// changes wait (a hold, a batch, a delivery) flushes them as it ends, so no other code has to.
///
/// Only its own thread touches a scheduler, so its properties skip the run-time exclusivity checks, each of which costs
/// as much as a call.
@usableFromInline
final class Scheduler {
  /// Handlers nest this deep and no deeper, so that a long chain of them needs no deep stack.
  @inlinable static var maximumDepth: Int { 32 }

  /// How many deliveries are in progress, one inside the other.
  @usableFromInline @exclusivity(unchecked) var depth: Int = 0
  /// How many stretches of code are open in which no handler may run, such as a path being read or a lock being held.
  @usableFromInline @exclusivity(unchecked) var holds: Int = 0
  @usableFromInline @exclusivity(unchecked) var openBatches: Int = 0
  /// How many effects are running, one inside the other.
  @usableFromInline @exclusivity(unchecked) var runningEffects: Int = 0
  /// Whether a flush has anything to deliver.
  @usableFromInline @exclusivity(unchecked) var hasWaitingWork: Bool = false
  /// Whether a flush has anything to release. See `Scheduler+Releasing.swift`.
  @usableFromInline @exclusivity(unchecked) var hasGarbage: Bool = false
  @exclusivity(unchecked) var isReleasing: Bool = false
  @exclusivity(unchecked) var garbage: ReusableBuffer<Unmanaged<AnyObject>> = ReusableBuffer()
  /// Whether anything must run before the next delivery. See `followUp`.
  @usableFromInline @exclusivity(unchecked) var hasFollowUps: Bool = false
  /// The subscription whose handler is running, to be named if it turns out to be in a loop.
  @usableFromInline @exclusivity(unchecked) var runningHandler: Unmanaged<Subscription>?
  /// Where the change that is being delivered began, unless it has waited. ``LoopDetector`` has then counted it already.
  @usableFromInline @exclusivity(unchecked) var uncountedCause: Unmanaged<AnyObject>?
  /// Orders the stores that this thread makes. It is the raw value of the latest `Version` that the thread has given out.
  @usableFromInline @exclusivity(unchecked) var clock: UInt64 = 0
  /// The causes of the change that is being delivered.
  @exclusivity(unchecked) var causes: LoopDetector = LoopDetector()
  /// Those of the latest change that waits behind it, if a handler made that.
  @exclusivity(unchecked) var newestCauses: LoopDetector?

  /// How many writes have begun, and keep the ``Turn`` from ending until they have stored.
  @usableFromInline @exclusivity(unchecked) var unfinishedWrites: Int = 0
  /// That of the innermost batch that has one.
  @exclusivity(unchecked) var origin: Origin?
  /// That of the write that is being delivered, and any pause that has begun since.
  @exclusivity(unchecked) var provenance: Provenance = Provenance()
  @exclusivity(unchecked) var waiting: WaitingWork = WaitingWork()
  /// How often ``TaskHold`` has found this thread's task not to be held. It wraps around.
  @exclusivity(unchecked) var vainQuestions: UInt8 = 0

  @exclusivity(unchecked) private var batchEndActions: [() -> Void] = []
  @exclusivity(unchecked) private var congested: [any DeliveryOwner] = []
  @exclusivity(unchecked) private var stoppedLoops: [ObjectIdentifier: StoppedLoop] = [:]

  // MARK: - One for each thread

  /// The schedulers of threads that have exited. None is ever freed, so an unretained pointer to one stays valid.
  private static let retired: Locked<[Scheduler]> = Locked([])

  @inlinable
  static var unretainedCurrent: Unmanaged<Scheduler> {
    guard let scheduler: UnsafeMutableRawPointer = kvo_scheduler() else { return .fromOpaque(adoptScheduler()) }
    return .fromOpaque(scheduler)
  }

  @inlinable
  static var current: Scheduler { unretainedCurrent.takeUnretainedValue() }

  /// Like `current`, but saves a retain and a release.
  @inlinable @inline(__always)
  static func withCurrent<Result>(_ body: (Scheduler) -> Result) -> Result {
    unretainedCurrent.borrow(body)
  }

  @usableFromInline @_semantics("cold")
  static func adoptScheduler() -> UnsafeMutableRawPointer {
    let scheduler: Scheduler = retired.withLock { $0.popLast() } ?? Scheduler()
    let pointer: UnsafeMutableRawPointer = Unmanaged.passRetained(scheduler).toOpaque()
    kvo_adopt_scheduler(pointer) { pointer in
      let scheduler: Scheduler = Unmanaged.fromOpaque(pointer).takeRetainedValue()
      assert(scheduler.waiting.isEmpty, "A thread left deliveries behind")
      Scheduler.retired.withLock { $0.append(scheduler) }
    }
    return pointer
  }

  /// A nonzero, even number that no other living thread has.
  @inlinable var id: UInt { UInt(bitPattern: ObjectIdentifier(self)) }

  // MARK: - Now or later

  @inlinable @inline(__always)
  var canDeliver: Bool { openBatches == 0 && !hasFollowUps && canSendPrior }

  /// Unlike other notifications, a prior one goes out during a batch.
  @inlinable @inline(__always)
  var canSendPrior: Bool { holds == 0 && depth < Self.maximumDepth && !TaskHold.bindsCurrentTask }

  /// Whether the running code is outside every handler, getter and lock of KVOKit's.
  @inlinable var isAtTopLevel: Bool { depth == 0 && holds == 0 }

  /// Runs handlers. What they read is no input of whatever this thread was reading before.
  @inlinable @inline(__always)
  func delivering(_ body: () -> Void) {
    depth &+= 1
    withoutRecording(body)
    depth &-= 1
  }

  /// Makes the changes that `body` stores wait, and delivers them as it ends unless an outer scope holds them too.
  ///
  /// - Parameter finish: Runs in between. It may deliver a change of its own ahead of the others.
  @inlinable @inline(__always)
  func holdingDeliveries<Result, Failure>(_ body: () throws(Failure) -> Result, then finish: () -> Void = {})
    throws(Failure) -> Result
  {
    // Not a `defer`, which the optimiser leaves as a call.
    beginHold()
    do {
      let result: Result = try body()
      endHold(then: finish)
      return result
    } catch {
      endHold(then: finish)
      throw error
    }
  }

  @inlinable @inline(__always)
  func beginHold() {
    holds &+= 1
  }

  @inlinable @inline(__always)
  func endHold(then finish: () -> Void = {}) {
    holds &-= 1
    finish()
    flush()
  }

  /// Lets handlers run in the middle of the caller's own hold.
  @inlinable @inline(__always)
  func liftingHold(_ body: () -> Void) {
    holds &-= 1
    body()
    holds &+= 1
  }

  /// Makes changes wait until the outermost batch ends.
  func batching<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    openBatches += 1
    defer {
      // These run while the batch still counts as open, so that no handler sees some of them done and others not.
      while openBatches == 1, !batchEndActions.isEmpty {
        for action in exchange(&batchEndActions, with: []) { action() }
      }
      openBatches -= 1
      flush()
    }
    return try body()
  }

  /// Lets `body`, which must be under a hold, open a change that is not merged with the rest of the batch.
  func outsideBatch(_ body: () -> Void) {
    assert(holds > 0)
    let outer: Int = exchange(&openBatches, with: 0)
    body()
    openBatches += outer
  }

  @usableFromInline
  func atEndOfBatch(_ action: @escaping () -> Void) {
    assert(openBatches > 0)
    batchEndActions.append(action)
  }

  /// For code that hears of a store where it may not call a getter. `action` runs as soon as nothing is held, which is
  /// normally before the setter returns, in a batch too. It comes before any handler, and what it writes waits.
  func followUp(_ action: @escaping () -> Void) {
    waiting.followUps.append(action)
    (hasFollowUps, hasWaitingWork) = (true, true)
  }

  // MARK: - Flushing

  /// Delivers the changes that wait for this thread, if it can deliver now. Only the end of a scope calls this.
  @inlinable @inline(__always)
  func flush() {
    if hasWaitingWork || hasGarbage { deliverWaitingWork() }
  }

  @usableFromInline
  func deliverWaitingWork() {
    guard holds == 0 else { return }
    if hasFollowUps, !TaskHold.bindsCurrentTask { runFollowUps() }
    if hasGarbage { releaseGarbage() }
    if hasWaitingWork { deliverWaitingChanges() }
  }

  @inline(never)
  private func deliverWaitingChanges() {
    guard openBatches == 0, depth < Self.maximumDepth else { return }
    if TaskHold.bindsCurrentTask {
      // The task may suspend next and resume on another thread, so what it holds back must go with it.
      guard depth == 0 else { return }
      TaskHold.keep(exchange(&waiting, with: WaitingWork()))
      hasFollowUps = false
    }
    repeat {
      while !waiting.deliveries.isEmpty {
        for delivery in exchange(&waiting.deliveries, with: []) { delivery.drainIfIdle(on: self) }
        if hasGarbage { releaseGarbage() }
      }
      guard depth == 0, unfinishedWrites == 0 else { return }
    } while endTurn()

    hasWaitingWork = false
    if !waiting.afterLastTurn.isEmpty {
      for action in exchange(&waiting.afterLastTurn, with: []) { action() }
    }
    if !stoppedLoops.isEmpty {
      for loop in exchange(&stoppedLoops, with: [:]).values { loop.report() }
    }
    // Waiting is safe only here. Inside a handler or a lock, the thread that we wait for might be waiting for us.
    if !congested.isEmpty {
      for delivery in exchange(&congested, with: []) { delivery.waitWhileCongested() }
    }
  }

  private func runFollowUps() {
    holds += 1
    while !waiting.followUps.isEmpty {
      for action in exchange(&waiting.followUps, with: []) { withoutRecording(action) }
    }
    holds -= 1
    hasFollowUps = false
  }

  func markReady(_ delivery: any DeliveryOwner) {
    if waiting.deliveries.last !== delivery { waiting.deliveries.append(delivery) }
    hasWaitingWork = true
  }

  func markCongested(_ delivery: any DeliveryOwner) {
    if congested.last !== delivery { congested.append(delivery) }
    hasWaitingWork = true
  }

  /// Takes over what a task held back.
  func resume(_ work: WaitingWork) {
    waiting.append(work)
    (hasFollowUps, hasWaitingWork) = (!waiting.followUps.isEmpty, true)
  }

  // MARK: - Feedback loops

  /// Drops what handlers send through `delivery` until the outermost setter returns.
  func stopLoop(through delivery: any DeliveryOwner, rewriting cause: AnyObject) {
    guard !hasStopped(delivery), let culprit: Subscription = runningHandler?.takeUnretainedValue() else { return }
    stoppedLoops[ObjectIdentifier(delivery)] = StoppedLoop(
      delivery: delivery, cause: cause, handlerSite: culprit.request.site)
    hasWaitingWork = true
  }

  /// Runs reactions. They read the present state, so for a change that has waited they answer the newest one behind it too.
  /// Counting them as answers to the oldest would let a loop that makes two writes in each round double with each.
  @inline(__always)
  func catchingUp(_ react: () -> Void) {
    let outer: LoopDetector? = uncountedCause == nil ? newestCauses.map { exchange(&causes, with: $0) } : nil
    react()
    if let outer { causes = outer }
  }

  func hasStopped(_ delivery: any DeliveryOwner) -> Bool {
    !stoppedLoops.isEmpty && stoppedLoops[ObjectIdentifier(delivery)] != nil
  }
}

/// What a thread, or a suspended task, has to come back to once it may run handlers again.
struct WaitingWork {
  var followUps: [() -> Void] = []
  var deliveries: [any DeliveryOwner] = []
  var turn: Turn = Turn()
  var afterLastTurn: [() -> Void] = []

  var isEmpty: Bool { followUps.isEmpty && deliveries.isEmpty && turn.id == nil && afterLastTurn.isEmpty }

  mutating func append(_ later: WaitingWork) {
    turn.append(later.turn)
    afterLastTurn += later.afterLastTurn
    followUps += later.followUps
    deliveries += later.deliveries
  }
}
