/// Everything that was stored from the start of a write or batch until the handlers that it set off had finished.
///
/// The records are in the order stored, and none is merged with another. A set is never empty.
public struct ChangeSet: RandomAccessCollection {
  let page: Journal.Page

  /// Always zero.
  public var startIndex: Int { 0 }
  /// The number of records.
  public var endIndex: Int { page.entries.count }

  /// The record at `position`.
  public subscript(position: Int) -> ChangeRecord {
    ChangeRecord(page.entries[position])
  }

  /// Where an object is now, as in `["children", "3"]`: empty for the root, and nil for an object that has left.
  ///
  /// The steps are the names of properties and cases, indexes, and the descriptions of dictionary keys. A member of a set
  /// adds no step. For an object that can be reached in several ways, this is one of them.
  ///
  /// - Complexity: The length of the path. The first call after a collection on the way was reordered or assigned also
  ///   goes through that collection.
  public func path(to object: AnyObject) -> [String]? {
    page.journal.path(to: object)
  }
}

extension ChangeSet: CustomStringConvertible {
  /// The descriptions of the records, as a list.
  public var description: String { Array(self).description }
}
