/// The place of a row in a list of sections.
public struct RowIndex: Hashable, Comparable, Sendable {
  /// The index of the section.
  public var section: Int
  /// The index among that section's elements.
  public var row: Int

  /// Takes the two indexes.
  public init(section: Int, row: Int) {
    (self.section, self.row) = (section, row)
  }

  /// Orders rows as they are shown.
  public static func < (lhs: RowIndex, rhs: RowIndex) -> Bool {
    (lhs.section, lhs.row) < (rhs.section, rhs.row)
  }
}

/// What a write or a batch has done to a list of sections, in the form that a table view's batch update takes.
///
/// Removals and the starts of moves are indexes into the old state. Insertions and the ends of moves are indexes into the
/// new one. The rows of a section that comes or goes are not listed, so a move into or out of such a section is only a
/// removal or an insertion. ``SectionArrivals`` has the elements that go at the new indexes.
public struct SectionChange: Equatable, Sendable {
  /// The old indexes of the sections that have gone, in ascending order.
  public internal(set) var removedSections: [Int] = []
  /// The new indexes of the sections that have come, in ascending order.
  public internal(set) var insertedSections: [Int] = []
  /// The old indexes of the rows that have gone, in ascending order.
  public internal(set) var removedRows: [RowIndex] = []
  /// The new indexes of the rows that have come, in ascending order.
  public internal(set) var insertedRows: [RowIndex] = []
  /// The rows that have moved, within a section or to another, in the order of their new indexes.
  public internal(set) var movedRows: [(from: RowIndex, to: RowIndex)] = []

  var isEmpty: Bool {
    movedRows.isEmpty && removedRows.isEmpty && insertedRows.isEmpty && removedSections.isEmpty
      && insertedSections.isEmpty
  }

  /// Whether two changes list the same indexes.
  public static func == (lhs: SectionChange, rhs: SectionChange) -> Bool {
    lhs.removedSections == rhs.removedSections && lhs.insertedSections == rhs.insertedSections
      && lhs.removedRows == rhs.removedRows && lhs.insertedRows == rhs.insertedRows
      && lhs.movedRows.elementsEqual(rhs.movedRows, by: ==)
  }
}
