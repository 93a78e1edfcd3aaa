import CKVOKit
import Synchronization

/// Decides, for one thread, whether a change is delivered now or waits.
///
/// Changes wait in their ``SerialDelivery``; the scheduler remembers which lanes to come back to. Only its own thread touches it,
/// but for `mutator`, so its properties skip the run-time exclusivity checks, each of which costs as much as a call.
@usableFromInline
package final class Scheduler {
  /// Handlers nest this deep and no deeper, so that a long chain of them needs no deep stack.
  @inlinable static var maximumDepth: Int { 32 }

  /// How many deliveries are in progress, one inside the other.
  @usableFromInline @exclusivity(unchecked) var depth: Int = 0
  /// How many stretches of code are open in which no handler may run, such as a path being read or a lock being held.
  @usableFromInline @exclusivity(unchecked) var holds: Int = 0
  @usableFromInline @exclusivity(unchecked) var openBatches: Int = 0
  /// Who is mutating a property in place, or zero. See ``MutationHold``.
  @usableFromInline let mutator: Atomic<UInt> = Atomic(0)
  /// Whether `settle()` has anything to do.
  @usableFromInline @exclusivity(unchecked) var isUnsettled: Bool = false
  /// The subscription whose handler is running, to be named if it turns out to be in a loop.
  @usableFromInline @exclusivity(unchecked) var runningHandler: Unmanaged<Subscription>?

  /// Orders this thread's stores, whichever properties they are to.
  @usableFromInline @exclusivity(unchecked) var clock: UInt = 0

  /// The ancestry of the change being delivered.
  @exclusivity(unchecked) var lineage: LoopDetector = LoopDetector()
  @exclusivity(unchecked) var batch: [(source: Source, owner: Weak<AnyObject>)] = []
  @exclusivity(unchecked) var reading: ReadingState = ReadingState()

  @exclusivity(unchecked) private var readyLanes: [SerialDelivery] = []
  @exclusivity(unchecked) private var congestedLanes: [SerialDelivery] = []
  @exclusivity(unchecked) private var runaways: [(lane: SerialDelivery, culprit: CallSite)] = []

  // MARK: - One for each thread

  /// The schedulers of threads that have exited. None is ever freed, so an unretained pointer to one stays valid.
  private static let retired: Locked<[Scheduler]> = Locked([])

  @inlinable
  static var unretainedCurrent: Unmanaged<Scheduler> {
    Unmanaged.fromOpaque(kvo_scheduler() ?? adoptScheduler())
  }

  @inlinable
  package static var current: Scheduler { unretainedCurrent.takeUnretainedValue() }

  /// Like `current`, but saves a retain and a release.
  @inlinable @inline(__always)
  static func withCurrent<Result>(_ body: (Scheduler) -> Result) -> Result {
    unretainedCurrent._withUnsafeGuaranteedRef(body)
  }

  @usableFromInline
  static func adoptScheduler() -> UnsafeMutableRawPointer {
    let scheduler: Scheduler = retired.withLock { $0.popLast() } ?? Scheduler()
    let pointer: UnsafeMutableRawPointer = Unmanaged.passRetained(scheduler).toOpaque()
    kvo_adopt_scheduler(pointer) { pointer in
      let scheduler: Scheduler = Unmanaged.fromOpaque(pointer).takeRetainedValue()
      scheduler.settle()
      Scheduler.retired.withLock { $0.append(scheduler) }
    }
    return pointer
  }

  /// A nonzero, even number that no other living thread has.
  @inlinable var id: UInt { UInt(bitPattern: ObjectIdentifier(self)) }

  @inlinable
  func nextTick() -> UInt {
    clock &+= 1
    return clock
  }

  // MARK: - Now or later

  @inlinable @inline(__always)
  var canDeliver: Bool { openBatches == 0 && canDeliverPrior }

  /// Unlike other notifications, a prior one goes out during a batch.
  @inlinable @inline(__always)
  var canDeliverPrior: Bool {
    holds == 0 && depth < Self.maximumDepth && !isMutating
  }

  /// Makes the changes stored by `body` wait. The caller must `settle()` once it is ready for handlers to run.
  @inlinable
  func holdingChanges<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    holds += 1
    defer { holds -= 1 }
    return try body()
  }

  /// Delivers the changes that are waiting for this thread, if it can deliver now.
  @inlinable
  func settle() {
    if isUnsettled { deliverWaitingChanges() }
  }

  /// The same for this thread's scheduler. If it has none, nothing can be waiting.
  @inlinable @inline(__always)
  static func settleCurrent() {
    guard let pointer: UnsafeMutableRawPointer = kvo_scheduler() else { return }
    Unmanaged<Scheduler>.fromOpaque(pointer)._withUnsafeGuaranteedRef { $0.settle() }
  }

  @usableFromInline
  func deliverWaitingChanges() {
    guard canDeliver else { return }
    while !readyLanes.isEmpty {
      for lane in exchange(&readyLanes, with: []) { lane.drainIfIdle(on: self) }
    }
    guard depth == 0 else { return }

    isUnsettled = false
    for runaway in exchange(&runaways, with: []) { LoopDetector.reportRunaway(at: runaway.culprit) }
    // Only here, outside every handler and lock of ours, can waiting not hold up the thread that we wait for.
    for lane in exchange(&congestedLanes, with: []) { lane.waitWhileCongested() }
  }

  func markReady(_ lane: SerialDelivery) {
    if readyLanes.last !== lane { readyLanes.append(lane) }
    isUnsettled = true
  }

  func markCongested(_ lane: SerialDelivery) {
    if !congestedLanes.contains(where: { $0 === lane }) { congestedLanes.append(lane) }
    isUnsettled = true
  }

  // MARK: - Feedback loops

  /// Drops what handlers send through `lane` until the outermost setter returns.
  func stopRunaway(in lane: SerialDelivery) {
    guard !hasStopped(lane), let culprit: Subscription = runningHandler?.takeUnretainedValue() else { return }
    runaways.append((lane, culprit.request.site))
    isUnsettled = true
  }

  func hasStopped(_ lane: SerialDelivery) -> Bool {
    runaways.contains { $0.lane === lane }
  }
}
