/// Brings one dependent up to date, and before it those cached inputs that it is sure to read.
///
/// It walks the inputs in the order of reading and stops at the first that has changed, since the formula may take another
/// branch from there. A long chain takes no stack, since each value on the way notes which one it is `neededBy`.
///
/// It holds the graph lock to follow edges and to claim nodes, and lets go for a formula. If that run `wasRoutine` and
/// changed the value, the next formula runs without the lock being taken.
struct Refresh: ~Copyable {
  private let root: Unmanaged<Dependent>
  private let scheduler: Unmanaged<Scheduler>
  private let context: Unmanaged<GraphContext>
  private let garbageMark: Int
  /// Nil while it is not held.
  private var lock: BriefLock.Handle?

  /// What formulas write waits from now until `end`.
  @inline(__always)
  private init(for root: Dependent, holding lock: BriefLock.Handle, on scheduler: Scheduler) {
    (self.root, self.scheduler, self.lock) = (.passUnretained(root), .passUnretained(scheduler), lock)
    context = scheduler.withGraph { .passUnretained($0) }
    garbageMark = context.borrow { context in
      context.refreshDepth &+= 1
      return context.garbageMark
    }
    scheduler.beginHold()
  }

  @inline(__always)
  private mutating func end(on scheduler: Scheduler) {
    releaseLock()
    context.borrow { [garbageMark] context in
      context.refreshDepth &-= 1
      if _slowPath(!context.afterOutermostRefresh.isEmpty), context.refreshDepth == 0 { context.endOutermostRefresh() }
      context.releaseGarbage(since: garbageMark)
    }
    scheduler.endHold()
  }

  /// Brings a cached value up to date, and calls `read` when no other thread can be replacing it.
  ///
  /// - Parameter read: May run under the graph lock. It is told whether the value is part of a cycle, and so could not be
  ///   brought up to date.
  @inline(__always)
  static func value<Result>(
    of cache: CachedNode, in owner: AnyObject, on scheduler: Scheduler, read: (_ isInCycle: Bool) -> Result
  ) -> Result {
    if _slowPath(cache.graphLock.unretained == nil) { scheduler.withGraph { $0.shareLock(with: cache) } }
    return value(of: cache, in: owner, releasing: GraphLock.acquire(for: cache), on: scheduler, read: read)
  }

  /// The same for a caller that holds the graph lock.
  ///
  /// The optimiser finds this and `bringUpToDate` too large for `@inline(__always)`, and only 6.3 can be made to inline them.
  #if compiler(>=6.3)
    @inline(always)
  #endif
  static func value<Result>(
    of cache: CachedNode, in owner: AnyObject, releasing lock: BriefLock.Handle, on scheduler: Scheduler,
    read: (_ isInCycle: Bool) -> Result
  ) -> Result {
    var refresh = Refresh(for: cache, holding: lock, on: scheduler)
    let state: Dependent.State = refresh.settledState(of: .passUnretained(cache))
    if state.isStale { refresh.bringUpToDate(.passUnretained(cache)) }
    let result: Result = read(state == .running)
    refresh.end(on: scheduler)
    // The formula reaches its object by address.
    _fixLifetime(owner)
    return result
  }

  /// Checks the inputs of a reaction. If one has changed, this returns true and leaves the reaction `running`.
  ///
  /// - Parameters:
  ///   - root: An object that the caller keeps alive, which saves retaining it for its cached values.
  ///   - waitsForClose: Whether a cached input that is in the middle of a change leaves the reaction `check`. The value may
  ///     be back where it was by the time that the change closes.
  @inline(__always)
  static func mustRun(_ reaction: Dependent, root: Unmanaged<AnyObject>?, waitsForClose: Bool, on scheduler: Scheduler)
    -> Bool
  {
    var refresh = Refresh(for: reaction, holding: GraphLock.acquire(for: reaction), on: scheduler)
    let mustRun: Bool =
      !reaction.state.isClean
      && refresh.scanInputs(of: reaction, root: root, waitsForClose: waitsForClose, on: scheduler)
    refresh.end(on: scheduler)
    return mustRun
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

  /// Returns whether an input has changed.
  @inline(__always)
  private mutating func scanInputs(
    of reaction: Dependent, root: Unmanaged<AnyObject>?, waitsForClose: Bool, on scheduler: Scheduler
  ) -> Bool {
    let isDirty: Bool = reaction.state == .dirty
    var scan = InputScan(from: reaction.firstInput, isDirty: isDirty)
    reaction.beginRun(on: scheduler)
    while let input: Unmanaged<CachedNode> = nextStaleInput(in: &scan, livingOwner: root?.toOpaque()) {
      bringUpToDate(input)
      context.borrow { context in input.borrow { scan.passCachedInput($0, in: context) } }
    }
    if waitsForClose, !isDirty, scan.hasFoundOpenChange {
      scan.suspend(keeping: reaction.traits)
    } else if scan.mustRun {
      return true
    }
    acquireLock()
    let (state, traits): (Dependent.State, Node.Traits) = scan.outcomeWithoutRun(of: reaction)
    (reaction.traits, reaction.state) = (traits, state)
    return false
  }

  /// The caller must hold the lock, and keep the value's object alive.
  #if compiler(>=6.3)
    @inline(always)
  #endif
  private mutating func bringUpToDate(_ cache: Unmanaged<CachedNode>) {
    let (scheduler, context): (Unmanaged<Scheduler>, Unmanaged<GraphContext>) = (scheduler, context)
    scheduler.borrow { scheduler in
      context.borrow { context in
        // One recording serves all the formulas in turn, since no other code of the user's runs between them.
        context.withSpareRecording { recording in
          recording.whileCurrent(mode: ReadMode.calledByEngine.union(.formula)) {
            walk(from: cache, with: recording, in: context, on: scheduler)
          }
        }
      }
    }
  }

  @inline(__always)
  private mutating func walk(
    from wanted: Unmanaged<CachedNode>, with recording: Recording, in context: GraphContext, on scheduler: Scheduler
  ) {
    let reader: Unmanaged<CachedNode>? = context.runningFormula
    var cache: Unmanaged<CachedNode> = wanted
    var scan: InputScan = cache.borrow { $0.beginScan(neededBy: reader, on: scheduler) }
    while true {
      while let input: Unmanaged<CachedNode> = nextStaleInput(in: &scan, livingOwner: cache.borrow { $0.owner.address })
      {
        let inputScan: InputScan = input.borrow { $0.beginScan(neededBy: cache, on: scheduler) }
        if inputScan.nextInput == nil {
          // With nothing to check, the input is not worth a step down and back.
          input.borrow { input in
            finish(input, after: inputScan, with: recording, in: context, on: scheduler)
            scan.passCachedInput(input, in: context)
          }
        } else {
          cache.borrow { $0.pausedScan = scan }
          (scan, cache) = (inputScan, input)
        }
      }
      cache.borrow { finish($0, after: scan, with: recording, in: context, on: scheduler) }
      if cache.toOpaque() == wanted.toOpaque() { break }
      // No other thread can be running the input again yet: the lock is still held if it is shared or stale.
      cache.borrow { input in
        cache = input.neededBy.unsafelyUnwrapped
        scan = cache.borrow { $0.pausedScan }
        scan.passCachedInput(input, in: context)
      }
    }
    context.runningFormula = reader
  }

  /// Moves a scan on to an input that must be brought up to date first, or else to its end.
  ///
  /// - Parameter livingOwner: An object that is being kept alive already.
  @inline(__always)
  private mutating func nextStaleInput(in scan: inout InputScan, livingOwner: UnsafeMutableRawPointer?)
    -> Unmanaged<CachedNode>?
  {
    let context: Unmanaged<GraphContext> = context
    return context.borrow { context in
      while let edge: Edge = scan.nextInput {
        acquireLock()
        guard let source: Unmanaged<Node> = edge.source else {
          scan.passDeadInput()
          continue
        }
        guard source.borrow({ $0.role == .cached }) else {
          source.borrow { scan.passStoredInput($0, in: context) }
          continue
        }
        let input: Unmanaged<CachedNode> = source.assuming(CachedNode.self)
        var state: Dependent.State = input.borrow { $0.state }
        if !state.isClean, input.borrow({ $0.owner.address == livingOwner || context.keepOwner(of: $0) }) {
          if _fastPath(state != .running) { return input }
          state = settledState(of: input)
          if state.isStale { return input }
        }
        input.borrow {
          state.isClean ? scan.passCachedInput($0, in: context) : scan.passUnavailableInput($0, in: context)
        }
      }
      return nil
    }
  }

  /// Runs the formula if it must, and gives up the claim.
  @inline(__always)
  private mutating func finish(
    _ cache: CachedNode, after scan: InputScan, with recording: Recording, in context: GraphContext,
    on scheduler: Scheduler
  ) {
    if scan.mustRun {
      releaseLock()
      lock = cache.runFormula(with: recording, in: context, on: scheduler)
    } else {
      acquireLock()
      let (state, traits): (Dependent.State, Node.Traits) = scan.outcomeWithoutRun(of: cache)
      cache.endRun(as: state, inputTraits: traits)
    }
  }

  /// Waits for any run on another thread. The state is still `running` only if the value is part of a cycle.
  @inline(__always)
  private mutating func settledState(of cache: Unmanaged<CachedNode>) -> Dependent.State {
    var state: Dependent.State = cache.borrow { $0.state }
    while _slowPath(state == .running) {
      releaseLock()
      let hasEnded: Bool = scheduler.borrow { scheduler in cache.borrow { $0.waitForRun(on: scheduler) } }
      acquireLock()
      guard hasEnded else { break }
      state = cache.borrow { $0.state }
    }
    return state
  }
}

extension GraphContext {
  /// A value that is first read by another's formula is about to be linked to it, so it needs no lock of its own.
  @inline(never) @_semantics("cold")
  fileprivate func shareLock(with cache: CachedNode) {
    runningFormula?.borrow { GraphLock.join(cache, $0) }
  }

  /// Keeps a cached input alive, through its object, until the refresh ends. Returns false if that is dying.
  @inline(__always)
  fileprivate func keepOwner(of input: CachedNode) -> Bool {
    let owner: Unmanaged<AnyObject>? = input.owner.object.map(Unmanaged.passRetained)
    releaseLater(owner)
    return owner != nil
  }

  @inline(never) @_semantics("cold")
  fileprivate func endOutermostRefresh() {
    for action in exchange(&afterOutermostRefresh, with: []) { action() }
  }
}

// MARK: - Running a formula

extension CachedNode {
  /// Is called without the graph lock, and returns it if it had to take it.
  @inline(__always)
  fileprivate func runFormula(with recording: Recording, in context: GraphContext, on scheduler: Scheduler)
    -> BriefLock.Handle?
  {
    context.runningFormula = .passUnretained(self)
    recording.start(following: firstInput)
    let comparison: Comparison = Unmanaged<AnyObject>.fromOpaque(owner.address).borrow { evaluate(self, $0, recording) }
    guard _fastPath(wasRoutine(recording) && recording.readCount > 0) else {
      return relinkAndEndRun(comparison, recording, in: context, on: scheduler)
    }
    // The inputs are the same, so `endRun` would find nothing else to change, and the recording holds no reference.
    updateVersion(after: comparison, on: scheduler)
    state = .clean
    return nil
  }

  @inline(never)
  private func relinkAndEndRun(
    _ comparison: Comparison, _ recording: Recording, in context: GraphContext, on scheduler: Scheduler
  ) -> BriefLock.Handle {
    if recording.readCount == 0 { Diagnostics.reportNotObservable(description, at: site) }
    joinLocks(for: recording)
    let lock: BriefLock.Handle = GraphLock.acquire(for: self)

    updateVersion(after: comparison, on: scheduler)
    let isCurrent: Bool = if case .current = relink(to: recording, in: context) { true } else { false }
    var traits: Traits = inputTraits(after: recording)
    if traits.isSuperset(of: [.keyed, .open]) {
      // Inside its bracket, state that is kept elsewhere may change between any two reads, so the value is good for one.
      context.afterOutermostRefresh.append { self.invalidateSilently(on: scheduler) }
      traits.insert(.shared)
    }
    endRun(as: isCurrent ? .clean : .dirty, inputTraits: traits)
    recording.finish(in: context)
    return lock
  }
}
