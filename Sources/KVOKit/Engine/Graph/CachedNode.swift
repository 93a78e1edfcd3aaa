import Dispatch

/// A node whose value is worked out from other nodes, and kept until one of them changes.
///
/// One thread at a time runs it, while its state is `running`. Other threads that need the value wait for that one.
@usableFromInline
class CachedNode: Dependent, @unchecked Sendable {
  /// How the result of a formula compares with the earlier ones.
  @usableFromInline
  enum Comparison {
    case same, different
    /// It is the value that the node had at this version, which it therefore goes back to.
    case sameAs(Version)
  }

  /// Works the value out and stores it.
  ///
  /// It is a closure because Swift never specialises a virtual method, and unspecialised code is ten times slower.
  @usableFromInline typealias Evaluate = (CachedNode, _ owner: AnyObject, Recording) -> Comparison

  /// For each thread that waits for a value, the thread that is working it out.
  private static let waits: Locked<[UInt: UInt]> = Locked([:])

  let owner: WeakHandle
  let site: CallSite
  let evaluate: Evaluate
  @usableFromInline let valueKind: ValueKind
  /// Whether checking the inputs could find anything to bring up to date. Only whoever runs the node may use this, and
  /// the next two.
  @exclusivity(unchecked) private(set) final var hasCachedInputs: Bool = false
  /// Whether the formula has run since the changes that are open among its inputs began.
  @usableFromInline @exclusivity(unchecked) final var hasRunInOpenChange: Bool = false
  @exclusivity(unchecked) private var highestVersion: Version = .initial
  /// The graph lock guards these.
  @exclusivity(unchecked) private var waiters: [(thread: UInt, signal: DispatchSemaphore)]?

  @usableFromInline
  init(
    at slot: UnsafeMutableRawPointer, in owner: AnyObject, _ descriptor: PropertyDescriptor, declaredAt site: CallSite,
    evaluate: @escaping Evaluate
  ) {
    (self.owner, self.site, self.evaluate, valueKind) = (WeakHandle(owner), site, evaluate, descriptor.valueKind)
    super.init(.cached, needs: .marks, home: UInt(bitPattern: slot), descriptor: descriptor)
  }

  @inline(__always)
  final func updateVersion(after comparison: Comparison, on scheduler: Scheduler) {
    switch comparison {
    case .same: break
    case .sameAs(let earlier): rawVersion.store(earlier, ordering: .relaxed)
    case .different:
      highestVersion = highestVersion.next(on: scheduler)
      rawVersion.store(highestVersion, ordering: .relaxed)
    }
  }

  /// Ends a run or a check, under the graph lock.
  @inline(__always)
  final func endRun(as newState: State, inputTraits: Traits) {
    assert(state == .running)
    traits = inputTraits.intersection([.shared, .mayTear, .open]).union(.cached)
    hasCachedInputs = inputTraits.contains(.cached)
    if !inputTraits.contains(.open) { hasRunInOpenChange = false }
    // A write may have marked the node during a run that went on to read that very write.
    if newState == .clean { hasListedReactions = false }
    state = newState == .clean && inputTraits.contains(.shared) ? .cleanButShared : newState
    if _slowPath(waiters != nil) { wakeWaiters() }
  }

  // MARK: - Waiting for another thread

  /// Returns what to wait on, after letting go of the graph lock, for the present run to end.
  ///
  /// It is nil if that run is waiting for this thread, itself or through others, which means that there is a cycle.
  final func prepareToWait(on scheduler: Scheduler) -> DispatchSemaphore? {
    let runner: UInt = runner.load(ordering: .relaxed)
    let isCycle: Bool = Self.waits.withLock { waits in
      if sequence(first: runner, next: { [waits] in waits[$0] }).contains(scheduler.id) { return true }
      waits[scheduler.id] = runner
      return false
    }
    if isCycle { return nil }
    let signal = DispatchSemaphore(value: 0)
    waiters = (waiters ?? []) + [(scheduler.id, signal)]
    return signal
  }

  private func wakeWaiters() {
    for waiter in waiters.take() ?? [] {
      Self.waits.withLock { $0[waiter.thread] = nil }
      waiter.signal.signal()
    }
  }
}
