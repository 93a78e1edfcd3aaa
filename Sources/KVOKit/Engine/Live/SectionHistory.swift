/// What the sections of one `@Sectioned` property share: the way back to that property, and the changes of their rows.
@usableFromInline
final class SectionHistory {
  /// A moment between two runs. It leads only forwards, so a change is freed once every observer has passed it.
  final class Moment {
    fileprivate(set) var changes: [RowChanges] = []
    fileprivate(set) var next: Moment?

    /// Unlinks the chain in a loop, where releasing it would take stack for each link.
    deinit {
      var later: Moment? = next.take()
      while isKnownUniquelyReferenced(&later) { later = later?.next.take() }
    }
  }

  /// Brings the property up to date, and counts as a read of it. It does nothing once the owner has died.
  @usableFromInline let readSections: () -> Void
  /// The owner's `trackRead`, if another module sees its reads.
  @usableFromInline let trackRead: ((Node) -> Bool)?
  /// It guards `present`.
  private let byproduct: Byproduct
  @exclusivity(unchecked) private var present: Moment = Moment()

  @usableFromInline
  init(of sections: CachedNode, in owner: AnyObject, trackRead: ((Node) -> Bool)?, readSections: @escaping () -> Void) {
    (self.readSections, self.trackRead) = (readSections, trackRead)
    byproduct = Byproduct(of: sections, in: owner)
  }

  /// Whoever calls this depends on the rows of every section.
  func now() -> Moment {
    readSections()
    var moment: Moment?
    byproduct.read { moment = present }
    return moment.unsafelyUnwrapped
  }

  @usableFromInline
  func append(_ changes: [RowChanges]) {
    let (past, next): (Moment, Moment) = (present, Moment())
    byproduct.change { (past.changes, past.next, present) = (changes, next, next) }
    extendLifetime(past)
  }
}

/// The rows that were taken out of one section and put into it. Both lists ascend, and a row that has moved is in both.
@usableFromInline
struct RowChanges {
  @usableFromInline
  struct Row {
    @usableFromInline var index: Int
    /// That of the element if it is an object, and otherwise that of its member.
    @usableFromInline let identity: ObjectIdentifier
    /// Keeps the identity from being used again.
    @usableFromInline let member: FormulaPart

    @inlinable @inline(__always)
    init<Element, Output>(_ member: Member<Element, Output>, at index: Int) {
      (self.index, self.member) = (index, member)
      identity = Departures<Element, Output>.identity(of: member.element) ?? ObjectIdentifier(member)
    }

    func moved(to index: Int) -> Row {
      var row: Row = self
      row.index = index
      return row
    }
  }

  let section: ObjectIdentifier
  let formerCount: Int
  let removed: [Row]
  let inserted: [Row]

  @usableFromInline
  init(of section: ObjectIdentifier, formerCount: Int, removed: [Row], inserted: [Row]) {
    (self.section, self.formerCount, self.removed, self.inserted) = (section, formerCount, removed, inserted)
  }

  /// The one change that does what these do in turn, to the same section.
  init(joining steps: [RowChanges]) {
    // A row that was there at the start is its index then. Any other is the complement of its offset in `arrivals`.
    var rows = Array(0..<steps[0].formerCount)
    var (removed, arrivals): ([Row], [Row]) = ([], [])
    for step in steps {
      removed += step.removed.filter { rows[$0.index] >= 0 }.map { $0.moved(to: rows[$0.index]) }
      let incoming: [Int] = step.inserted.indices.map { ~(arrivals.count + $0) }
      arrivals += step.inserted
      rows.rearrange(removingAt: step.removed.map(\.index), inserting: incoming, at: step.inserted.map(\.index))
    }
    self.init(
      of: steps[0].section, formerCount: steps[0].formerCount, removed: removed.sorted { $0.index < $1.index },
      inserted: rows.indices.filter { rows[$0] < 0 }.map { arrivals[~rows[$0]].moved(to: $0) })
  }
}
