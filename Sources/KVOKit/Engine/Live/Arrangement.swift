/// The node of an `@Arranged` property.
@usableFromInline
final class ArrangedValue<Element>: CachedValue<[Element]>, EditedValue, @unchecked Sendable {
  /// An observer whose path has just left this object still needs its old value.
  deinit {
    if hasFeeds, let value { tellFeeds(Edit(old: value, new: nil), on: .current) }
  }

  func snapshot(on scheduler: Scheduler) -> (value: Any, version: Version)? {
    func read() -> (value: Any, version: Version)? { value.map { ($0, version) } }
    guard let object: AnyObject = owner.object else { return read() }
    return Refresh.value(of: self, in: object, on: scheduler) { _ in read() }
  }

  /// Changes the array in place, so that nothing is copied unless someone still holds the former value.
  @inlinable
  func store(_ change: Rearrangement<Element>, on scheduler: Scheduler) -> Comparison {
    guard value == nil || !change.isEmpty else { return .same }
    var array: [Element] = value.take() ?? []
    if hasFeeds { tellFeeds(change.edit(of: array).erased, on: scheduler) }
    array.rearrange(removingAt: change.removed, inserting: change.arrivals, at: change.inserted)
    value = array
    return .different
  }
}

/// What one `@Arranged` property keeps from run to run.
@usableFromInline
final class Arrangement<Owner: AnyObject, Source: Collection, Key: Comparable> {
  @usableFromInline let list: MemberList<Owner, Source, Key>
  @usableFromInline let readDirection: (Owner) -> Bool
  @usableFromInline let directionPart: Part
  @usableFromInline @exclusivity(unchecked) var sorted: SortedMembers<Source.Element, Key> = SortedMembers()

  @inlinable
  init(of list: MemberList<Owner, Source, Key>, ascending: @escaping (Owner) -> Bool) {
    self.list = list
    readDirection = ascending
    directionPart = Part(in: list.parts)
  }

  deinit { directionPart.retire() }

  @inlinable
  func run(for node: ArrangedValue<Source.Element>, in owner: Owner, _ recording: Recording) -> CachedNode.Comparison {
    let scheduler: Scheduler = .current
    list.refresh(in: owner, besides: directionPart, on: scheduler) { sorted.note($0) }
    var isAscending: Bool = sorted.isAscending
    if !directionPart.state.isClean { directionPart.refresh(on: scheduler) { isAscending = readDirection(owner) } }
    list.parts.finishRun(recording, of: owner)
    let change = sorted.settle(ascending: isAscending, stale: sorted.comparisons?.takeStale() ?? [])
    sorted.comparisons?.finishRun(recording, of: owner)
    return node.store(change, on: scheduler)
  }
}

/// The sort key of an arrangement that only filters. All are equal, which leaves the order of the source.
@usableFromInline
struct NoSortKey: Comparable {
  @inlinable
  init() {}

  @inlinable
  static func < (lhs: NoSortKey, rhs: NoSortKey) -> Bool { false }

  @inlinable
  static func == (lhs: NoSortKey, rhs: NoSortKey) -> Bool { true }
}
