/// What one `@Sectioned` property keeps from run to run.
///
/// The property's own value is the list of sections, which is sorted as an arrangement is, and changes only when one comes
/// or goes. Their rows are byproducts of the same run.
@usableFromInline
final class Grouping<Owner: AnyObject, Source: Collection, Key: Comparable, Section: AnyObject> {
  @usableFromInline typealias Element = Source.Element
  @usableFromInline typealias Item = Member<Element, Key>
  /// A section as a member of the sorted list. It is never run, and its output is its key.
  @usableFromInline typealias Entry = Member<Group, Key>
  @usableFromInline typealias MakeSection = (Key, SectionRows<Element>) -> Section

  @usableFromInline
  final class Group {
    @usableFromInline let section: Section
    @usableFromInline let rows: SectionRows<Element>
    @usableFromInline @exclusivity(unchecked) var members: RankedMembers<Element, Key> = RankedMembers()
    @usableFromInline @exclusivity(unchecked) var count: Int = 0

    @inlinable
    init(_ section: Section, _ rows: SectionRows<Element>) {
      (self.section, self.rows) = (section, rows)
    }
  }

  @usableFromInline let list: MemberList<Owner, Source, Key>
  @usableFromInline let history: SectionHistory
  @usableFromInline let makeSection: MakeSection
  @usableFromInline @exclusivity(unchecked) var sorted: SortedMembers<Group, Key> = SortedMembers()
  /// Each member's section and its rank there, at its `position`.
  @usableFromInline @exclusivity(unchecked) var places: NumberedPool<(entry: Entry, rank: Int)> = NumberedPool()
  /// Those of each member's key with its section's. They have the numbers of the places.
  @usableFromInline let equalities: TrackedComparisons? = .ifNeeded(for: Key.self)
  /// The sections whose members the present run has changed.
  @usableFromInline @exclusivity(unchecked) var touched: [Entry] = []
  /// The sections that have lost their last member. They outlast a sweep, which may have left out members that are new.
  @usableFromInline @exclusivity(unchecked) var emptied: [Entry] = []
  /// Orders the sections whose keys are unequal, though neither is less.
  @usableFromInline @exclusivity(unchecked) var sectionsMade: Int = 0

  @inlinable
  init(of list: MemberList<Owner, Source, Key>, _ history: SectionHistory, makeSection: @escaping MakeSection) {
    (self.list, self.history, self.makeSection) = (list, history, makeSection)
  }

  @inlinable
  func run(for node: ArrangedValue<Section>, in owner: Owner, _ recording: Recording) {
    let scheduler: Scheduler = .current
    var members: [Item] = []
    list.refresh(in: owner, on: scheduler) { members.append($0) }
    list.parts.finishRun(recording, of: owner)

    func settleSections(stale: [TrackedComparisons.Numbers]) {
      node.store(sorted.settle(ascending: true, stale: stale).map { $0.section }, on: scheduler)
    }
    let stale: [TrackedComparisons.Numbers] = sorted.comparisons?.takeStale() ?? []
    // A key that is an object has changed, which may reorder sections, join two or split one.
    let haveKeysChanged: Bool = equalities?.takeStale().isEmpty == false || !stale.isEmpty || sorted.needsSorting
    if haveKeysChanged {
      settleSections(stale: stale)
      members = members.filter(\.isRetired) + list.ordered + list.keyed.values
    }
    members.removeAll { placeInExistingSection($0, searching: haveKeysChanged) }
    if !members.isEmpty { placeInNewSections(members, of: node, in: owner) }
    settleRows(on: scheduler)
    settleSections(stale: [])
    sorted.comparisons?.finishRun(recording, of: owner)
    equalities?.finishRun(recording, of: owner)
  }

  // MARK: - Placing members

  /// Keys that do not equal themselves, as NaN does not, share a section.
  @inlinable
  func belongs(_ key: Key, in entry: Entry) -> Bool {
    guard let sectionKey: Key = entry.output else { return false }
    guard key == sectionKey else { return key != key && sectionKey != sectionKey }
    // Asking an object's `<` would give each of its members a comparison to track.
    return sorted.keyKind == .object || key.ties(with: sectionKey)
  }

  /// Returns false if the member needs a section that there is not.
  ///
  /// - Parameter searching: Whether another section may have the same key as its own by now.
  @inlinable
  func placeInExistingSection(_ member: Item, searching: Bool) -> Bool {
    let former: (entry: Entry, rank: Int)? = member.position.map { places[$0] }
    let entry: Entry? = member.output.flatMap { key in
      if !searching, let former, belongs(key, in: former.entry) { return former.entry }
      return sorted.firstMember(tiedWith: key) { belongs(key, in: $0) }
    }
    if let former, former.entry === entry, former.rank == member.rank {
      trackEquality(of: member, with: former.entry)
      return true
    }
    if let former, let position: Int = member.position.take() {
      _ = places.remove(position)
      equalities?.forget(position)
      touch(former.entry).members.remove(member, rankedAt: former.rank)
    }
    guard let entry else { return member.output == nil }
    place(member, in: entry, formerRank: former?.entry === entry ? former?.rank : nil)
    return true
  }

  @inlinable
  func placeInNewSections(_ members: [Item], of node: CachedNode, in owner: Owner) {
    var keyed: [(key: Key, member: Item)] = members.map { ($0.output.unsafelyUnwrapped, $0) }
    keyed.sort { sorted.precedes($0.key, 0, $1.key, 0) }
    // The new sections whose keys are not less than the present one.
    var ties: [Entry] = []
    for (key, member) in keyed {
      if let entry: Entry = ties.first(where: { belongs(key, in: $0) }) {
        place(member, in: entry, formerRank: nil)
        continue
      }
      if let last: Key = ties.last?.output, sorted.precedes(last, 0, key, 0) { ties.removeAll() }
      let rows = SectionRows<Element>(in: history, of: node, in: owner)
      let entry = Entry(Group(makeSection(key, rows), rows), in: list.parts)
      sectionsMade += 1
      (entry.output, entry.rank) = (key, sectionsMade)
      sorted.note(entry)
      ties.append(entry)
      place(member, in: entry, formerRank: nil)
    }
  }

  @inlinable
  func place(_ member: Item, in entry: Entry, formerRank: Int?) {
    member.position = places.add((entry, member.rank))
    touch(entry).members.insert(member, formerRank: formerRank)
    trackEquality(of: member, with: entry)
  }

  @inlinable
  func trackEquality(of member: Item, with entry: Entry) {
    guard let equalities, let position: Int = member.position, let key: Key = member.output else { return }
    equalities.track(position) { _ = belongs(key, in: entry) }
  }

  @inlinable
  func touch(_ entry: Entry) -> Group {
    if entry.element.members.isSettled { touched.append(entry) }
    return entry.element
  }

  // MARK: - Ending a run

  @inlinable
  func settleRows(on scheduler: Scheduler) {
    var changes: [RowChanges] = []
    changes.reserveCapacity(touched.count)
    for entry in exchange(&touched, with: []) {
      let group: Group = entry.element
      let turnover: RankedMembers<Element, Key>.Turnover = group.members.settle()
      let change = Rearrangement<Element>(
        from: turnover.origins, to: turnover.destinations, departure: turnover.departure
      ) {
        turnover.arrivals[$0].member.element
      }
      guard !change.isEmpty else { continue }
      group.rows.apply(change, on: scheduler)
      changes.append(
        RowChanges(
          of: ObjectIdentifier(group.section), formerCount: group.count,
          removed: turnover.origins.indices.map {
            RowChanges.Row(turnover.leavers[$0].member, at: turnover.origins[$0])
          },
          inserted: turnover.destinations.indices.map {
            RowChanges.Row(turnover.arrivals[$0].member, at: turnover.destinations[$0])
          }))
      group.count += change.inserted.count - change.removed.count
      if group.count == 0 { emptied.append(entry) }
    }
    if !changes.isEmpty { history.append(changes) }
    guard !emptied.isEmpty, !scheduler.isSweeping else { return }
    for entry in exchange(&emptied, with: []) where entry.element.count == 0 && entry.output != nil {
      entry.output = nil
      sorted.note(entry)
      scheduler.releaseLater(object: entry)
    }
  }
}
