import Synchronization

/// A node whose value is worked out from other nodes, and kept until one of them changes.
///
/// One thread at a time runs it, while its state is `running`. Other threads that need the value wait for that one.
@usableFromInline
class CachedNode: Dependent, @unchecked Sendable {
  /// Works the value out and stores it, under a new version if it has changed.
  ///
  /// It is a closure because Swift never specialises a virtual method, and unspecialised code is ten times slower.
  @usableFromInline typealias Evaluate = (CachedNode, _ owner: AnyObject, Recording) -> Void

  /// For each thread that waits for a value, the node of that value.
  private static let waits: Locked<[UInt: CachedNode]> = Locked([:])

  let owner: WeakHandle
  let site: CallSite
  let evaluate: Evaluate
  @usableFromInline let valueKind: ValueKind
  @usableFromInline let mayHoldObjects: Bool
  /// Whether its own formula has ever led to a read of it. The graph lock guards this.
  @exclusivity(unchecked) final var hasBeenInCycle: Bool = false
  /// Whether the formula has run again in a batch that is still open.
  private let hasRunInBatch: Atomic<Bool> = Atomic(false)
  /// The version from before a batch or an open change, if the formula has run again during that. Only whoever runs the
  /// node may use this, and the properties below.
  @usableFromInline @exclusivity(unchecked) final var versionBeforeChange: Version?
  @usableFromInline @exclusivity(unchecked) final var highestVersion: Version = .initial
  /// While the node is `running`: the value, if any, that the same thread is running and that needs this one.
  @exclusivity(unchecked) final var neededBy: Unmanaged<CachedNode>?

  @usableFromInline
  init(
    at slot: UnsafeMutableRawPointer, in owner: AnyObject, _ descriptor: PropertyDescriptor, declaredAt site: CallSite,
    evaluate: @escaping Evaluate
  ) {
    (self.owner, self.site, self.evaluate, valueKind) = (WeakHandle(owner), site, evaluate, descriptor.valueKind)
    mayHoldObjects = descriptor.mayHoldObjects
    super.init(.cached, needs: .marks, slotAddress: UInt(bitPattern: slot), descriptor: descriptor)
  }

  /// For a ``StandIn``, which has no object and never runs.
  init(standingInAt version: Version) {
    (owner, site, evaluate, valueKind) = (WeakHandle(DeinitAction {}), CallSite("", 0), { _, _, _ in }, .other)
    mayHoldObjects = false
    super.init(.cached, needs: .marks, isOwnedByEdges: true)
    rawVersion.store(version, ordering: .relaxed)
  }

  deinit { leaveStandIn() }

  // MARK: - Running

  /// Is called without the graph lock, and returns it if it had to take it.
  @inline(__always)
  final func runFormula(with recording: Recording, on scheduler: Scheduler) -> BriefLock.Handle? {
    recording.start(following: firstInput)
    Unmanaged<AnyObject>.fromOpaque(owner.address).borrow { evaluate(self, $0, recording) }
    return _fastPath(recording.readCount > 0 && endRunIfRoutine(recording)) ? nil : endFormula(recording, on: scheduler)
  }

  @inlinable @inline(__always)
  final func takeNewVersion() {
    highestVersion = Scheduler.withCurrent(highestVersion.next)
    rawVersion.store(highestVersion, ordering: .relaxed)
  }

  @inline(never)
  private func endFormula(_ recording: Recording, on scheduler: Scheduler) -> BriefLock.Handle {
    if recording.readCount == 0 { Diagnostics.reportNotObservable(description, at: site) }
    let (outcome, lock): (Outcome, BriefLock.Handle) = endRun(after: recording, on: scheduler)
    if outcome.isGoodForOneRead {
      scheduler.withGraph { $0.afterOutermostRefresh.append { self.invalidateSilently(on: scheduler) } }
      settle(as: state, inputTraits: traits.union(.shared))
    }
    recording.finish(on: scheduler)
    return lock
  }

  final override func settle(as newState: State, inputTraits: Traits) {
    if !inputTraits.contains(.open) { changeDidEnd() }
    // A write may have marked the node during a run that went on to read that very write.
    if newState.isClean, markDuringRun.load(ordering: .relaxed) != .clean { hasListedReactions = false }
    let inherited: Traits = inputTraits.intersection([.shared, .mayTear, .open, .weak])
    super.settle(
      as: newState.isClean && !inherited.isDisjoint(with: [.shared, .weak]) ? .provisionallyClean : newState,
      inputTraits: inherited.union(.cached).union(traits.intersection(.editable)))
  }

  // MARK: - Runs in the middle of a change

  /// Makes a batch count as a change of the value, since its atomic and manual inputs open none.
  @usableFromInline
  final func joinBatch(on scheduler: Scheduler) {
    guard scheduler.openBatches > 0, !hasRunInBatch.exchange(true, ordering: .relaxed) else { return }
    scheduler.atEndOfBatch { [handle = WeakHandle(self)] in
      guard let node: CachedNode = handle.object(as: CachedNode.self) else { return }
      node.hasRunInBatch.store(false, ordering: .relaxed)
      node.withGraphLock { if node.state.isClean, !node.traits.contains(.open) { node.changeDidEnd() } }
    }
  }

  /// No input is open any more. The caller must hold the graph lock.
  final func changeDidEnd() {
    if _slowPath(versionBeforeChange != nil), !hasRunInBatch.load(ordering: .relaxed) { forgetValueBeforeChange() }
  }

  @usableFromInline
  func forgetValueBeforeChange() {}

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
