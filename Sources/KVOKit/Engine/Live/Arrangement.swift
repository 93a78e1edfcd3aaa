/// The node of a live collection whose value is an array.
@usableFromInline
final class ArrangedValue<Element>: CachedValue<[Element]>, @unchecked Sendable {
  @usableFromInline
  override init(
    at slot: UnsafeMutableRawPointer, in owner: AnyObject, _ descriptor: PropertyDescriptor, declaredAt site: CallSite,
    evaluate: @escaping Evaluate
  ) {
    super.init(at: slot, in: owner, descriptor, declaredAt: site, evaluate: evaluate)
    traits = .editable
  }

  @inlinable @inline(__always)
  static func formula<Owner: AnyObject>(_ run: @escaping (ArrangedValue, Owner, Recording) -> Void) -> Evaluate {
    { run(unsafeDowncast($0, to: ArrangedValue.self), unsafeDowncast($1, to: Owner.self), $2) }
  }

  /// An observer whose path has just left this object still needs its old value.
  deinit {
    if hasFeeds, let value { tellFeeds(BoxedEdit(Edit(old: value, new: nil)), since: version) }
  }

  override func snapshot(on scheduler: Scheduler) -> Snapshot? {
    func read() -> Snapshot? { value.map { ($0, version) } }
    guard let object: AnyObject = owner.object else { return read() }
    return Refresh.value(of: self, in: object, on: scheduler) { _ in read() }
  }

  /// Changes the array in place, so that nothing is copied unless someone still holds the former value.
  @inlinable
  func store(_ change: Rearrangement<Element>, on scheduler: Scheduler) {
    guard value == nil || !change.isEmpty else { return }
    var array: [Element] = value.take() ?? []
    let former: Version = version
    takeNewVersion()
    if hasFeeds { tellFeeds(BoxedEdit(change.edit(of: array)), since: former) }
    if mayHoldObjects, change.removed.count > change.moves.count {
      scheduler.releaseLater(value: change.removed.map { array[$0] })
    }
    array.rearrange(removingAt: change.removed, inserting: change.arrivals, at: change.inserted)
    value = array
  }
}

/// What one `@Arranged` property keeps from run to run.
@usableFromInline
final class Arrangement<Owner: AnyObject, Source: Collection, Key: Comparable> {
  @usableFromInline let list: MemberList<Owner, Source, Key>
  /// Also says whether the keys are others than before, so that each element needs a new one.
  @usableFromInline typealias ReadOrder = (Owner) -> (isAscending: Bool, hasNewKeys: Bool)

  @usableFromInline let readOrder: ReadOrder
  @usableFromInline let orderPart: FormulaPart
  @usableFromInline @exclusivity(unchecked) var sorted: SortedMembers<Source.Element, Key> = SortedMembers()

  @inlinable
  init(of list: MemberList<Owner, Source, Key>, readOrder: @escaping ReadOrder) {
    (self.list, self.readOrder) = (list, readOrder)
    orderPart = FormulaPart(in: list.parts)
  }

  deinit { orderPart.retire() }

  @inlinable
  func run(for node: ArrangedValue<Source.Element>, in owner: Owner, _ recording: Recording) {
    let scheduler: Scheduler = .current
    var (isAscending, hasNewKeys): (Bool, Bool) = (sorted.isAscending, false)
    list.refresh(in: owner, besides: orderPart, on: scheduler) {
      if !orderPart.state.isClean { orderPart.refresh(on: scheduler) { (isAscending, hasNewKeys) = readOrder(owner) } }
      return hasNewKeys
    } didRefresh: {
      sorted.note($0)
    }
    list.parts.finishRun(recording, of: owner)
    let change = sorted.settle(ascending: isAscending, stale: sorted.comparisons?.takeStale() ?? [])
    sorted.comparisons?.finishRun(recording, of: owner)
    node.store(change, on: scheduler)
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
