/// Reactions that were found under the graph lock, and are to be called outside it, in the order of their registration.
///
/// They lie at the top of the thread's `listed` buffer, so a list must be used up before an earlier one is continued.
///
/// A list does not retain its members, which would take two locked instructions each. A reaction is alive for as long as it
/// has an edge, so it is retained only if it loses one while it is listed.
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
    if end - start > 1 { sort(in: context) }
  }

  /// Lists the members of an earlier list again, after they have had to wait.
  init(_ reactions: [Dependent], in context: GraphContext) {
    guard let first: Dependent = reactions.first else {
      self = .empty
      return
    }
    self.init(around: first, in: context) {
      for reaction in reactions {
        context.list(reaction)
        // It may have lost its edges meanwhile.
        reaction.outliveLists()
      }
    }
  }

  private func sort(in context: GraphContext) {
    var members: Slice<UnsafeMutableBufferPointer<Unmanaged<Dependent>>> = context.listed.elements[start..<end]
    func precedes(_ one: Unmanaged<Dependent>, _ other: Unmanaged<Dependent>) -> Bool {
      one.borrow { $0.order } < other.borrow { $0.order }
    }
    if (start + 1..<end).contains(where: { precedes(members[$0], members[$0 - 1]) }) { members.sort(by: precedes) }
  }

  /// Calls `body` once for each reaction that was registered before `limit`, and takes them off the list.
  @inline(__always)
  mutating func consume(before limit: Subscription.ID = .max, in context: GraphContext, _ body: (Dependent) -> Void) {
    guard !isEmpty else { return }
    assert(context.listed.count == end, "A later list has not been used up")
    while next < end, context.listed[next].borrow({ $0.order }) < limit {
      let dependent: Unmanaged<Dependent> = context.listed[next]
      next += 1
      // Several routes may lead to one dependent.
      if next == end || context.listed[next].toOpaque() != dependent.toOpaque() { dependent.borrow(body) }
    }
    if isEmpty { context.unlist(from: start) }
  }
}

extension GraphContext {
  /// The caller must hold the graph lock.
  @inline(__always)
  func list(_ reaction: Dependent) {
    reaction.listings &+= 1
    listed.append(.passUnretained(reaction))
  }

  /// The members of a list were all reached from one node, so they have the same lock.
  fileprivate func unlist(from start: Int) {
    let mark: Int = garbageMark
    let lock: BriefLock.Handle = listed[start].borrow { GraphLock.acquire(for: $0) }
    for member in listed.elements[start...] {
      member.borrow { reaction in
        reaction.listings &-= 1
        guard _slowPath(reaction.isRetainedForLists), reaction.listings == 0 else { return }
        reaction.isRetainedForLists = false
        releaseLater(member.assuming(AnyObject.self))
      }
    }
    lock.unlock()
    listed.removeAll(from: start)
    releaseGarbage(since: mark)
  }
}

extension Dependent {
  /// Keeps a listed reaction alive until it is on no list. The caller must hold the graph lock.
  @inline(__always)
  final func outliveLists() {
    if listings > 0, !exchange(&isRetainedForLists, with: true) { _ = Unmanaged.passRetained(self) }
  }
}
