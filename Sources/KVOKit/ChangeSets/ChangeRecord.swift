/// One store to one property, in a ``ChangeSet``.
public struct ChangeRecord {
  private let entry: JournalEntry

  init(_ entry: JournalEntry) {
    self.entry = entry
  }

  /// The object whose property was written.
  public var object: AnyObject { entry.owner }
  /// The name of the property.
  public var key: String { entry.key }
  /// A setting with the old and the new value, or an edit with the elements that it removed and inserted.
  public var change: KeyValueChange<Any> { entry.change }
  /// The origin of the innermost batch that has one. See ``withBatchedChanges(origin:_:)``.
  public var origin: (any Sendable)? { entry.origin }

  /// The change with its real type, or nil if the record is of another property.
  ///
  /// ```swift
  /// if let change = record[\Node.title] { print(change.newValue as Any) }
  /// ```
  public subscript<Root, Value>(keyPath: KeyPath<Root, Value>) -> KeyValueChange<Value>? {
    entry.change(of: keyPath)
  }
}

extension ChangeRecord: CustomStringConvertible {
  /// The record on one line, for logging. Its form may change.
  public var description: String {
    let indexes: String = change.ranges.map { " at \(Array($0.joined()))" } ?? ""
    let values: [String] = [change.oldValue, change.newValue].compactMap { $0.map { "\($0)" } }
    return "\(type(of: object)).\(key): \(change.kind)\(indexes) \(values.joined(separator: " → "))"
  }
}
