/// Brings one dependent up to date, and before it those cached inputs that it is sure to read.
///
/// It walks the inputs in the order of reading and stops at the first that has changed, since the formula may take another
/// branch from there. The walk keeps its own stack. It holds the graph lock to follow edges and to claim nodes, and lets
/// go for a formula. If that run `wasRoutine` and changed the value, the next formula runs without the lock being taken.
struct Refresh: ~Copyable {
  private typealias Frame = UnsafeMutablePointer<RefreshFrame>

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
    if _slowPath(cache.graphLock.unretained == nil) { scheduler.withGraph { $0.shareLock(with: cache) } }
    return value(of: cache, in: owner, releasing: GraphLock.acquire(for: cache), on: scheduler, read: read)
  }

  /// The same for a caller that holds the graph lock.
  @inline(__always)
  static func value<Result>(
    of cache: CachedNode, in owner: AnyObject, releasing lock: BriefLock.Handle, on scheduler: Scheduler,
    read: (_ isInCycle: Bool) -> Result
  ) -> Result {
    var refresh = Refresh(for: cache, holding: lock, on: scheduler)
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
    var refresh = Refresh(for: reaction, holding: GraphLock.acquire(for: reaction), on: scheduler)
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
    return scheduler.borrow { scheduler in
      context.borrow { context in
        // One recording serves all the formulas in turn, since no other code of the user's runs between them.
        context.withSpareRecording { recording in
          recording.whileCurrent(mode: ReadMode.calledByEngine.union(.formula)) {
            walk(owner: owner, with: recording, in: context, on: scheduler)
          }
        }
      }
    }
  }

  @inline(__always)
  private mutating func walk(
    owner: Unmanaged<AnyObject>?, with recording: Recording, in context: GraphContext, on scheduler: Scheduler
  ) -> Bool {
    let base: Int = context.frames.count
    var frame: Frame = root.borrow { context.frames.push(RefreshFrame(claiming: $0, owner: owner, on: scheduler)) }
    while true {
      while let edge: Edge = frame.pointee.nextInput { frame = check(edge, of: frame, in: context, on: scheduler) }
      let (finished, mustRun): (Unmanaged<Dependent>, Bool) = (frame.pointee.dependent, frame.pointee.mustRun)
      finish(frame, with: recording, in: context, on: scheduler)
      if context.frames.count == base { return mustRun }
      frame = context.frames.last
      // The input is being kept alive, and the lock is still held if it is shared.
      finished.borrow { frame.pointee.passCachedInput($0, in: context) }
    }
  }

  /// Looks at the next input of the top frame, and returns the frame that is then on top: a new one if that input must be
  /// refreshed first.
  @inline(__always)
  private mutating func check(_ edge: Edge, of frame: Frame, in context: GraphContext, on scheduler: Scheduler) -> Frame
  {
    acquireLock()
    guard let source: Unmanaged<Node> = edge.source else {
      frame.pointee.passDeadInput()
      return frame
    }
    guard source.borrow({ $0.kind == .cached }) else {
      source.borrow { frame.pointee.passStoredInput($0, in: context) }
      return frame
    }
    let cache: Unmanaged<CachedNode> = source.assuming(CachedNode.self)
    if !cache.borrow({ $0.state.isClean }) {
      guard let owner: Unmanaged<AnyObject> = keepOwner(of: cache, besides: frame.pointee.owner, in: context),
        waitUntilNotRunning(cache)
      else {
        cache.borrow { frame.pointee.passUnavailableInput($0, in: context) }
        return frame
      }
      if !cache.borrow({ $0.state.isClean }) {
        return cache.borrow { context.frames.push(RefreshFrame(claiming: $0, owner: owner, on: scheduler)) }
      }
    }
    cache.borrow { frame.pointee.passCachedInput($0, in: context) }
    return frame
  }

  /// Runs the top frame's formula if it must, and removes the frame.
  @inline(__always)
  private mutating func finish(
    _ frame: Frame, with recording: Recording, in context: GraphContext, on scheduler: Scheduler
  ) {
    let dependent: Unmanaged<Dependent> = frame.pointee.dependent
    if !frame.pointee.mustRun {
      acquireLock()
      frame.pointee.endWithoutRun()
    } else if dependent.borrow({ $0.kind == .cached }) {
      releaseLock()
      lock = frame.pointee.owner.unsafelyUnwrapped.borrow { owner in
        dependent.assuming(CachedNode.self).borrow {
          $0.runFormula(of: owner, with: recording, in: context, on: scheduler)
        }
      }
    }
    context.frames.removeAll(from: context.frames.count &- 1)
  }

  /// Keeps a cached input alive, through its object, until the refresh ends. Returns nil if that is dying.
  ///
  /// - Parameter living: An object that is being kept alive already.
  @inline(__always)
  private func keepOwner(
    of input: Unmanaged<CachedNode>, besides living: Unmanaged<AnyObject>?, in context: GraphContext
  ) -> Unmanaged<AnyObject>? {
    if input.borrow({ $0.owner.address }) == living?.toOpaque() { return living }
    let owner: Unmanaged<AnyObject>? = input.borrow { $0.owner.object.map(Unmanaged.passRetained) }
    context.releaseLater(owner)
    return owner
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
  /// A value that is first read by another's formula is about to be linked to it, so it needs no lock of its own.
  @inline(never)
  fileprivate func shareLock(with cache: CachedNode) {
    frames.elements.last?.dependent.borrow { GraphLock.join(cache, $0) }
  }

  @inline(never)
  fileprivate func expireShortLived(on scheduler: Scheduler) {
    for cache in exchange(&shortLived, with: []) { cache.invalidateSilently(on: scheduler) }
  }
}

// MARK: - Running a formula

extension CachedNode {
  /// Is called without the graph lock, and returns it if it had to take it.
  @inline(__always)
  fileprivate func runFormula(
    of owner: AnyObject, with recording: Recording, in context: GraphContext, on scheduler: Scheduler
  ) -> BriefLock.Handle? {
    recording.start(following: firstInput)
    let comparison: Comparison = evaluate(self, owner, recording)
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
    if recording.readCount == 0 { withoutRecording { Diagnostics.reportNotObservable(name, at: site) } }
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
    recording.finish(in: context)
    return lock
  }
}
