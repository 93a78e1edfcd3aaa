import Dispatch
import Synchronization

/// Runs deliveries one at a time, in order, without ever making one thread wait for another's handler.
///
/// Whoever finds it idle claims it and delivers at once. Whoever finds it claimed, be it a handler further down the same
/// stack or another thread, leaves a job in the backlog, which the claimant runs before it lets go.
///
/// It lies inside its ``DeliveryOwner``, and so takes no allocation until something has to wait.
@usableFromInline
struct SerialDelivery: ~Copyable {
  /// The id of the scheduler that has claimed this, if any, plus `hasBacklog`.
  @usableFromInline let claimState: Atomic<UInt> = Atomic(0)
  private let lazyBacklog: LazyReference<Backlog> = LazyReference()

  /// Is set only under the owner's lock.
  fileprivate static var hasBacklog: UInt { 1 }

  fileprivate var backlog: Backlog { lazyBacklog.load() ?? lazyBacklog.storeIfNil(Backlog()) }

  @usableFromInline var isIdle: Bool { claimState.load(ordering: .relaxed) == 0 }

  /// The id of the scheduler that has claimed this, or zero.
  var claimant: UInt { claimState.load(ordering: .relaxed) & ~Self.hasBacklog }

  /// Succeeds if nothing is running or waiting here. The caller must then call the owner's `runClaimed`.
  @inlinable @inline(__always)
  func claim(for scheduler: Scheduler) -> Bool {
    claimState.compareExchange(expected: 0, desired: scheduler.id, ordering: .acquiring).exchanged
  }

  /// Leaves `cleanUp` to the claimant, for when its present delivery is over. The caller must hold the owner's lock.
  ///
  /// - Returns: False if there is no claimant. Any later one then sees all that the caller has done so far.
  func deferIfClaimed(_ cleanUp: @autoclosure () -> () -> Void) -> Bool {
    var seen: UInt = claimState.load(ordering: .relaxed)
    while true {
      let isClaimed: Bool = seen & ~Self.hasBacklog != 0
      let (isExchanged, current): (Bool, UInt) = claimState.compareExchange(
        expected: seen, desired: isClaimed ? seen | Self.hasBacklog : seen, ordering: .acquiringAndReleasing)
      if isExchanged {
        if isClaimed { backlog.addCleanUp(cleanUp()) }
        return isClaimed
      }
      seen = current
    }
  }

  /// Returns the id of the scheduler that has claimed this, or zero. The caller must hold the owner's lock.
  fileprivate func append(_ item: Backlog.Item) -> UInt {
    backlog.append(item)
    return claimState.bitwiseOr(Self.hasBacklog, ordering: .acquiringAndReleasing).oldValue & ~Self.hasBacklog
  }
}

/// A place in the order of delivery that is booked at one moment and must be taken at a later one.
struct Reservation {
  fileprivate let owner: any DeliveryOwner
  /// Nil if the delivery was idle, and so could be claimed.
  fileprivate let barrier: Backlog.Barrier?

  /// Runs `body` at once, whatever the thread is in the middle of. Later jobs wait until it is done.
  func take(on scheduler: Scheduler, _ body: () -> Void) {
    guard let barrier else { return owner.runClaimed(on: scheduler, body) }
    scheduler.delivering(body)
    owner.withLock { barrier.isLifted = true }
    scheduler.markReady(owner)
    scheduler.flush()
  }
}

/// A property, a reaction or anything else that has a ``SerialDelivery``. Work that waits there keeps the owner alive.
@usableFromInline
protocol DeliveryOwner: AnyObject {
  var delivery: SerialDelivery { get }
}

extension DeliveryOwner {
  /// Guards the backlog.
  @inline(__always)
  func withLock<Result>(_ body: () -> Result) -> Result {
    defer { _fixLifetime(self) }
    return withAddressLock(Unmanaged.passUnretained(self).toOpaque(), body)
  }

  // MARK: - Delivering at once

  /// Runs `body`, then whatever came to wait meanwhile, and lets go.
  @inlinable @inline(__always)
  func runClaimed(on scheduler: Scheduler, _ body: () -> Void) {
    scheduler.delivering(body)
    if !delivery.claimState.compareExchange(expected: scheduler.id, desired: 0, ordering: .releasing).exchanged {
      drainAndLetGo(on: scheduler)
    }
    scheduler.flush()
  }

  /// Books the place after everything that is running or waiting now, for an initial notification.
  func reserve(for scheduler: Scheduler) -> Reservation {
    if delivery.claim(for: scheduler) { return Reservation(owner: self, barrier: nil) }
    let barrier = Backlog.Barrier()
    withLock { _ = delivery.append(.barrier(barrier)) }
    return Reservation(owner: self, barrier: barrier)
  }

  // MARK: - Waiting

  /// Adds a job to the backlog. It runs when the claimant gets to it, or else as soon as this thread may deliver.
  ///
  /// - Parameters:
  ///   - cause: The property whose write made the job, unless ``LoopDetector`` has counted that write already.
  ///   - recurring: What a loop would bring round again, if that need not be `cause`.
  ///   - job: Is told whether to skip its handlers because they are in a feedback loop.
  @usableFromInline
  func enqueue(
    causedBy cause: AnyObject?, recurring: AnyObject? = nil, on scheduler: Scheduler,
    _ job: @escaping (Scheduler, _ isDropped: Bool) -> Void
  ) {
    let causes: LoopDetector? =
      scheduler.runningHandler == nil ? nil : (recurring ?? cause).map(scheduler.causes.followed) ?? scheduler.causes
    let waiting = Backlog.Job(
      causes: causes, property: cause.map(ObjectIdentifier.init), provenance: scheduler.provenanceOfWrite, run: job)
    let backlog: Backlog = delivery.backlog
    scheduler.holdingDeliveries {
      let (claimant, isFlooded, isCongested): (UInt, Bool, Bool) = withLock {
        let claimant: UInt = delivery.append(.job(waiting))
        // What other threads pile up is no loop. They are slowed down instead.
        let isOurs: Bool = claimant == 0 || claimant == scheduler.id
        return (claimant, isOurs && cause != nil && backlog.isFloodedByLoop(), backlog.isCongested)
      }
      if let cause, isFlooded || causes?.isRunaway == true { scheduler.stopLoop(through: self, rewriting: cause) }
      if claimant == 0 { scheduler.markReady(self) }
      if isCongested { scheduler.markCongested(self) }
    }
  }

  func drainIfIdle(on scheduler: Scheduler) {
    let waiting: UInt = SerialDelivery.hasBacklog
    if delivery.claimState.compareExchange(expected: waiting, desired: scheduler.id | waiting, ordering: .acquiring)
      .exchanged
    {
      drainAndLetGo(on: scheduler)
    }
  }

  @usableFromInline
  func drainAndLetGo(on scheduler: Scheduler) {
    assert(delivery.claimant == scheduler.id)
    let mayRunJobs: Bool = scheduler.canDeliver
    let outerCauses: (LoopDetector, LoopDetector?) = (scheduler.causes, scheduler.newestCauses)
    let outerCause: Unmanaged<AnyObject>? = scheduler.uncountedCause.take()
    scheduler.delivering {
      while let job: Backlog.Job = nextJobOrLetGo(mayRunJobs: mayRunJobs, on: scheduler) {
        (scheduler.causes, scheduler.newestCauses) = (job.causes ?? LoopDetector(), job.newestCauses)
        let isDropped: Bool = job.causes.map { $0.isRunaway || scheduler.hasStopped(self) } ?? false
        scheduler.answering(job.provenance) { job.run(scheduler, isDropped) }
      }
    }
    (scheduler.causes, scheduler.newestCauses) = outerCauses
    scheduler.uncountedCause = outerCause
  }

  func waitWhileCongested() {
    let (backlog, resumed): (Backlog, DispatchSemaphore) = (delivery.backlog, DispatchSemaphore(value: 0))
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
      let backlog: Backlog = delivery.backlog
      if !backlog.cleanUps.isEmpty {
        let cleanUps: [() -> Void] = exchange(&backlog.cleanUps, with: [])
        return Backlog.Job(causes: nil, property: nil) { _, _ in
          for cleanUp in cleanUps { cleanUp() }
        }
      }
      if mayRunJobs, let job: Backlog.Job = backlog.nextJob() { return job }
      if !mayRunJobs, !backlog.isEmpty { scheduler.markReady(self) }
      delivery.claimState.store(backlog.isEmpty ? 0 : SerialDelivery.hasBacklog, ordering: .releasing)
      return nil
    }
  }
}
