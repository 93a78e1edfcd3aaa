import Dispatch

/// A dependent that a thread has claimed, and how far the checking of its inputs has got.
struct RefreshFrame: BitwiseCopyable {
  let dependent: Unmanaged<Dependent>
  /// Nil for a reaction.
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
/// branch from there. The walk keeps its own stack, and holds the graph lock except while a formula runs.
struct Refresh: ~Copyable {
  /// Once formulas nest this deep, every former input is refreshed in advance, although it may no longer be needed. The
  /// alternative is to overflow the stack.
  private static var deepNesting: Int { 64 }

  private let root: Unmanaged<Dependent>
  private let scheduler: Unmanaged<Scheduler>
  private let context: Unmanaged<GraphContext>
  private var lock: GraphLock.Held

  /// Runs `body` under the graph lock. What formulas write waits until the end.
  @inline(__always)
  private static func perform<Result>(for root: Dependent, on scheduler: Scheduler, _ body: (inout Refresh) -> Result)
    -> Result
  {
    scheduler.holdingDeliveries {
      scheduler.withGraph { context in
        // A value that is first read by another's formula is about to be linked to it, so it needs no lock of its own.
        if root.graphLock.unretained == nil, !context.frames.isEmpty {
          context.frames[context.frames.count - 1].dependent.borrow { GraphLock.join(root, $0) }
        }
        let mark: Int = context.garbageMark
        context.refreshDepth &+= 1
        var refresh = Refresh(
          root: .passUnretained(root), scheduler: .passUnretained(scheduler), context: .passUnretained(context),
          lock: GraphLock.acquire(for: root))
        let result: Result = body(&refresh)
        refresh.lock.unlock()
        context.refreshDepth &-= 1
        if _slowPath(!context.shortLived.isEmpty), context.refreshDepth == 0 {
          for cache in exchange(&context.shortLived, with: []) { cache.invalidateSilently(on: scheduler) }
        }
        context.releaseGarbage(since: mark)
        return result
      }
    }
  }

  /// Brings a cached value up to date, and calls `read` under the graph lock, when no other thread can be replacing it.
  ///
  /// - Parameter read: Is told whether the value is part of a cycle, and so could not be brought up to date.
  @inline(__always)
  static func value<Result>(
    of cache: CachedNode, in owner: AnyObject, on scheduler: Scheduler, read: (_ isInCycle: Bool) -> Result
  ) -> Result {
    perform(for: cache, on: scheduler) { refresh in
      guard refresh.waitUntilNotRunning(cache) else { return read(true) }
      if !cache.state.isClean { _ = refresh.run(from: cache, owner: .passUnretained(owner)) }
      return read(false)
    }
  }

  /// Checks the inputs of a reaction. If one has changed, this returns true and leaves the reaction `running`.
  static func mustRun(_ reaction: Dependent, on scheduler: Scheduler) -> Bool {
    perform(for: reaction, on: scheduler) { !reaction.state.isClean && $0.run(from: reaction, owner: nil) }
  }

  // MARK: - The walk

  private mutating func run(from start: Dependent, owner: Unmanaged<AnyObject>?) -> Bool {
    let context: Unmanaged<GraphContext> = context
    return context.borrow { context in
      let base: Int = context.frames.count
      push(start, owner: owner, in: context)
      while true {
        if descend(in: context) { continue }
        let frame: RefreshFrame = context.frames[context.frames.count &- 1]
        frame.dependent.borrow { dependent in
          if dependent.kind == .cached {
            finish(unsafeDowncast(dependent, to: CachedNode.self), frame, in: context)
          } else if !frame.mustRun {
            dependent.traits = frame.inputTraits
            dependent.state = frame.stateWithoutRun
          }
        }
        _ = context.frames.removeLast()
        if context.frames.count == base { return frame.mustRun }
      }
    }
  }

  @inline(__always)
  private func push(_ dependent: Dependent, owner: Unmanaged<AnyObject>?, in context: GraphContext) {
    let isDirty: Bool = dependent.state == .dirty
    let hasCachedInputs: Bool =
      dependent.kind != .cached || unsafeDowncast(dependent, to: CachedNode.self).hasCachedInputs
    scheduler.borrow(dependent.beginRun)
    context.frames.append(
      RefreshFrame(
        dependent: .passUnretained(dependent), owner: owner,
        nextInput: isDirty && !hasCachedInputs ? nil : dependent.firstInput, mustRun: isDirty))
  }

  /// Goes on through the inputs of the top frame. Returns true if it has pushed one that must be refreshed first.
  @inline(__always)
  private mutating func descend(in context: GraphContext) -> Bool {
    let top: Int = context.frames.count &- 1
    var frame: RefreshFrame = context.frames[top]
    defer { context.frames[top] = frame }

    while let edge: Edge = frame.nextInput {
      guard let source: Unmanaged<Node> = edge.source else {
        frame.nextInput = edge.nextInput
        continue
      }
      let isCached: Bool = source.borrow { $0.kind == .cached }
      var hasChanged: Bool = false
      if isCached, !source.assuming(CachedNode.self).borrow({ $0.state.isClean }) {
        if frame.hasRefreshedInput {
          frame.hasStaleInput = true
        } else if let owner: Unmanaged<AnyObject> = claim(source.assuming(CachedNode.self), in: context) {
          frame.hasRefreshedInput = true
          source.assuming(CachedNode.self).borrow { if !$0.state.isClean { push($0, owner: owner, in: context) } }
          return true
        } else {
          hasChanged = true
        }
      }
      source.borrow { source in
        hasChanged = hasChanged || source.version != edge.version
        frame.inputTraits.inherit(from: source.traits)
      }
      // A stored input counts only if it has marked the dependent. Its version also moves for stores that are silent.
      if hasChanged, isCached { frame.mustRun = true }
      let isDone: Bool = hasChanged && frame.mustRun && context.refreshDepth < Self.deepNesting
      (frame.nextInput, frame.hasRefreshedInput) = (isDone ? nil : edge.nextInput, false)
    }
    return false
  }

  /// Keeps a cached input alive, through its object, and waits for any other thread that is running it.
  ///
  /// - Returns: The object, or nil if it is dying or the input is part of a cycle. Only running the dependent can then
  ///   show whether it still reads that input.
  @inline(__always)
  private mutating func claim(_ input: Unmanaged<CachedNode>, in context: GraphContext) -> Unmanaged<AnyObject>? {
    guard let owner: Unmanaged<AnyObject> = input.borrow({ $0.owner.object.map(Unmanaged.passRetained) }) else {
      return nil
    }
    context.releaseLater(owner)
    return input.borrow { waitUntilNotRunning($0) } ? owner : nil
  }

  /// Returns false if the value is part of a cycle.
  @inline(__always)
  private mutating func waitUntilNotRunning(_ cache: CachedNode) -> Bool {
    while _slowPath(cache.state == .running) {
      guard let signal: DispatchSemaphore = scheduler.borrow(cache.prepareToWait) else { return false }
      lock.unlock()
      signal.wait()
      lock = root.borrow(GraphLock.acquire)
    }
    return true
  }

  // MARK: - Running a formula

  @inline(__always)
  private mutating func finish(_ cache: CachedNode, _ frame: RefreshFrame, in context: GraphContext) {
    guard frame.mustRun else { return cache.endRun(as: frame.stateWithoutRun, inputTraits: frame.inputTraits) }
    lock.unlock()
    context.record(following: cache.firstInput, mode: [.calledByEngine, .formula]) {
      frame.owner.unsafelyUnwrapped.borrow { owner in
        context.recording.unsafelyUnwrapped.borrow { cache.evaluate(cache, owner, $0) }
      }
    } then: { comparison, recording in
      if _slowPath(recording.readCount == 0) { Diagnostics.reportNotObservable(cache.name, at: cache.site) }
      cache.joinLocks(for: recording)
      lock = GraphLock.acquire(for: cache)

      scheduler.borrow { cache.updateVersion(after: comparison, on: $0) }
      let isCurrent: Bool = if case .current = cache.relink(to: recording, in: context) { true } else { false }
      var traits: Node.Traits = cache.inputTraits(after: recording)
      if _slowPath(traits.isSuperset(of: [.keyed, .open])) {
        // Inside its bracket, state that is kept elsewhere may change between any two reads.
        context.shortLived.append(cache)
        traits.insert(.shared)
      }
      cache.endRun(as: isCurrent ? .clean : .dirty, inputTraits: traits)
    }
  }
}

extension RefreshFrame {
  /// The state of a dependent whose inputs turned out not to have changed.
  fileprivate var stateWithoutRun: Dependent.State {
    let mark: Dependent.State = dependent.borrow { $0.markDuringRun.load(ordering: .relaxed) }
    return mark == .clean && hasStaleInput ? .check : mark
  }
}
