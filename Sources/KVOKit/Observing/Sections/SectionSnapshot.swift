/// A list of sections as an observer has read it. It copies no rows, but notes where their histories stood.
struct SectionSnapshot {
  /// What stays the same until a section comes or goes.
  final class Layout {
    /// Keeping them keeps their identifiers from being used again.
    let sections: [AnyObject]
    /// There are several if the list was put together from several properties.
    fileprivate private(set) var histories: [SectionHistory] = []
    fileprivate private(set) var historyIndexes: [ObjectIdentifier: Int] = [:]
    fileprivate let occurrences: Occurrences

    init() {
      (sections, occurrences) = ([], Occurrences(of: []))
    }

    init<Section: AnyObject>(of sections: [Section], history: (Section) -> SectionHistory) {
      self.sections = sections
      occurrences = Occurrences(of: sections.lazy.map { ObjectIdentifier($0) })
      for history in sections.lazy.map(history) where history !== histories.last {
        guard historyIndexes[ObjectIdentifier(history)] == nil else { continue }
        historyIndexes[ObjectIdentifier(history)] = histories.count
        histories.append(history)
      }
    }
  }

  /// How the sections of two lists correspond. One that has changed places counts as removed and inserted.
  struct Match {
    /// For each section, its index in the old list.
    fileprivate let oldIndexes: [Int?]
    fileprivate let removed: [Int]
    let inserted: [Int]
  }

  private let layout: Layout
  private let moments: [SectionHistory.Moment]

  /// Makes the rows of all the sections inputs of whatever is being recorded.
  init(of layout: Layout) {
    (self.layout, moments) = (layout, layout.histories.map { $0.now() })
  }

  /// Whether no row has changed since.
  var isCurrent: Bool { zip(layout.histories, moments).allSatisfy { $0.now() === $1 } }

  /// - Parameter match: What `matchSections` gives for `old`.
  /// - Returns: Also the rows that have come or moved, in the order of their new indexes.
  func change(since old: SectionSnapshot, _ match: Match?) -> (SectionChange, arrivals: [PlacedRow]) {
    var change = SectionChange()
    if let match { (change.removedSections, change.insertedSections) = (match.removed, match.inserted) }
    let oldIndexes: [Int?]? = match?.oldIndexes
    var sections: [(old: Int, new: Int, rows: RowChanges)] = []
    for rows in rowChanges(since: old) {
      layout.occurrences.forEachIndex(of: rows.section) { index in
        if let oldIndex: Int = oldIndexes == nil ? index : oldIndexes?[index] {
          sections.append((oldIndex, index, rows))
        }
      }
    }
    // The sections that stay are in the same order in both lists.
    if sections.count > 1 { sections.sort { $0.new < $1.new } }

    var (leavers, arrivals): ([PlacedRow], [PlacedRow]) = ([], [])
    for (old, new, rows) in sections {
      let (removed, inserted): ([RowChanges.Row], [RowChanges.Row]) = rows.withoutUnmovedRows()
      for row in removed { leavers.append((RowIndex(section: old, row: row.index), row)) }
      for row in inserted { arrivals.append((RowIndex(section: new, row: row.index), row)) }
    }
    change.list(leavers, arrivals)
    return (change, arrivals)
  }

  /// Nil if no section has come or gone.
  func matchSections(with snapshot: SectionSnapshot) -> Match? {
    let old: Layout = snapshot.layout
    guard layout !== old else { return nil }
    var unmatched: Occurrences = old.occurrences
    var oldIndexes: [Int?] = layout.sections.map { unmatched.takeFirst(ObjectIdentifier($0)) }
    var stays = [Bool](repeating: false, count: old.sections.count)
    for index in oldIndexes.compactMap({ $0 }).longestAscendingSubsequence() { stays[index] = true }
    oldIndexes = oldIndexes.map { $0.flatMap { stays[$0] ? $0 : nil } }
    return Match(
      oldIndexes: oldIndexes, removed: stays.indices.filter { !stays[$0] },
      inserted: oldIndexes.indices.filter { oldIndexes[$0] == nil })
  }

  /// One for each section that has changed.
  private func rowChanges(since old: SectionSnapshot) -> [RowChanges] {
    var all: [RowChanges] = []
    for (index, end) in moments.enumerated() {
      let oldIndex: Int? =
        layout === old.layout ? index : old.layout.historyIndexes[ObjectIdentifier(layout.histories[index])]
      guard let start: SectionHistory.Moment = oldIndex.map({ old.moments[$0] }), start !== end else { continue }
      if start.next === end {
        all = all.isEmpty ? start.changes : all + start.changes
      } else {
        // The property has run more than once, as it does if it is read in the middle of a batch.
        let steps: [RowChanges] = sequence(first: start) { $0.next === end ? nil : $0.next }.flatMap(\.changes)
        all += Dictionary(grouping: steps, by: \.section).values.map(RowChanges.init(joining:))
      }
    }
    return all
  }
}

/// A row that has left or arrived, and its place in an observer's list of sections.
@usableFromInline
typealias PlacedRow = (index: RowIndex, row: RowChanges.Row)

extension SectionChange {
  /// Lists a row that has both left and arrived as a move.
  fileprivate mutating func list(_ leavers: [PlacedRow], _ arrivals: [PlacedRow]) {
    // The usual write needs no hashing.
    if leavers.count == 1, arrivals.count == 1, leavers[0].row.identity == arrivals[0].row.identity {
      return movedRows.append((leavers[0].index, arrivals[0].index))
    }
    var unmatched = Occurrences(of: leavers.lazy.map(\.row.identity))
    var hasMoved = [Bool](repeating: false, count: leavers.count)
    for (index, row) in arrivals {
      if let departure: Int = unmatched.takeFirst(row.identity) {
        hasMoved[departure] = true
        movedRows.append((leavers[departure].index, index))
      } else {
        insertedRows.append(index)
      }
    }
    removedRows = leavers.indices.filter { !hasMoved[$0] }.map { leavers[$0].index }
  }
}

extension RowChanges {
  fileprivate func withoutUnmovedRows() -> (removed: [Row], inserted: [Row]) {
    guard !removed.isEmpty, !inserted.isEmpty else { return (removed, inserted) }
    var unmatched = Occurrences(of: removed.lazy.map(\.identity))
    let departures: [Int?] = inserted.map { unmatched.takeFirst($0.identity) }
    let change = Rearrangement<Row>(from: removed.map(\.index), to: inserted.map(\.index)) {
      departures[$0]
    } element: {
      inserted[$0]
    }
    return (
      change.removed.map { index in removed[removed.indices.partitionPoint { removed[$0].index < index }] },
      change.arrivals
    )
  }
}

/// Where each object is in a list, in which it may be more than once.
private struct Occurrences {
  private var first: [ObjectIdentifier: Int]
  private var next: [Int?]

  init(of objects: some RandomAccessCollection<ObjectIdentifier>) {
    (first, next) = (Dictionary(minimumCapacity: objects.count), Array(repeating: nil, count: objects.count))
    for (index, object) in zip(next.indices.reversed(), objects.reversed()) {
      next[index] = first.updateValue(index, forKey: object)
    }
  }

  func forEachIndex(of object: ObjectIdentifier, _ body: (Int) -> Void) {
    var occurrence: Int? = first[object]
    while let index: Int = occurrence {
      body(index)
      occurrence = next[index]
    }
  }

  mutating func takeFirst(_ object: ObjectIdentifier) -> Int? {
    guard let index: Int = first[object] else { return nil }
    first[object] = next[index]
    return index
  }
}
