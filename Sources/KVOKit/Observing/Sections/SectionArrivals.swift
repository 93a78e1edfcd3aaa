/// What a ``SectionChange`` puts into a table, as it was when that change was worked out.
///
/// The live sections may be ahead of the change by the time that a handler runs, because another thread or another handler
/// has written. So a table takes its new rows from here.
public struct SectionArrivals<Key: Comparable, Element> {
  /// The sections that have come, in ascending order. Each has its new index, and the rows that it starts with.
  public let sections: [(index: Int, section: LiveSection<Key, Element>, elements: [Element])]
  @usableFromInline let placedRows: [PlacedRow]

  @inlinable
  init(_ contents: [SectionContents], _ rows: [PlacedRow]) {
    sections = contents.map {
      ($0.index, unsafeDowncast($0.section, to: LiveSection<Key, Element>.self), $0.elements as! [Element])
    }
    placedRows = rows
  }

  /// The rows that have come or moved, in the order of their new indexes.
  @inlinable
  public var rows: [(index: RowIndex, element: Element)] {
    placedRows.map { ($0.index, unsafeDowncast($0.row.member, to: Member<Element, Key>.self).element) }
  }
}

/// A `LiveSection` that has come, and the array of its elements, for code that does not know their types.
@usableFromInline
typealias SectionContents = (index: Int, section: AnyObject, elements: Any)
