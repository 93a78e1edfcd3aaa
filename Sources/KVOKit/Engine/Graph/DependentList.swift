/// Reactions that were found under the graph lock, and are to be called outside it, in the order of their registration.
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

  /// Lists the reactions that `find` passes to `context.list(_:)`. It runs under the graph lock of `node`.
  @inline(__always)
  init(around node: Node, in context: GraphContext, find: () -> Void) {
    start = context.listed.count
    node.withGraphLock(find)
    (next, end) = (start, context.listed.count)
    guard end - start > 1 else { return }
    var members: Slice = context.listed.elements[start..<end]
    members.sort { one, other in one.borrow { $0.order } < other.borrow { $0.order } }
  }

  /// Lists the members of an earlier list again, after they have had to wait.
  @usableFromInline
  init(_ reactions: [Dependent], on scheduler: Scheduler) {
    self = scheduler.withGraph { context in
      let start: Int = context.listed.count
      for reaction in reactions { context.list(reaction) }
      return DependentList(start: start, next: start, end: context.listed.count)
    }
  }

  /// Calls `body` once for each reaction that was registered before `limit`, and takes those off the list.
  @inline(__always)
  mutating func consume(before limit: Subscription.ID = .max, in context: GraphContext, _ body: (Dependent) -> Void) {
    while !isEmpty, context.listed[next].borrow({ $0.order }) < limit {
      assert(context.listed.count == end, "A later list has not been used up")
      let reaction: Unmanaged<Dependent> = context.listed[next]
      next &+= 1
      // Several routes may lead to one reaction.
      if isEmpty || context.listed[next].toOpaque() != reaction.toOpaque() { reaction.borrow(body) }
      if isEmpty { context.listed.removeAll(from: start) }
      reaction.release()
    }
  }

  @usableFromInline
  func takeAll(on scheduler: Scheduler) -> [Dependent] {
    var (rest, taken): (DependentList, [Dependent]) = (self, [])
    scheduler.withGraph { rest.consume(in: $0) { taken.append($0) } }
    return taken
  }
}

extension GraphContext {
  /// A reaction is alive for as long as it has an edge, through its subscription or its pins, so it is safe to retain.
  @inline(__always)
  func list(_ reaction: Dependent) {
    listed.append(.passRetained(reaction))
  }
}
