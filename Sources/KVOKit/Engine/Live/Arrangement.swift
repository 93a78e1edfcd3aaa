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
  func store<Key>(_ change: SortedMembers<Element, Key>.Change, on scheduler: Scheduler) -> Comparison {
    guard value == nil || !change.removed.isEmpty || !change.inserted.isEmpty else { return .same }
    var array: [Element] = value.take() ?? []
    let arrivals: [Element] = change.arrivals.map { $0.element }
    if hasFeeds { tellFeeds(Self.edit(of: array, by: change, bringing: arrivals).erased, on: scheduler) }
    array.rearrange(removingAt: change.removed, inserting: arrivals, at: change.inserted)
    value = array
    return .different
  }

  @inlinable
  static func edit<Key>(
    of array: [Element], by change: SortedMembers<Element, Key>.Change, bringing arrivals: [Element]
  )
    -> Edit<[Element]>
  {
    let (removed, inserted) = ([Range<Int>](covering: change.removed), [Range<Int>](covering: change.inserted))
    if removed.isEmpty { return Edit(.insertion, old: nil, new: arrivals, ranges: inserted) }
    // That is what an assignment of values comes to, and only an observer knows which of them count as the same.
    if change.removed.count == array.count, !inserted.isEmpty, change.moves.isEmpty {
      return Edit(old: array, new: arrivals)
    }
    let leavers: [Element] = change.removed.map { array[$0] }
    if inserted.isEmpty { return Edit(.removal, old: leavers, new: nil, ranges: removed) }
    let isInPlace: Bool = removed == inserted && change.moves.isEmpty
    return Edit(
      .replacement, old: leavers, new: arrivals, ranges: removed,
      splice: isInPlace ? nil : Splice(insertingAt: inserted, moves: change.moves))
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
    let touched: [Member<Source.Element, Key>] = list.refresh(in: owner, besides: directionPart, on: scheduler)
    var isAscending: Bool = sorted.isAscending
    if !directionPart.state.isClean { directionPart.refresh(on: scheduler) { isAscending = readDirection(owner) } }
    list.parts.finishRun(recording, of: owner)
    return node.store(sorted.place(touched, ascending: isAscending), on: scheduler)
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
