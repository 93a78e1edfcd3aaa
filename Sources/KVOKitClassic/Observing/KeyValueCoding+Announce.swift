import Foundation

extension KeyValueCoding {
  /// Opens a change of a key, which ``didChangeValue(forKey:fileID:line:)`` must close.
  public func willChangeValue(forKey key: String, fileID: String = #fileID, line: Int = #line) throws {
    try property(forKey: key).announce(Bracket(isOpening: true, fileID: fileID, line: line), of: self)
  }

  /// Closes a change of a key, and notifies its observers if no other change of it is open.
  public func didChangeValue(forKey key: String, fileID: String = #fileID, line: Int = #line) throws {
    try property(forKey: key).announce(Bracket(isOpening: false, fileID: fileID, line: line), of: self)
  }

  /// Opens an edit of an array. For an insertion, `indexes` are positions in the resulting array.
  public func willChange(
    _ kind: ChangeKind, valuesAt indexes: RangeSet<Int>, forKey key: String, fileID: String = #fileID, line: Int = #line
  ) throws {
    try announce(Bracket(isOpening: true, fileID: fileID, line: line), kind, at: indexes, key)
  }

  /// Closes an edit of an array, given the arguments that opened it.
  public func didChange(
    _ kind: ChangeKind, valuesAt indexes: RangeSet<Int>, forKey key: String, fileID: String = #fileID, line: Int = #line
  ) throws {
    try announce(Bracket(isOpening: false, fileID: fileID, line: line), kind, at: indexes, key)
  }

  /// Opens an edit of an array, with Foundation's type for the indexes.
  public func willChange(
    _ kind: ChangeKind, valuesAt indexes: IndexSet, forKey key: String, fileID: String = #fileID, line: Int = #line
  ) throws {
    try willChange(kind, valuesAt: RangeSet(indexes.rangeView), forKey: key, fileID: fileID, line: line)
  }

  /// Closes an edit of an array, with Foundation's type for the indexes.
  public func didChange(
    _ kind: ChangeKind, valuesAt indexes: IndexSet, forKey key: String, fileID: String = #fileID, line: Int = #line
  ) throws {
    try didChange(kind, valuesAt: RangeSet(indexes.rangeView), forKey: key, fileID: fileID, line: line)
  }

  /// Opens an edit of a set.
  public func willChangeValue(
    forKey key: String, withSetMutation mutation: SetMutation, using members: Set<some Hashable>,
    fileID: String = #fileID, line: Int = #line
  ) throws {
    try announce(Bracket(isOpening: true, fileID: fileID, line: line), mutation, using: members, key)
  }

  /// Closes an edit of a set, given the arguments that opened it.
  public func didChangeValue(
    forKey key: String, withSetMutation mutation: SetMutation, using members: Set<some Hashable>,
    fileID: String = #fileID, line: Int = #line
  ) throws {
    try announce(Bracket(isOpening: false, fileID: fileID, line: line), mutation, using: members, key)
  }

  private func announce(_ bracket: Bracket, _ kind: ChangeKind, at indexes: RangeSet<Int>, _ key: String) throws {
    let property: any NamedProperty = try property(forKey: key)
    try blaming(key, of: self) { () throws(Refusal) in try property.announce(bracket, kind, at: indexes, of: self) }
  }

  private func announce(_ bracket: Bracket, _ mutation: SetMutation, using members: Any, _ key: String) throws {
    let property: any NamedProperty = try property(forKey: key)
    try blaming(key, of: self) { () throws(Refusal) in
      try property.announce(bracket, mutation, using: members, of: self)
    }
  }
}
