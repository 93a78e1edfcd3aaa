import Dispatch

/// The jobs that wait in a ``SerialDelivery``, and the brake on threads that add them faster than they are run.
///
/// Once the backlog has admitted its quota since it was last empty, each writer pauses, after storing, until it is empty
/// again. That bounds both the memory and the time for which one thread is kept delivering for the others.
///
/// The lock of its ``DeliveryOwner`` guards all of it.
final class Backlog {
  struct Job {
    /// Nil unless a handler caused the job.
    let causes: LoopDetector?
    let property: ObjectIdentifier?
    var provenance: Provenance = Provenance()
    /// Those of the last job behind this one, as of when it starts. See `Scheduler.catchingUp`.
    var newestCauses: LoopDetector?
    let run: (Scheduler, _ isDropped: Bool) -> Void
  }

  /// Stops later jobs while a new observer hears its initial value.
  final class Barrier {
    var isLifted: Bool = false
  }

  enum Item {
    case job(Job)
    case barrier(Barrier)
  }

  static let stallTime: DispatchTimeInterval = .milliseconds(250)
  private static let usualQuota: Int = 256
  /// Each stall multiplies the quota, so a million writes past a stuck handler pause only a few times.
  private static let quotaGrowth: Int = 8
  /// How long a raised quota lasts, so that a handler that sticks again and again does not cost a pause each time.
  private static let stallMemory: DispatchTimeInterval = .seconds(10)
  /// With fewer waiting changes for each property than this, a handler is taken to be writing to many properties once.
  private static let rewritesThatShowALoop: Int = 100

  /// What must wait until no handler is running. These come before any job, and neither holds nor barriers delay them.
  @exclusivity(unchecked) var cleanUps: [() -> Void] = []
  @exclusivity(unchecked) private(set) var jobsStarted: Int = 0
  /// Those of the job that was added last.
  @exclusivity(unchecked) private var newestCauses: LoopDetector?

  @exclusivity(unchecked) private var items: Queue<Item> = Queue()
  @exclusivity(unchecked) private var jobCount: Int = 0
  @exclusivity(unchecked) private var jobsFromHandlers: Int = 0
  @exclusivity(unchecked) private var nextLoopCheck: Int = LoopDetector.waitingLimit
  @exclusivity(unchecked) private var admitted: Int = 0
  @exclusivity(unchecked) private var quota: Int = Backlog.usualQuota
  @exclusivity(unchecked) private var lastStall: DispatchTime?
  @exclusivity(unchecked) private var pausedWriters: [DispatchSemaphore] = []

  var isEmpty: Bool { items.isEmpty }
  var isCongested: Bool { admitted > quota }

  /// Appending from within ``SerialDelivery`` would look to Thread Sanitizer like a write to that whole struct.
  func addCleanUp(_ cleanUp: @escaping () -> Void) {
    cleanUps.append(cleanUp)
  }

  func append(_ item: Item) {
    items.append(item)
    admitted += 1
    guard case .job(let job) = item else { return }
    jobCount += 1
    newestCauses = job.causes
    if job.causes != nil { jobsFromHandlers += 1 }
  }

  /// Nil if no job is left, or if a barrier is in the way.
  func nextJob() -> Job? {
    while let item: Item = items.first {
      if case .barrier(let barrier) = item, !barrier.isLifted { return nil }
      _ = items.popFirst()
      guard case .job(var job) = item else { continue }
      jobCount -= 1
      // They may retain the property that this backlog belongs to.
      job.newestCauses = jobCount == 0 ? newestCauses.take() : newestCauses
      if job.causes != nil { jobsFromHandlers -= 1 }
      jobsStarted &+= 1
      return job
    }
    (admitted, nextLoopCheck) = (0, LoopDetector.waitingLimit)
    if let stall: DispatchTime = lastStall, DispatchTime.now() > stall + Self.stallMemory {
      (quota, lastStall) = (Self.usualQuota, nil)
    }
    resumeWriters()
    return nil
  }

  /// Whether handlers have filled the backlog by rewriting the same properties. Looking takes a pass over the jobs, so
  /// it is done only each time that their number has doubled.
  func isFloodedByLoop() -> Bool {
    guard jobsFromHandlers >= nextLoopCheck else { return false }
    nextLoopCheck *= 2
    var properties: Set<ObjectIdentifier?> = []
    for case .job(let job) in items.elements { properties.insert(job.property) }
    return jobsFromHandlers >= properties.count * Self.rewritesThatShowALoop
  }

  // MARK: - Pausing writers

  func pause(_ writer: DispatchSemaphore) {
    pausedWriters.append(writer)
  }

  /// A handler that has run for `stallTime` counts as stuck, since it may be waiting for the very thread that waits for
  /// it. The writers then go on.
  func noteStall(seenBy writer: DispatchSemaphore) {
    guard pausedWriters.contains(where: { $0 === writer }) else { return }
    (quota, lastStall) = (admitted * Self.quotaGrowth, .now())
    resumeWriters()
  }

  private func resumeWriters() {
    while let writer: DispatchSemaphore = pausedWriters.popLast() { writer.signal() }
  }
}
