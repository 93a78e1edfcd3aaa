import Synchronization

/// Runs deliveries one at a time, in order, without ever making one thread wait for another's handler.
///
/// Whoever finds the lane idle claims it and delivers at once. Whoever finds it taken, be it a handler further down the
/// same stack or another thread, leaves a job in the backlog, which the claimant runs before it lets go.
///
/// Unchecked because subclasses say how their own state is guarded; the state here is atomic.
@usableFromInline
package class SerialDelivery: @unchecked Sendable {
  /// A place in a lane that is booked at one moment and must be taken at a later one.
  struct Turn {
    fileprivate let lane: SerialDelivery
    /// Nil if the lane was idle, and so could be claimed.
    fileprivate let barrier: Backlog.Barrier?

    /// Runs `delivery` at once, whatever the thread is in the middle of. Later jobs wait until it is done.
    func take(on scheduler: Scheduler, _ delivery: () -> Void) {
      guard let barrier else { return lane.runClaimed(on: scheduler) { scheduler.unrecorded(delivery) } }
      scheduler.depth += 1
      scheduler.unrecorded(delivery)
      scheduler.depth -= 1
      lane.backlog.withLock { _ in barrier.isLifted = true }
      scheduler.markReady(lane)
      scheduler.settle()
    }
  }

  /// The id of the scheduler that has claimed the lane, if any, plus `hasBacklog`.
  @usableFromInline let state: Atomic<UInt> = Atomic(0)
  /// Most lanes never need one.
  private let lazyBacklog: LazyReference<Backlog> = LazyReference()

  /// Changes only under the backlog's lock.
  private static var hasBacklog: UInt { 1 }

  private var backlog: Backlog { lazyBacklog.load() ?? lazyBacklog.storeIfNil(Backlog()) }

  package init() {}

  var isIdle: Bool { state.load(ordering: .relaxed) == 0 }

  // MARK: - Delivering at once

  /// Succeeds if nothing is running or waiting here. The caller must then call `runClaimed`.
  @inlinable
  final func claim(for scheduler: Scheduler) -> Bool {
    state.compareExchange(expected: 0, desired: scheduler.id, ordering: .acquiring).exchanged
  }

  /// The same for the writer of a property that is not atomic. No other thread may be claiming the lane, which saves a
  /// locked instruction.
  @inlinable
  final func claimAsOnlyWriter(for scheduler: Scheduler) -> Bool {
    guard state.load(ordering: .acquiring) == 0 else { return false }
    state.store(scheduler.id, ordering: .relaxed)
    return true
  }

  /// Runs `delivery`, then whatever came to wait meanwhile, and lets go of the lane.
  @inlinable @inline(__always)
  final func runClaimed(on scheduler: Scheduler, _ delivery: () -> Void) {
    scheduler.depth &+= 1
    delivery()
    scheduler.depth &-= 1
    if !state.compareExchange(expected: scheduler.id, desired: 0, ordering: .releasing).exchanged {
      drainAndLetGo(on: scheduler)
    }
    scheduler.settle()
  }

  // MARK: - Waiting

  /// Adds a job to the backlog. This runs none of the user's code; the caller must `settle()` afterwards.
  ///
  /// - Parameter job: Is told whether to skip its handlers because they are in a feedback loop.
  @usableFromInline
  final func enqueue(on scheduler: Scheduler, _ job: @escaping (Scheduler, _ isDropped: Bool) -> Void) {
    let lineage: LoopDetector? = scheduler.runningHandler == nil ? nil : scheduler.lineage.followed(by: self)
    let (claimant, pressure): (UInt, Backlog.Pressure) = backlog.withLock { backlog in
      (markBacklogged(), backlog.append(.job(lineage, job)))
    }
    let isOurs: Bool = claimant == 0 || claimant == scheduler.id
    if lineage?.isRunaway == true || (isOurs && pressure.waitingFromHandlers >= LoopDetector.waitingLimit) {
      scheduler.stopRunaway(in: self)
    }
    if claimant == 0 { scheduler.markReady(self) }
    if pressure.isCongested { scheduler.markCongested(self) }
  }

  /// Books the turn after everything that is running or waiting now, for an initial notification.
  final func reserve(for scheduler: Scheduler) -> Turn {
    if claim(for: scheduler) { return Turn(lane: self, barrier: nil) }
    let barrier = Backlog.Barrier()
    backlog.withLock { backlog in
      _ = (markBacklogged(), backlog.append(.barrier(barrier)))
    }
    return Turn(lane: self, barrier: barrier)
  }

  final func drainIfIdle(on scheduler: Scheduler) {
    let claimed: UInt = scheduler.id | Self.hasBacklog
    if state.compareExchange(expected: Self.hasBacklog, desired: claimed, ordering: .acquiring).exchanged {
      drainAndLetGo(on: scheduler)
    }
  }

  @usableFromInline
  final func drainAndLetGo(on scheduler: Scheduler) {
    guard scheduler.canDeliver else {
      state.store(Self.hasBacklog, ordering: .releasing)
      return scheduler.markReady(self)
    }
    let outerLineage: LoopDetector = scheduler.lineage
    scheduler.depth += 1
    while case .job(let lineage, let job)? = nextJobOrLetGo() {
      scheduler.lineage = lineage ?? LoopDetector()
      job(scheduler, lineage.map { $0.isRunaway || scheduler.hasStopped(self) } ?? false)
    }
    scheduler.depth -= 1
    scheduler.lineage = outerLineage
  }

  final func waitWhileCongested() {
    backlog.waitWhileCongested()
  }

  private func nextJobOrLetGo() -> Backlog.Item? {
    backlog.withLock { backlog in
      if let job: Backlog.Item = backlog.nextJob() { return job }
      state.store(backlog.isEmpty ? 0 : Self.hasBacklog, ordering: .releasing)
      return nil
    }
  }

  /// Returns the id of the scheduler that has claimed the lane, or zero.
  private func markBacklogged() -> UInt {
    state.bitwiseOr(Self.hasBacklog, ordering: .acquiringAndReleasing).oldValue & ~Self.hasBacklog
  }
}
