/// A node whose value is worked out from other nodes, and kept until one of them changes.
///
/// One thread at a time runs it, while its state is `running`. Other threads that need the value wait for that one.
@usableFromInline
class CachedNode: Dependent, @unchecked Sendable {
  /// How the result of a formula compares with the value at the node's version.
  @usableFromInline
  enum Comparison {
    case same, different
  }

  /// Works the value out and stores it.
  ///
  /// It is a closure because Swift never specialises a virtual method, and unspecialised code is ten times slower.
  @usableFromInline typealias Evaluate = (CachedNode, _ owner: AnyObject, Recording) -> Comparison

  /// For each thread that waits for a value, the node of that value.
  private static let waits: Locked<[UInt: CachedNode]> = Locked([:])

  let owner: WeakHandle
  let site: CallSite
  let evaluate: Evaluate
  @usableFromInline let valueKind: ValueKind
  /// Whether checking the inputs could find anything to bring up to date. Only whoever runs the node may use this, and
  /// the properties below.
  @exclusivity(unchecked) private var hasCachedInputs: Bool = false
  /// Whether the formula has run since the changes that are open among its inputs began.
  @usableFromInline @exclusivity(unchecked) final var hasRunInOpenChange: Bool = false
  @exclusivity(unchecked) private var highestVersion: Version = .initial
  /// While the node is `running`: the value, if any, that the same thread is running and that needs this one.
  @exclusivity(unchecked) private(set) final var neededBy: Unmanaged<CachedNode>?
  /// Where to go on from, while an input of the node is being brought up to date.
  @exclusivity(unchecked) final var pausedScan: InputScan = InputScan(from: nil, isDirty: false)

  @usableFromInline
  init(
    at slot: UnsafeMutableRawPointer, in owner: AnyObject, _ descriptor: PropertyDescriptor, declaredAt site: CallSite,
    evaluate: @escaping Evaluate
  ) {
    (self.owner, self.site, self.evaluate, valueKind) = (WeakHandle(owner), site, evaluate, descriptor.valueKind)
    super.init(.cached, needs: .marks, home: UInt(bitPattern: slot), descriptor: descriptor)
  }

  /// Begins a run or a check, under the graph lock.
  @inline(__always)
  final func beginScan(neededBy reader: Unmanaged<CachedNode>?, on scheduler: Scheduler) -> InputScan {
    let isDirty: Bool = state == .dirty
    beginRun(on: scheduler)
    neededBy = reader
    return InputScan(from: isDirty && !hasCachedInputs ? nil : firstInput, isDirty: isDirty)
  }

  @inline(__always)
  final func updateVersion(after comparison: Comparison, on scheduler: Scheduler) {
    guard comparison == .different else { return }
    highestVersion = highestVersion.next(on: scheduler)
    rawVersion.store(highestVersion, ordering: .relaxed)
  }

  /// Ends a run or a check. The caller must hold the graph lock, unless the run `wasRoutine`.
  @inline(__always)
  final func endRun(as newState: State, inputTraits: Traits) {
    assert(state == .running)
    traits = inputTraits.intersection([.shared, .mayTear, .open]).union(.cached).union(traits.intersection(.editable))
    hasCachedInputs = inputTraits.contains(.cached)
    if !inputTraits.contains(.open) { hasRunInOpenChange = false }
    // A write may have marked the node during a run that went on to read that very write.
    if newState == .clean, markDuringRun.load(ordering: .relaxed) != .clean { hasListedReactions = false }
    state = newState == .clean && inputTraits.contains(.shared) ? .cleanButShared : newState
  }

  // MARK: - Waiting for another thread

  /// Waits for the present run to end. The caller must not hold the graph lock. Waiting is rare, so it polls, which saves
  /// every run from having to look for waiters under the lock.
  ///
  /// - Returns: False, at once, if that run is waiting for this thread, itself or through others. There is then a cycle.
  @inline(never) @_semantics("cold")
  final func waitForRun(on scheduler: Scheduler) -> Bool {
    let isCycle: Bool = Self.waits.withLock { waits in
      var awaited: CachedNode? = self
      while let node: CachedNode = awaited, node.state == .running {
        let runner: UInt = node.runner.load(ordering: .relaxed)
        if runner == scheduler.id { return true }
        awaited = waits[runner]
      }
      waits[scheduler.id] = self
      return false
    }
    if isCycle {
      if runner.load(ordering: .relaxed) != scheduler.id { giveWay(on: scheduler) }
      return false
    }
    poll { state != .running }
    Self.waits.withLock { $0[scheduler.id] = nil }
    return true
  }

  /// A cycle settles only when one thread runs all of it. So a thread that has met another there, and is left with stale
  /// values, lets that one finish before it tries again.
  private func giveWay(on scheduler: Scheduler) {
    scheduler.withGraph { $0.afterOutermostRefresh.append { poll { self.state != .running } } }
  }
}
