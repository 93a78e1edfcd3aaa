import Dispatch
import Synchronization

/// Runs deliveries one at a time, in order, without ever making one thread wait for another's handler.
///
/// Whoever finds it idle claims it and delivers at once. Whoever finds it claimed, be it a handler further down the same
/// stack or another thread, leaves a job in the backlog, which the claimant runs before it lets go.
///
/// Unchecked because subclasses say how their own state is guarded. Here, `withLock` guards the backlog.
@usableFromInline
class SerialDelivery: @unchecked Sendable {
  /// A place in the order of delivery that is booked at one moment and must be taken at a later one.
  struct Reservation {
    fileprivate let delivery: SerialDelivery
    /// Nil if the delivery was idle, and so could be claimed.
    fileprivate let barrier: Backlog.Barrier?

    /// Runs `body` at once, whatever the thread is in the middle of. Later jobs wait until it is done.
    func take(on scheduler: Scheduler, _ body: () -> Void) {
      guard let barrier else { return delivery.runClaimed(on: scheduler, body) }
      scheduler.depth += 1
      withoutRecording(body)
      scheduler.depth -= 1
      delivery.withLock { barrier.isLifted = true }
      scheduler.markReady(delivery)
      scheduler.flush()
    }
  }

  /// The id of the scheduler that has claimed this, if any, plus `hasBacklog`.
  @usableFromInline let claimState: Atomic<UInt> = Atomic(0)
  /// Most never need one.
  @exclusivity(unchecked) private var lazyBacklog: Backlog?

  /// Is set only under the lock.
  private static var hasBacklog: UInt { 1 }

  private var backlog: Backlog {
    if lazyBacklog == nil { lazyBacklog = Backlog() }
    return lazyBacklog.unsafelyUnwrapped
  }

  /// What a message calls the thing whose changes pass through here.
  var name: String { "a property" }

  @usableFromInline final var isIdle: Bool { claimState.load(ordering: .relaxed) == 0 }

  /// The id of the scheduler that has claimed this, or zero.
  final var claimant: UInt { claimState.load(ordering: .relaxed) & ~Self.hasBacklog }

  /// Takes the lock that `withLock` uses.
  func acquireDeliveryLock() -> BriefLock.Handle {
    acquireAddressLock(Unmanaged.passUnretained(self).toOpaque())
  }

  @inline(__always)
  final func withLock<Result>(_ body: () -> Result) -> Result {
    let result: Result = acquireDeliveryLock().unlock(after: body)
    _fixLifetime(self)
    return result
  }

  // MARK: - Delivering at once

  /// Succeeds if nothing is running or waiting here. The caller must then call `runClaimed`.
  @inlinable @inline(__always)
  final func claim(for scheduler: Scheduler) -> Bool {
    claimState.compareExchange(expected: 0, desired: scheduler.id, ordering: .acquiring).exchanged
  }

  /// Runs `body`, then whatever came to wait meanwhile, and lets go.
  @inlinable @inline(__always)
  final func runClaimed(on scheduler: Scheduler, _ body: () -> Void) {
    scheduler.depth &+= 1
    withoutRecording(body)
    scheduler.depth &-= 1
    letGo(on: scheduler)
  }

  @inlinable @inline(__always)
  final func letGo(on scheduler: Scheduler) {
    if !claimState.compareExchange(expected: scheduler.id, desired: 0, ordering: .releasing).exchanged {
      drainAndLetGo(on: scheduler)
    }
    scheduler.flush()
  }

  /// Like `claim`, with no locked instruction, for a delivery that is only ever claimed under its lock.
  @inline(__always)
  final func claimUnderLock(for scheduler: Scheduler) -> Bool {
    guard claimState.load(ordering: .acquiring) == 0 else { return false }
    claimState.store(scheduler.id, ordering: .relaxed)
    return true
  }

  /// Gives up the claim, unless something has come to wait, which takes `letGo`. The caller must hold the lock.
  @inline(__always)
  final func letGoUnderLock() -> Bool {
    guard claimState.load(ordering: .relaxed) & Self.hasBacklog == 0 else { return false }
    claimState.store(0, ordering: .releasing)
    return true
  }

  /// Books the place after everything that is running or waiting now, for an initial notification.
  final func reserve(for scheduler: Scheduler) -> Reservation {
    if claim(for: scheduler) { return Reservation(delivery: self, barrier: nil) }
    let barrier = Backlog.Barrier()
    withLock {
      _ = markBacklogged()
      backlog.append(.barrier(barrier))
    }
    return Reservation(delivery: self, barrier: barrier)
  }

  // MARK: - Waiting

  /// Adds a job to the backlog. It runs when the claimant gets to it, or else as soon as this thread may deliver.
  ///
  /// - Parameters:
  ///   - cause: The property whose write made the job, unless ``LoopDetector`` has counted that write already.
  ///   - job: Is told whether to skip its handlers because they are in a feedback loop.
  @usableFromInline
  final func enqueue(
    causedBy cause: SerialDelivery?, on scheduler: Scheduler, _ job: @escaping (Scheduler, _ isDropped: Bool) -> Void
  ) {
    let causes: LoopDetector? =
      scheduler.runningHandler == nil ? nil : cause.map(scheduler.causes.followed) ?? scheduler.causes
    let waiting = Backlog.Job(
      causes: causes, property: cause.map(ObjectIdentifier.init), provenance: scheduler.provenanceOfWrite, run: job)
    scheduler.holdingDeliveries {
      let (claimant, isFlooded, isCongested): (UInt, Bool, Bool) = withLock {
        let claimant: UInt = markBacklogged()
        backlog.append(.job(waiting))
        // What other threads pile up is no loop. They are slowed down instead.
        let isOurs: Bool = claimant == 0 || claimant == scheduler.id
        return (claimant, isOurs && cause != nil && backlog.isFloodedByLoop(), backlog.isCongested)
      }
      if let cause, isFlooded || causes?.isRunaway == true { scheduler.stopLoop(through: self, rewriting: cause) }
      if claimant == 0 { scheduler.markReady(self) }
      if isCongested { scheduler.markCongested(self) }
    }
  }

  /// Leaves `cleanUp` to the claimant, for when its present delivery is over. The caller must hold the lock.
  ///
  /// - Returns: False if there is no claimant. Any later one then sees all that the caller has done so far.
  final func deferIfClaimed(_ cleanUp: @autoclosure () -> () -> Void) -> Bool {
    var seen: UInt = claimState.load(ordering: .relaxed)
    while true {
      let isClaimed: Bool = seen & ~Self.hasBacklog != 0
      let (isExchanged, current): (Bool, UInt) = claimState.compareExchange(
        expected: seen, desired: isClaimed ? seen | Self.hasBacklog : seen, ordering: .acquiringAndReleasing)
      if isExchanged {
        if isClaimed { backlog.cleanUps.append(cleanUp()) }
        return isClaimed
      }
      seen = current
    }
  }

  final func drainIfIdle(on scheduler: Scheduler) {
    let claimed: UInt = scheduler.id | Self.hasBacklog
    if claimState.compareExchange(expected: Self.hasBacklog, desired: claimed, ordering: .acquiring).exchanged {
      drainAndLetGo(on: scheduler)
    }
  }

  @usableFromInline
  final func drainAndLetGo(on scheduler: Scheduler) {
    assert(claimant == scheduler.id)
    let mayRunJobs: Bool = scheduler.canDeliver
    let outerCauses: LoopDetector = scheduler.causes
    let outerCause: Unmanaged<SerialDelivery>? = scheduler.uncountedCause.take()
    scheduler.depth += 1
    withoutRecording {
      while let job: Backlog.Job = nextJobOrLetGo(mayRunJobs: mayRunJobs, on: scheduler) {
        scheduler.causes = job.causes ?? LoopDetector()
        let isDropped: Bool = job.causes.map { $0.isRunaway || scheduler.hasStopped(self) } ?? false
        scheduler.answering(job.provenance) { job.run(scheduler, isDropped) }
      }
    }
    scheduler.depth -= 1
    (scheduler.causes, scheduler.uncountedCause) = (outerCauses, outerCause)
  }

  final func waitWhileCongested() {
    let resumed = DispatchSemaphore(value: 0)
    var progress: Int? = withLock {
      guard backlog.isCongested else { return nil }
      backlog.pause(resumed)
      return backlog.jobsStarted
    }
    while let seen: Int = progress, resumed.wait(timeout: .now() + Backlog.stallTime) == .timedOut {
      progress = withLock {
        if backlog.jobsStarted == seen { backlog.noteStall(seenBy: resumed) }
        return backlog.jobsStarted
      }
    }
  }

  private func nextJobOrLetGo(mayRunJobs: Bool, on scheduler: Scheduler) -> Backlog.Job? {
    withLock {
      let backlog: Backlog = backlog
      if !backlog.cleanUps.isEmpty {
        let cleanUps: [() -> Void] = exchange(&backlog.cleanUps, with: [])
        return Backlog.Job(causes: nil, property: nil) { _, _ in
          for cleanUp in cleanUps { cleanUp() }
        }
      }
      if mayRunJobs, let job: Backlog.Job = backlog.nextJob() { return job }
      if !mayRunJobs, !backlog.isEmpty { scheduler.markReady(self) }
      claimState.store(backlog.isEmpty ? 0 : Self.hasBacklog, ordering: .releasing)
      return nil
    }
  }

  /// Returns the id of the scheduler that has claimed this, or zero.
  private func markBacklogged() -> UInt {
    claimState.bitwiseOr(Self.hasBacklog, ordering: .acquiringAndReleasing).oldValue & ~Self.hasBacklog
  }
}
