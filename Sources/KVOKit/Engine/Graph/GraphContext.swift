import CKVOKit

/// One thread's working space for the graph. It is reused, so that an update allocates nothing.
///
/// A getter or a handler may start another update in the middle of one, so each buffer is used as a stack: an update
/// notes where its own part begins, and cuts the buffer back to there when it is done.
final class GraphContext {
  private static var recordingsWorthKeeping: Int { 64 }

  /// One for each level of nesting.
  @exclusivity(unchecked) var recordings: ReusableBuffer<Unmanaged<Recording>> = ReusableBuffer()
  @exclusivity(unchecked) var recordingsInUse: Int = 0
  /// The cached values that a marking or a search has still to go through.
  @exclusivity(unchecked) var markQueue: ReusableBuffer<Unmanaged<Dependent>> = ReusableBuffer()
  /// Reactions that are to be called. See ``DependentList``.
  @exclusivity(unchecked) var listed: ReusableBuffer<Unmanaged<Dependent>> = ReusableBuffer()
  /// The innermost value whose formula this thread is running.
  @exclusivity(unchecked) var runningFormula: Unmanaged<CachedNode>?
  /// The live collection whose run is only to let go of the elements that have left.
  @exclusivity(unchecked) var swept: ObjectIdentifier?
  /// How many refreshes are in progress, one inside the formula of the other.
  @exclusivity(unchecked) var refreshDepth: Int = 0
  /// What has to wait until this thread is running no cached value.
  @exclusivity(unchecked) var afterOutermostRefresh: [() -> Void] = []
  /// What the refreshes that are in progress have left of the present stack.
  @exclusivity(unchecked) var stack: StackBudget = StackBudget(bytes: 0)
  /// Marks the ``WeakInputs`` that the outermost refresh has found alive. It is zero until one is looked at.
  @exclusivity(unchecked) var weakSearch: Subscription.ID = 0

  @inline(__always)
  func beginRefresh() {
    if refreshDepth == 0 { (stack, weakSearch) = (StackBudget(), 0) }
    refreshDepth &+= 1
  }

  @inline(__always)
  func endRefresh() {
    refreshDepth &-= 1
    if _slowPath(!afterOutermostRefresh.isEmpty), refreshDepth == 0 { runPostponedActions() }
  }

  @inline(never) @_semantics("cold")
  private func runPostponedActions() {
    for action in exchange(&afterOutermostRefresh, with: []) { action() }
  }

  /// Frees what a very deep update has needed.
  func trimRecordings() {
    while recordings.count > max(recordingsInUse, Self.recordingsWorthKeeping) { recordings.removeLast().release() }
  }
}

extension Scheduler {
  /// Each scheduler keeps its context when it passes to another thread. Neither is ever freed.
  private static let graphContexts: Locked<[UInt: GraphContext]> = Locked([:])

  @inline(__always)
  func withGraph<Result>(_ body: (GraphContext) -> Result) -> Result {
    Unmanaged<GraphContext>.fromOpaque(kvo_graph_context() ?? adoptGraphContext()).borrow(body)
  }

  @inline(never) @_semantics("cold")
  private func adoptGraphContext() -> UnsafeMutableRawPointer {
    let context: GraphContext = Self.graphContexts.withLock { contexts in
      if contexts[id] == nil { contexts[id] = GraphContext() }
      return contexts[id].unsafelyUnwrapped
    }
    kvo_set_graph_context(Unmanaged.passUnretained(context).toOpaque())
    return Unmanaged.passUnretained(context).toOpaque()
  }
}
