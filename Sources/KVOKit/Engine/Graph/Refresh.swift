/// A dependent that a thread has claimed, and how far the checking of its inputs has got.
struct RefreshFrame: BitwiseCopyable {
  let dependent: Unmanaged<Dependent>
  /// An object that stays alive meanwhile: that of a cached value, or the root of a reaction if it has one.
  let owner: Unmanaged<AnyObject>?
  var nextInput: Edge?
  /// Whether the source of `nextInput` has just been refreshed, and so is as current as it can be.
  var hasRefreshedInput: Bool = false
  var mustRun: Bool
  /// Whether an input was stale again as soon as it had been refreshed.
  var hasStaleInput: Bool = false
  var inputTraits: Node.Traits = []
}

/// Brings one dependent up to date, and before it those cached inputs that it is sure to read.
///
/// It walks the inputs in the order of reading and stops at the first that has changed, since the formula may take another
/// branch from there. The walk keeps its own stack. It holds the graph lock to follow edges and to claim nodes, and lets
/// go for a formula. If that run `wasRoutine` and changed the value, the next formula runs without the lock being taken.
struct Refresh: ~Copyable {
  /// Once formulas nest this deep, every former input is refreshed in advance, although it may no longer be needed. The
  /// alternative is to overflow the stack: in a debug build a level takes about 7 KB, and twice that under Address Sanitizer,
  /// of the 512 KB that a thread has on Apple's systems.
  private static var deepNesting: Int { 24 }

  private let root: Unmanaged<Dependent>
  private let scheduler: Unmanaged<Scheduler>
  private let context: Unmanaged<GraphContext>
  private let garbageMark: Int
  /// Nil while it is not held.
  private var lock: BriefLock.Handle?

  /// Takes the graph lock. What formulas write waits from now until `end`.
  @inline(__always)
  private init(for root: Dependent, on scheduler: Scheduler) {
    (self.root, self.scheduler) = (.passUnretained(root), .passUnretained(scheduler))
    context = scheduler.withGraph { .passUnretained($0) }
    garbageMark = context.borrow { context in
      // A value that is first read by another's formula is about to be linked to it, so it needs no lock of its own.
      if _slowPath(root.graphLock.unretained == nil), !context.frames.isEmpty {
        context.frames[context.frames.count - 1].dependent.borrow { GraphLock.join(root, $0) }
      }
      context.refreshDepth &+= 1
      return context.garbageMark
    }
    scheduler.beginHold()
    lock = GraphLock.acquire(for: root)
  }

  @inline(__always)
  private mutating func end(on scheduler: Scheduler) {
    releaseLock()
    context.borrow { [garbageMark] context in
      context.refreshDepth &-= 1
      if _slowPath(!context.shortLived.isEmpty), context.refreshDepth == 0 { context.expireShortLived(on: scheduler) }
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
    var refresh = Refresh(for: cache, on: scheduler)
    let isInCycle: Bool = !refresh.waitUntilNotRunning(.passUnretained(cache))
    if !isInCycle, !cache.state.isClean { _ = refresh.run(owner: .passUnretained(owner)) }
    let result: Result = read(isInCycle)
    refresh.end(on: scheduler)
    return result
  }

  /// Checks the inputs of a reaction. If one has changed, this returns true and leaves the reaction `running`.
  ///
  /// - Parameter root: An object that the caller keeps alive, which saves retaining it for its cached values.
  @inline(__always)
  static func mustRun(_ reaction: Dependent, root: Unmanaged<AnyObject>?, on scheduler: Scheduler) -> Bool {
    var refresh = Refresh(for: reaction, on: scheduler)
    let mustRun: Bool = !reaction.state.isClean && refresh.run(owner: root)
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

  /// Returns whether an input of the root has changed.
  @inline(__always)
  private mutating func run(owner: Unmanaged<AnyObject>?) -> Bool {
    let (scheduler, context): (Unmanaged<Scheduler>, Unmanaged<GraphContext>) = (scheduler, context)
    return scheduler.borrow { scheduler in context.borrow { run(owner: owner, in: $0, on: scheduler) } }
  }

  @inline(__always)
  private mutating func run(owner: Unmanaged<AnyObject>?, in context: GraphContext, on scheduler: Scheduler) -> Bool {
    let base: Int = context.frames.count
    root.borrow { context.push($0, owner: owner, on: scheduler) }
    while true {
      while descend(in: context, on: scheduler) {}
      // A change usually carries through several values, each of which can then run with no more checking.
      repeat {
        let mustRun: Bool = finishTopFrame(in: context, on: scheduler)
        if context.frames.count == base { return mustRun }
      } while context.refreshDepth < Self.deepNesting && context.takeChangeOfRefreshedInput()
    }
  }

  /// Runs the top frame's formula if it must, and removes the frame. Returns whether an input had changed.
  @inline(__always)
  private mutating func finishTopFrame(in context: GraphContext, on scheduler: Scheduler) -> Bool {
    let frame: UnsafeMutablePointer<RefreshFrame> = context.frames.last
    let (dependent, mustRun): (Unmanaged<Dependent>, Bool) = (frame.pointee.dependent, frame.pointee.mustRun)
    if !mustRun {
      acquireLock()
      frame.pointee.endWithoutRun()
    } else if dependent.borrow({ $0.kind == .cached }) {
      releaseLock()
      lock = frame.pointee.owner.unsafelyUnwrapped.borrow { owner in
        dependent.assuming(CachedNode.self).borrow { $0.runFormula(of: owner, in: context, on: scheduler) }
      }
    }
    context.frames.removeAll(from: context.frames.count &- 1)
    return mustRun
  }

  /// Goes on through the inputs of the top frame. Returns true if it has claimed one that must be refreshed first.
  @inline(__always)
  private mutating func descend(in context: GraphContext, on scheduler: Scheduler) -> Bool {
    let frame: UnsafeMutablePointer<RefreshFrame> = context.frames.last
    while let edge: Edge = frame.pointee.nextInput {
      // An input that has just been refreshed is kept alive, and the lock is still held if it is shared.
      if !frame.pointee.hasRefreshedInput { acquireLock() }
      guard let source: Unmanaged<Node> = edge.source else {
        (frame.pointee.nextInput, frame.pointee.hasRefreshedInput) = (edge.nextInput, false)
        continue
      }
      let isCached: Bool = source.borrow { $0.kind == .cached }
      let cache: Unmanaged<CachedNode> = source.assuming(CachedNode.self)
      var hasChanged: Bool = false
      if isCached, !cache.borrow({ $0.state.isClean }) {
        if frame.pointee.hasRefreshedInput {
          frame.pointee.hasStaleInput = true
        } else if let owner: Unmanaged<AnyObject> = claim(cache, besides: frame.pointee.owner, in: context) {
          frame.pointee.hasRefreshedInput = true
          cache.borrow { if !$0.state.isClean { context.push($0, owner: owner, on: scheduler) } }
          return true
        } else {
          hasChanged = true
        }
      }
      hasChanged = hasChanged || source.borrow { $0.version } != edge.version
      frame.pointee.inputTraits.inherit(from: source.borrow { $0.traits })
      // A stored input counts only if it has marked the dependent. Its version also moves for stores that are silent.
      if hasChanged, isCached { frame.pointee.mustRun = true }
      if hasChanged, frame.pointee.mustRun, context.refreshDepth < Self.deepNesting { return false }
      (frame.pointee.nextInput, frame.pointee.hasRefreshedInput) = (edge.nextInput, false)
    }
    return false
  }

  /// Keeps a cached input alive, through its object, and waits for any other thread that is running it.
  ///
  /// - Parameter living: An object that is being kept alive already.
  /// - Returns: The object, or nil if it is dying or the input is part of a cycle. Only running the dependent can then
  ///   show whether it still reads that input.
  @inline(__always)
  private mutating func claim(
    _ input: Unmanaged<CachedNode>, besides living: Unmanaged<AnyObject>?, in context: GraphContext
  ) -> Unmanaged<AnyObject>? {
    var owner: Unmanaged<AnyObject>? = living
    if input.borrow({ $0.owner.address }) != living?.toOpaque() {
      owner = input.borrow { $0.owner.object.map(Unmanaged.passRetained) }
      context.releaseLater(owner)
    }
    return owner != nil && waitUntilNotRunning(input) ? owner : nil
  }

  /// Returns false if the value is part of a cycle.
  @inline(__always)
  private mutating func waitUntilNotRunning(_ cache: Unmanaged<CachedNode>) -> Bool {
    while _slowPath(cache.borrow { $0.state == .running }) {
      releaseLock()
      let hasEnded: Bool = scheduler.borrow { scheduler in cache.borrow { $0.waitForRun(on: scheduler) } }
      acquireLock()
      if !hasEnded { return false }
    }
    return true
  }
}

extension GraphContext {
  /// Claims a dependent for this thread, under the graph lock.
  @inline(__always)
  fileprivate func push(_ dependent: Dependent, owner: Unmanaged<AnyObject>?, on scheduler: Scheduler) {
    let isDirty: Bool = dependent.state == .dirty
    let hasCachedInputs: Bool =
      dependent.kind != .cached || unsafeDowncast(dependent, to: CachedNode.self).hasCachedInputs
    dependent.beginRun(on: scheduler)
    frames.append(
      RefreshFrame(
        dependent: .passUnretained(dependent), owner: owner,
        nextInput: isDirty && !hasCachedInputs ? nil : dependent.firstInput, mustRun: isDirty))
  }

  /// Whether the input that has just been refreshed for the top frame has changed, so that its dependent must run.
  @inline(__always)
  fileprivate func takeChangeOfRefreshedInput() -> Bool {
    let frame: UnsafeMutablePointer<RefreshFrame> = frames.last
    let edge: Edge = frame.pointee.nextInput.unsafelyUnwrapped
    guard let input: Unmanaged<Node> = edge.source, input.borrow({ $0.version }) != edge.version else { return false }
    frame.pointee.mustRun = true
    return true
  }

  @inline(never)
  fileprivate func expireShortLived(on scheduler: Scheduler) {
    for cache in exchange(&shortLived, with: []) { cache.invalidateSilently(on: scheduler) }
  }
}

extension RefreshFrame {
  /// For a dependent whose inputs turned out not to have changed. The caller must hold the graph lock.
  @inline(__always)
  fileprivate func endWithoutRun() {
    dependent.borrow { dependent in
      let mark: Dependent.State = dependent.markDuringRun.load(ordering: .relaxed)
      let state: Dependent.State = mark == .clean && hasStaleInput ? .check : mark
      if dependent.kind == .cached {
        unsafeDowncast(dependent, to: CachedNode.self).endRun(as: state, inputTraits: inputTraits)
      } else {
        (dependent.traits, dependent.state) = (inputTraits, state)
      }
    }
  }
}

// MARK: - Running a formula

extension CachedNode {
  /// Is called without the graph lock, and returns it if it had to take it.
  @inline(__always)
  fileprivate func runFormula(of owner: AnyObject, in context: GraphContext, on scheduler: Scheduler)
    -> BriefLock.Handle?
  {
    context.record(following: firstInput, mode: ReadMode.calledByEngine.union(.formula)) { recording in
      evaluate(self, owner, recording)
    } then: { comparison, recording in
      guard wasRoutine(recording), recording.readCount > 0 else {
        return relinkAndEndRun(comparison, recording, in: context, on: scheduler)
      }
      updateVersion(after: comparison, on: scheduler)
      endRun(as: .clean, inputTraits: recording.traits)
      return nil
    }
  }

  @inline(never)
  private func relinkAndEndRun(
    _ comparison: Comparison, _ recording: Recording, in context: GraphContext, on scheduler: Scheduler
  ) -> BriefLock.Handle {
    if recording.readCount == 0 { Diagnostics.reportNotObservable(name, at: site) }
    joinLocks(for: recording)
    let lock: BriefLock.Handle = GraphLock.acquire(for: self)

    updateVersion(after: comparison, on: scheduler)
    let isCurrent: Bool = if case .current = relink(to: recording, in: context) { true } else { false }
    var traits: Traits = inputTraits(after: recording)
    if traits.isSuperset(of: [.keyed, .open]) {
      // Inside its bracket, state that is kept elsewhere may change between any two reads.
      context.shortLived.append(self)
      traits.insert(.shared)
    }
    endRun(as: isCurrent ? .clean : .dirty, inputTraits: traits)
    return lock
  }
}
