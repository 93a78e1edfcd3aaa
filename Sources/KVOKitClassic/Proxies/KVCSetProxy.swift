/// A live view of a set that was reached by name. Observers hear its edits as they do those of a `SetProxy`.
///
/// Members are converted to the set's type. An edit with one that does not convert throws and changes nothing. The
/// proxy retains the set's owner.
///
/// An optional set that is nil counts as empty. Observers are notified of each edit of an optional set as a setting.
public struct KVCSetProxy: Sequence {
  private let editor: any SetEditor
  private let owner: AnyObject
  private let key: String

  init(_ key: String, of owner: some KeyValueCoding) throws {
    let property: any NamedProperty = try owner.property(forKey: key)
    editor = try blaming(key, of: owner) { () throws(Refusal) in try property.setEditor(of: owner) }
    (self.owner, self.key) = (owner, key)
  }

  /// The current number of members.
  public var count: Int { editor.count }
  /// Whether the set has no members.
  public var isEmpty: Bool { count == 0 }

  /// Whether `member` converts to one that is in the set.
  public func contains(_ member: Any) -> Bool {
    editor.contains(converting: member)
  }

  /// Iterates over the members as they are now, whatever is edited meanwhile.
  public func makeIterator() -> IndexingIterator<[Any]> {
    editor.snapshot.makeIterator()
  }

  /// Adds a member unless an equal one is there.
  public func insert(_ member: Any) throws {
    try mutate(.union, using: [member])
  }

  /// Removes a member if it is there.
  public func remove(_ member: Any) throws {
    try mutate(.minus, using: [member])
  }

  /// Adds members. Observers hear an insertion of those that were absent.
  public func formUnion(_ others: some Sequence) throws {
    try mutate(.union, using: others)
  }

  /// Removes members. Observers hear a removal of those that were there.
  public func subtract(_ others: some Sequence) throws {
    try mutate(.minus, using: others)
  }

  /// Keeps only the members that are also among `others`. Observers hear a removal of the rest.
  public func formIntersection(_ others: some Sequence) throws {
    try mutate(.intersect, using: others)
  }

  /// Makes the set equal to `others`. Observers hear a replacement of the members that go by those that come.
  public func replace(with others: some Sequence) throws {
    try mutate(.set, using: others)
  }

  /// Removes every member.
  public func removeAll() {
    // With no members to convert, there is nothing to refuse.
    try? editor.mutate(.intersect, converting: [])
  }

  private func mutate(_ mutation: SetMutation, using others: some Sequence) throws {
    try blaming(key, of: owner) { () throws(Refusal) in try editor.mutate(mutation, converting: others.map { $0 }) }
  }
}
