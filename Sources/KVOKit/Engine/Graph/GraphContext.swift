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
  /// Dependents that are retained until they have been called. See ``DependentList``.
  @exclusivity(unchecked) var listed: ReusableBuffer<Unmanaged<Dependent>> = ReusableBuffer()
  /// The dependents that this thread is bringing up to date, each waiting for the next.
  @exclusivity(unchecked) var frames: ReusableBuffer<RefreshFrame> = ReusableBuffer()
  /// How many refreshes are in progress, one inside the formula of the other.
  @exclusivity(unchecked) var refreshDepth: Int = 0
  /// Cached values that were worked out from state that may change unannounced, and so are good for one read only.
  @exclusivity(unchecked) var shortLived: [Dependent] = []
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
  @inline(__always)
  func withGraph<Result>(_ body: (GraphContext) -> Result) -> Result {
    if _slowPath(companion == nil) { addGraphContext() }
    return companion.unsafelyUnwrapped.assuming(GraphContext.self).borrow(body)
  }

  @inline(never)
  private func addGraphContext() {
    companion = .passRetained(GraphContext())
  }
}

/// Dependents that were found under the graph lock, and are to be called outside it, in the order of their registration.
///
/// They lie at the top of the thread's `listed` buffer, so a list must be used up before an earlier one is continued.
@usableFromInline
struct DependentList {
  @usableFromInline let start: Int
  @usableFromInline var next: Int
  @usableFromInline let end: Int

  @inlinable static var empty: DependentList { DependentList(start: 0, next: 0, end: 0) }
  @inlinable var isEmpty: Bool { next == end }

  @inlinable
  init(start: Int, next: Int, end: Int) {
    (self.start, self.next, self.end) = (start, next, end)
  }

  /// Lists the dependents that `find` passes to `context.list(_:)`. It runs under the graph lock of `node`, which keeps
  /// them alive until they have been retained.
  @inline(__always)
  init(around node: Node, in context: GraphContext, find: () -> Void) {
    start = context.listed.count
    let isSorted: Bool = node.withGraphLock { [start] in
      find()
      return context.retainListed(from: start)
    }
    (next, end) = (start, context.listed.count)
    if !isSorted { sort(in: context) }
  }

  /// Lists reactions again that have had to wait. They must still be in order.
  init(_ dependents: [Dependent], in context: GraphContext) {
    start = context.listed.count
    for dependent in dependents { context.list(.passRetained(dependent)) }
    (next, end) = (start, context.listed.count)
  }

  private func sort(in context: GraphContext) {
    var members: Slice<UnsafeMutableBufferPointer<Unmanaged<Dependent>>> = context.listed.elements[start..<end]
    members.sort { one, other in one.borrow { $0.order } < other.borrow { $0.order } }
  }

  /// Calls `body` once for each dependent that was registered before `limit`, and takes them off the list.
  @inline(__always)
  mutating func consume(before limit: Subscription.ID = .max, in context: GraphContext, _ body: (Dependent) -> Void) {
    guard !isEmpty else { return }
    assert(context.listed.count == end, "A later list has not been used up")
    while next < end, context.listed[next].borrow({ $0.order }) < limit {
      let dependent: Unmanaged<Dependent> = context.listed[next]
      next += 1
      // Several routes may lead to one dependent.
      if next == end || context.listed[next].toOpaque() != dependent.toOpaque() { dependent.borrow(body) }
      dependent.release()
    }
    if isEmpty { context.listed.removeAll(from: start) }
  }
}

extension GraphContext {
  /// The dependent must be a reaction. See ``DependentList``.
  @inline(__always)
  func list(_ dependent: Unmanaged<Dependent>) {
    listed.append(dependent)
  }

  /// Returns whether they are in order. This is a pass of its own, because a locked instruction in the middle of the marking
  /// would keep the processor from fetching the next nodes ahead.
  @inline(__always)
  fileprivate func retainListed(from start: Int) -> Bool {
    var (isSorted, latest): (Bool, Subscription.ID) = (true, 0)
    for dependent in listed.elements[start...] {
      let order: Subscription.ID = dependent.retain().borrow { $0.order }
      (isSorted, latest) = (isSorted && order >= latest, order)
    }
    return isSorted
  }
}
