/// Brings one dependent up to date, and before it those cached inputs that it is sure to read.
///
/// A `dirty` value runs its formula. A `check` one goes through its inputs in the order of reading, and stops at the first
/// that has changed, since the formula may take another branch from there. Both recurse, and go on to a new stack when the
/// present one has had its share.
///
/// It holds the graph lock to follow edges and to claim nodes, and lets go for a formula. After a routine run that changed
/// the value, the next formula runs without the lock being taken.
struct Refresh: ~Copyable {
  private let root: Unmanaged<Dependent>
  private let scheduler: Unmanaged<Scheduler>
  private let context: Unmanaged<GraphContext>
  /// It serves all the formulas in turn, since no other code of the user's runs between them.
  private let recording: Unmanaged<Recording>
  /// Nil while it is not held.
  private var lock: BriefLock.Handle?

  /// Brings a cached value up to date, and calls `read` when no other thread can be replacing it.
  ///
  /// - Parameter read: May run under the graph lock. It is told whether the value is part of a cycle, and so could not be
  ///   brought up to date.
  @inline(__always)
  static func value<Result>(
    of cache: CachedNode, in owner: AnyObject, on scheduler: Scheduler, read: (_ isInCycle: Bool) -> Result
  ) -> Result {
    // The formula reaches its object by address.
    defer { _fixLifetime(owner) }
    return run(from: cache, on: scheduler) { read(!$0.bringUpToDate(.passUnretained(cache))) }
  }

  /// Checks the inputs of a reaction or a part. If one has changed, this returns true and leaves it `running`.
  ///
  /// - Parameter waitsForClose: Whether a cached input that is in the middle of a change leaves the dependent `check`. The
  ///   value may be back where it was by the time that the change closes.
  @inline(never)
  static func mustRun(_ dependent: Dependent, waitsForClose: Bool, on scheduler: Scheduler) -> Bool {
    run(from: dependent, on: scheduler) { refresh in
      let state: Dependent.State = dependent.state
      guard !state.isClean else { return false }
      dependent.beginRun(on: scheduler)
      dependent.hasFoundNoInputOpen = false
      if state == .dirty { return true }

      var (finding, traits): (Dependent.State, Node.Traits) = refresh.checkInputs(of: dependent)
      if finding == .dirty {
        guard waitsForClose, traits.contains(.open) else { return true }
        // The check has not reached every input, so the former traits stay.
        (finding, traits) = (.check, traits.union(dependent.traits))
      }
      refresh.acquireLock()
      dependent.endCheck(finding: finding, inputTraits: traits)
      return false
    }
  }

  /// Calls `body` under the graph lock. What formulas write, and what they let go of, waits until the end.
  @inline(__always)
  private static func run<Result>(from root: Dependent, on scheduler: Scheduler, _ body: (inout Refresh) -> Result)
    -> Result
  {
    scheduler.beginHold()
    let result: Result = scheduler.withGraph { context in
      // A value that is first read by another's formula is about to be linked to it, so it needs no lock of its own.
      if _slowPath(root.graphLock.unretained == nil) { context.runningFormula?.borrow { GraphLock.join(root, $0) } }
      context.beginRefresh()
      let result: Result = context.withSpareRecording { recording in
        recording.isInBatch = scheduler.openBatches > 0
        return recording.whileCurrent(mode: ReadMode.calledByEngine.union(.formula)) {
          var refresh = Refresh(
            root: .passUnretained(root), scheduler: .passUnretained(scheduler), context: .passUnretained(context),
            recording: .passUnretained(recording), lock: GraphLock.acquire(for: root))
          let result: Result = body(&refresh)
          refresh.releaseLock()
          return result
        }
      }
      context.endRefresh()
      return result
    }
    scheduler.endHold()
    return result
  }

  @inline(__always)
  private mutating func acquireLock() {
    if lock == nil { lock = root.borrow { GraphLock.acquire(for: $0) } }
  }

  @inline(__always)
  private mutating func releaseLock() {
    lock?.unlock()
    lock = nil
  }

  // MARK: - The walk

  /// The caller must hold the lock, and keep the value's object alive. Returns false if the value is part of a cycle.
  @inline(__always)
  private mutating func bringUpToDate(_ cache: Unmanaged<CachedNode>) -> Bool {
    if _slowPath(cache.borrow { $0.state == .running || $0.traits.contains(.weak) }), !settle(cache) { return false }
    if cache.borrow({ !$0.state.isClean }) { update(cache) }
    return true
  }

  /// Waits for any run on another thread, and notices weak targets that have died. Returns false for a cycle.
  @inline(never)
  private mutating func settle(_ cache: Unmanaged<CachedNode>) -> Bool {
    while cache.borrow({ $0.state == .running }) {
      releaseLock()
      let hasEnded: Bool = scheduler.borrow { scheduler in cache.borrow { $0.waitForRun(on: scheduler) } }
      acquireLock()
      guard hasEnded else { return false }
    }
    scheduler.borrow { scheduler in cache.borrow { $0.markReadersOfDeadTargets(on: scheduler) } }
    return true
  }

  /// Checks or runs a stale value. Afterwards the lock is held, unless no other thread has any business with the value.
  @inline(never)
  private mutating func update(_ cache: Unmanaged<CachedNode>) {
    let (scheduler, context): (Unmanaged<Scheduler>, Unmanaged<GraphContext>) = (scheduler, context)
    if _slowPath(context.borrow { $0.stack.isSpent }) { return updateOnNewStack(cache) }
    let reader: Unmanaged<CachedNode>? = context.borrow { exchange(&$0.runningFormula, with: cache) }
    cache.borrow { cache in
      scheduler.borrow { scheduler in
        let isDirty: Bool = cache.state == .dirty
        cache.beginRun(on: scheduler)
        cache.neededBy = reader
        let (finding, traits): (Dependent.State, Node.Traits) = isDirty ? (.dirty, []) : checkInputs(of: cache)
        if finding == .dirty {
          releaseLock()
          lock = recording.borrow { cache.runFormula(with: $0, on: scheduler) }
        } else {
          acquireLock()
          cache.endCheck(finding: finding, inputTraits: traits)
        }
      }
    }
    context.borrow { $0.runningFormula = reader }
  }

  @inline(never) @_semantics("cold")
  private mutating func updateOnNewStack(_ cache: Unmanaged<CachedNode>) {
    let context: GraphContext = context.takeUnretainedValue()
    StackBudget.onNewStack { budget in
      let former: StackBudget = exchange(&context.stack, with: budget)
      update(cache)
      context.stack = former
    }
    context.trimRecordings()
  }

  /// Finds `dirty` if a cached input has changed, and `check` if one was stale again as soon as it had been refreshed.
  /// A stored input counts only if it has marked the dependent, since its version also moves for stores that are silent.
  ///
  /// - Returns: Also the traits of the input that has changed, or else those of all.
  @inline(__always)
  private mutating func checkInputs(of dependent: Dependent) -> (finding: Dependent.State, traits: Node.Traits) {
    var (finding, traits): (Dependent.State, Node.Traits) = (.clean, [])
    var next: Edge? = dependent.firstInput
    while let edge: Edge = next {
      next = edge.nextInput
      acquireLock()
      guard let input: Unmanaged<Node> = edge.source else { continue }
      if input.borrow({ $0.role == .cached }) {
        let cache: Unmanaged<CachedNode> = input.assuming(CachedNode.self)
        // Only a run can show whether the dependent still reads a value that is dead, or part of a cycle.
        guard bringInputUpToDate(cache) else { return (.dirty, []) }
        if cache.borrow({ $0.version }) != edge.version {
          dependent.hasFoundNoInputOpen = next == nil && finding == .clean && !traits.contains(.open)
          return (.dirty, cache.borrow { $0.traits })
        }
        if cache.borrow({ !$0.state.isClean }) { finding = .check }
      }
      traits.inherit(from: input.borrow { $0.traits })
    }
    return (finding, traits)
  }

  @inline(__always)
  private mutating func bringInputUpToDate(_ input: Unmanaged<CachedNode>) -> Bool {
    if input.borrow({ $0.state.isClean && !$0.traits.contains(.weak) }) { return true }
    return scheduler.borrow { scheduler in input.borrow { scheduler.keepAlive($0.owner) } } && bringUpToDate(input)
  }
}
