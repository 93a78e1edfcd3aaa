import Dispatch

/// The jobs that wait in a ``SerialDelivery``, and the brake on threads that add them faster than they are run.
///
/// Once the backlog has admitted its quota since it was last empty, each writer pauses, after storing, until it is empty
/// again. That bounds both the memory and the time for which one thread is kept delivering for the others.
final class Backlog: Sendable {
  /// Stops later jobs while a new observer hears its initial value.
  final class Barrier {
    /// Guarded by the backlog's lock.
    var isLifted: Bool = false
  }

  enum Item {
    /// The lineage is nil unless a handler caused the job.
    case job(LoopDetector?, (Scheduler, _ isDropped: Bool) -> Void)
    case barrier(Barrier)
  }

  struct Pressure {
    let waitingFromHandlers: Int
    let isCongested: Bool
  }

  struct State {
    private var items: Queue<Item> = Queue()
    private var waitingFromHandlers: Int = 0
    fileprivate var admitted: Int = 0
    fileprivate var quota: Int = Backlog.usualQuota
    fileprivate var jobsStarted: Int = 0
    fileprivate var lastStall: DispatchTime?
    fileprivate var pausedWriters: [DispatchSemaphore] = []

    var isEmpty: Bool { items.isEmpty }

    mutating func append(_ item: Item) -> Pressure {
      items.append(item)
      admitted += 1
      if case .job(.some, _) = item { waitingFromHandlers += 1 }
      return Pressure(waitingFromHandlers: waitingFromHandlers, isCongested: admitted > quota)
    }

    /// Nil if no job is left, or if a barrier is in the way.
    mutating func nextJob() -> Item? {
      while let item: Item = items.first {
        if case .barrier(let barrier) = item, !barrier.isLifted { return nil }
        _ = items.popFirst()
        guard case .job(let lineage, _) = item else { continue }
        if lineage != nil { waitingFromHandlers -= 1 }
        jobsStarted &+= 1
        return item
      }
      admitted = 0
      if let stall: DispatchTime = lastStall, DispatchTime.now() > stall + Backlog.stallMemory {
        (quota, lastStall) = (Backlog.usualQuota, nil)
      }
      resumeWriters()
      return nil
    }

    fileprivate mutating func resumeWriters() {
      while let writer: DispatchSemaphore = pausedWriters.popLast() { writer.signal() }
    }
  }

  private static let usualQuota: Int = 256
  /// A handler that takes this long counts as stuck: it may be waiting for the very thread that waits for it.
  private static let stallTime: DispatchTimeInterval = .milliseconds(250)
  /// Each stall multiplies the quota, so a million writes past a stuck handler pause only a few times.
  private static let quotaGrowth: Int = 8
  /// How long a raised quota lasts, so that a handler that sticks again and again does not cost a pause each time.
  private static let stallMemory: DispatchTimeInterval = .seconds(10)

  private let state: Locked<State> = Locked(State())

  func withLock<Result>(_ body: (inout State) -> Result) -> Result {
    state.withLock(body)
  }

  func waitWhileCongested() {
    let resumed = DispatchSemaphore(value: 0)
    var progress: Int? = withLock { state in
      guard state.admitted > state.quota else { return nil }
      state.pausedWriters.append(resumed)
      return state.jobsStarted
    }
    while let seen: Int = progress, resumed.wait(timeout: .now() + Self.stallTime) == .timedOut {
      progress = withLock { state in
        if state.jobsStarted == seen, state.pausedWriters.contains(where: { $0 === resumed }) {
          (state.quota, state.lastStall) = (state.admitted * Self.quotaGrowth, .now())
          state.resumeWriters()
        }
        return state.jobsStarted
      }
    }
  }
}
