/// Reactions that were found under the graph lock, and are to be called outside it, in the order of their registration.
///
/// They lie at the top of the thread's `listed` buffer, so a list must be used up before an earlier one is continued.
///
/// A list does not retain its members, which would take two locked instructions each. A reaction is alive for as long as it
/// has an edge, through its subscription or its pins, so it is retained only if it loses one while it is listed.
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
    var latest: Subscription.ID = 0
    let isSorted: Bool = members.allSatisfy { exchange(&latest, with: $0.borrow { $0.order }) <= latest }
    if !isSorted { members.sort(by: precedes) }
  }

  /// Calls `body` once for each reaction, and takes them off the list.
  @inline(__always)
  mutating func consume(in context: GraphContext, _ body: (Dependent) -> Void) {
    guard !isEmpty else { return }
    while let reaction: Unmanaged<Dependent> = takeNext(before: .max, in: context) { reaction.borrow(body) }
    context.unlist(from: start, releasing: acquireLock(in: context))
  }

  /// The same for those that were registered before `limit`. `body` is given the graph lock, and must return it.
  @inline(__always)
  mutating func consumeUnderLock(
    before limit: Subscription.ID, in context: GraphContext, _ body: (Dependent, BriefLock.Handle) -> BriefLock.Handle
  ) {
    guard !isEmpty, context.listed[next].borrow({ $0.order }) < limit else { return }
    var lock: BriefLock.Handle = acquireLock(in: context)
    while let reaction: Unmanaged<Dependent> = takeNext(before: limit, in: context) {
      lock = reaction.borrow { body($0, lock) }
    }
    if isEmpty { context.unlist(from: start, releasing: lock) } else { lock.unlock() }
  }

  @inline(__always)
  private mutating func takeNext(before limit: Subscription.ID, in context: GraphContext) -> Unmanaged<Dependent>? {
    assert(context.listed.count == end, "A later list has not been used up")
    guard !isEmpty, context.listed[next].borrow({ $0.order }) < limit else { return nil }
    let reaction: Unmanaged<Dependent> = context.listed[next]
    // Several routes may lead to one reaction.
    repeat { next &+= 1 } while !isEmpty && context.listed[next].toOpaque() == reaction.toOpaque()
    return reaction
  }

  /// The members were all reached from one node, so they have the same lock.
  @inline(__always)
  private func acquireLock(in context: GraphContext) -> BriefLock.Handle {
    context.listed[start].borrow { GraphLock.acquire(for: $0) }
  }
}

extension GraphContext {
  /// The caller must hold the graph lock.
  @inline(__always)
  func list(_ reaction: Dependent) {
    reaction.listings &+= 1
    listed.append(.passUnretained(reaction))
  }

  fileprivate func unlist(from start: Int, releasing lock: BriefLock.Handle) {
    let mark: Int = garbageMark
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
