import CKVOKit

/// One thread's working space for the graph. It is reused, so that an update allocates nothing.
///
/// A getter or a handler may start another update in the middle of one, so each buffer is used as a stack: an update
/// notes where its own part begins, and cuts the buffer back to there when it is done.
final class GraphContext {
  /// One for each level of nesting that there has ever been.
  @exclusivity(unchecked) var recordings: ReusableBuffer<Unmanaged<Recording>> = ReusableBuffer()
  @exclusivity(unchecked) var recordingsInUse: Int = 0
  /// The cached values that a marking or a search has still to go through.
  @exclusivity(unchecked) var markQueue: ReusableBuffer<Unmanaged<Dependent>> = ReusableBuffer()
  /// Reactions that are to be called. See ``DependentList``.
  @exclusivity(unchecked) var listed: ReusableBuffer<Unmanaged<Dependent>> = ReusableBuffer()
  /// The innermost value whose formula this thread is running.
  @exclusivity(unchecked) var runningFormula: Unmanaged<CachedNode>?
  /// How many refreshes are in progress, one inside the formula of the other.
  @exclusivity(unchecked) var refreshDepth: Int = 0
  /// What has to wait until this thread is running no cached value.
  @exclusivity(unchecked) var afterOutermostRefresh: [() -> Void] = []
  /// References to release once the graph lock is no longer held.
  @exclusivity(unchecked) private var garbage: ReusableBuffer<Unmanaged<AnyObject>> = ReusableBuffer()

  var garbageMark: Int { garbage.count }

  @inline(__always)
  func releaseLater(_ reference: Unmanaged<AnyObject>?) {
    if let reference { garbage.append(reference) }
  }

  @inline(__always)
  func releaseGarbage(since mark: Int) {
    while garbage.count > mark { garbage.removeLast().release() }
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
