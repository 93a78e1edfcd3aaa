/// A live view of an array that was reached by name. Observers hear its edits as they do those of an `ArrayProxy`.
///
/// New elements are converted to the array's type. An edit with an element that does not convert, or an index that is
/// out of range, throws and changes nothing. Nil elements appear as `NSNull`. The proxy retains the array's owner.
///
/// An optional array that is nil counts as empty. Observers are notified of each edit of an optional array as a setting.
public struct KVCArrayProxy: RandomAccessCollection {
  private let editor: any ArrayEditor
  private let owner: AnyObject
  private let key: String

  init(_ key: String, of owner: some KeyValueCoding) throws {
    let property: any NamedProperty = try owner.property(forKey: key)
    editor = try blaming(key, of: owner) { () throws(Refusal) in try property.arrayEditor(of: owner) }
    (self.owner, self.key) = (owner, key)
  }

  /// Always zero.
  public var startIndex: Int { 0 }
  /// The current number of elements.
  public var endIndex: Int { editor.count }

  /// The element at `index`, which must be in range, as for any collection.
  public subscript(index: Int) -> Any { editor.element(at: index) }

  /// Iterates over the elements as they are now, whatever is edited meanwhile.
  public func makeIterator() -> IndexingIterator<[Any]> {
    editor.snapshot.makeIterator()
  }

  /// Adds an element at the end.
  public func append(_ element: Any) throws {
    try append(contentsOf: [element])
  }

  /// Adds elements at the end.
  public func append(contentsOf elements: some Sequence) throws {
    try edit { () throws(Refusal) in try editor.append(converting: elements.map { $0 }) }
  }

  /// Inserts an element before the one at `index`.
  public func insert(_ element: Any, at index: Int) throws {
    try insert(contentsOf: [element], at: index)
  }

  /// Inserts elements before the one at `index`.
  public func insert(contentsOf elements: some Sequence, at index: Int) throws {
    try replaceSubrange(index..<index, with: elements)
  }

  /// Inserts elements so that they end up at `indexes`, of which there must be one for each.
  public func insert(contentsOf elements: some Sequence, at indexes: RangeSet<Int>) throws {
    let incoming: [Any] = elements.map { $0 }
    for range in indexes.ranges { try check(range, within: count + incoming.count) }
    try edit { () throws(Refusal) in
      guard indexes.ranges.reduce(0, { $0 + $1.count }) == incoming.count else {
        throw Refusal(.indexOutOfRange, "the number of indexes differs from the number of elements")
      }
      try editor.insert(converting: incoming, at: indexes)
    }
  }

  /// Replaces the element at `index`.
  public func replace(at index: Int, with element: Any) throws {
    try replaceSubrange(position(index), with: [element])
  }

  /// Replaces a range with other elements. If their numbers differ, observers hear a removal and then an insertion.
  public func replaceSubrange(_ subrange: Range<Int>, with elements: some Sequence) throws {
    let incoming: [Any] = elements.map { $0 }
    try check(subrange, within: count)
    try edit { () throws(Refusal) in try editor.replace(subrange, converting: incoming) }
  }

  /// Removes the element at `index` and returns it.
  @discardableResult
  public func remove(at index: Int) throws -> Any {
    let range: Range<Int> = try position(index)
    let element: Any = self[index]
    editor.removeSubranges(RangeSet(range))
    return element
  }

  /// Removes the last element and returns it.
  @discardableResult
  public func removeLast() throws -> Any {
    try remove(at: Swift.max(count - 1, 0))
  }

  /// Removes the elements at `indexes`.
  public func removeSubranges(_ indexes: RangeSet<Int>) throws {
    for range in indexes.ranges { try check(range, within: count) }
    editor.removeSubranges(indexes)
  }

  /// Removes every element.
  public func removeAll() {
    editor.removeAll()
  }

  /// Removes the elements that satisfy a predicate. If that throws, nothing changes.
  public func removeAll(where shouldBeRemoved: (Any) throws -> Bool) throws {
    try editor.removeElements(where: shouldBeRemoved)
  }

  /// Moves an element so that it ends up at `destination`. Observers hear a removal and then an insertion.
  public func move(from source: Int, to destination: Int) throws {
    editor.move(from: try position(source).lowerBound, to: try position(destination).lowerBound)
  }

  /// Exchanges two elements. Observers hear a replacement of both.
  public func swapAt(_ first: Int, _ second: Int) throws {
    editor.swapAt(try position(first).lowerBound, try position(second).lowerBound)
  }

  /// Sorts the elements stably. If the predicate throws, nothing changes.
  public func sort(by areInIncreasingOrder: (Any, Any) throws -> Bool) throws {
    try editor.sortElements(by: areInIncreasingOrder)
  }

  private func edit(_ body: () throws(Refusal) -> Void) throws {
    try blaming(key, of: owner, body)
  }

  private func position(_ index: Int) throws -> Range<Int> {
    guard indices.contains(index) else { throw outOfRange("\(index)") }
    return index..<index + 1
  }

  private func check(_ range: Range<Int>, within limit: Int) throws {
    guard range.lowerBound < 0 || range.upperBound > limit else { return }
    throw outOfRange(range.isEmpty ? "\(range.lowerBound)" : "\(range)")
  }

  private func outOfRange(_ position: String) -> KVCError {
    let refusal = Refusal(.indexOutOfRange, "\(position) is out of range for an array of \(count)")
    return KVCError(refusal, key: key, of: type(of: owner))
  }
}
