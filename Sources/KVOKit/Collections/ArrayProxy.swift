/// A live view of an observed array, whose edits tell observers which elements changed and where.
///
/// Each method notifies once, except that ``move(from:to:)`` and an uneven ``replaceSubrange(_:with:)`` are stored once
/// and sent as two steps. An index out of range traps, as it would in `Array`, before anything is announced. For an
/// ``ObservedAtomic`` property each edit is atomic, and its closure runs under the lock. The proxy retains its object.
///
/// - Complexity: That of the same edit on `Array`. The array is not copied unless an observer needs the old one.
public struct ArrayProxy<Root: AnyObject, Element>: RandomAccessCollection {
  @usableFromInline let access: CollectionAccess<Root, [Element]>

  @inlinable
  package init(_ root: Root, _ keyPath: ReferenceWritableKeyPath<Root, [Element]>) {
    access = CollectionAccess(root, keyPath)
  }

  /// Always zero.
  public var startIndex: Int { 0 }
  /// The current number of elements.
  @inlinable public var endIndex: Int { access.value.count }

  /// The element at `index`. Setting it is a replacement.
  @inlinable
  public subscript(index: Int) -> Element {
    get { access.value[index] }
    nonmutating set { access.edit { $0.replacement(at: [index..<index + 1], with: [newValue]) } }
  }

  /// Iterates over the elements as they are now, whatever is edited meanwhile.
  public func makeIterator() -> IndexingIterator<[Element]> {
    access.value.makeIterator()
  }

  /// Not API. Keeps `Array(proxy)` from counting and then iterating, between which another thread may edit.
  public func _copyToContiguousArray() -> ContiguousArray<Element> {
    ContiguousArray(access.value)
  }

  // MARK: - Inserting

  /// Adds an element at the end.
  @inlinable
  public func append(_ element: Element) {
    access.edit { $0.insertion(of: [element], at: $0.count) }
  }

  /// Adds elements at the end.
  public func append(contentsOf elements: some Sequence<Element>) {
    let incoming = Array(elements)
    access.edit { $0.insertion(of: incoming, at: $0.count) }
  }

  /// Inserts an element before the one at `index`.
  @inlinable
  public func insert(_ element: Element, at index: Int) {
    insert(contentsOf: [element], at: index)
  }

  /// Inserts elements before the one at `index`.
  @inlinable
  public func insert(contentsOf elements: some Sequence<Element>, at index: Int) {
    let incoming = Array(elements)
    access.edit { $0.insertion(of: incoming, at: index) }
  }

  /// Inserts elements so that they end up at `indexes`, of which there must be one for each.
  public func insert(contentsOf elements: some Sequence<Element>, at indexes: RangeSet<Int>) {
    let incoming = Array(elements)
    access.edit { $0.insertion(of: incoming, at: Array(indexes.ranges)) }
  }

  // MARK: - Removing

  /// Removes the element at `index` and returns it.
  @inlinable @discardableResult
  public func remove(at index: Int) -> Element {
    removeOne { _ in index }
  }

  /// Removes the first element and returns it. The array must not be empty.
  @inlinable @discardableResult
  public func removeFirst() -> Element {
    remove(at: 0)
  }

  /// Removes the last element and returns it. The array must not be empty.
  @inlinable @discardableResult
  public func removeLast() -> Element {
    removeOne { $0.count - 1 }
  }

  /// Removes the elements at `indexes`.
  public func removeSubranges(_ indexes: RangeSet<Int>) {
    access.edit { $0.removal(at: Array(indexes.ranges)) }
  }

  /// Removes every element.
  public func removeAll() {
    access.edit { $0.removal(at: [$0.indices]) }
  }

  /// Removes the elements that satisfy a predicate. If that throws, nothing changes.
  public func removeAll<Failure>(where shouldBeRemoved: (Element) throws(Failure) -> Bool) throws(Failure) {
    try access.edit { array throws(Failure) in
      var going: [Int] = []
      for index in array.indices where try shouldBeRemoved(array[index]) { going.append(index) }
      return array.removal(at: [Range<Int>](covering: going))
    }
  }

  @inlinable
  func removeOne(at position: ([Element]) -> Int) -> Element {
    var removed: [Element] = []
    access.edit { array in
      let index: Int = position(array)
      let edit: Edit<[Element]> = array.removal(at: [index..<index + 1])
      removed = edit.oldValue ?? []
      return edit
    }
    return removed[0]
  }

  // MARK: - Replacing and reordering

  /// Replaces a range with other elements. If their numbers differ, observers hear a removal and then an insertion.
  public func replaceSubrange(_ subrange: some RangeExpression<Int>, with elements: some Sequence<Element>) {
    let incoming = Array(elements)
    access.edit { array in
      let range: Range<Int> = subrange.relative(to: array)
      if range.count == incoming.count { return array.replacement(at: [range], with: incoming) }
      if range.isEmpty { return array.insertion(of: incoming, at: range.lowerBound) }
      if incoming.isEmpty { return array.removal(at: [range]) }
      return array.splice(removing: range, inserting: incoming, at: range.lowerBound)
    }
  }

  /// Moves an element so that it ends up at `destination`. Observers hear a removal and then an insertion.
  public func move(from source: Int, to destination: Int) {
    access.edit { array in
      array.require(array.indices.contains(source), "Index out of range")
      let move = Splice.Move(source: source, destination: destination)
      return array.splice(removing: source..<source + 1, inserting: [array[source]], at: destination, moves: [move])
    }
  }

  /// Exchanges two elements. Observers hear a replacement of both.
  public func swapAt(_ first: Int, _ second: Int) {
    let indexes: [Int] = first == second ? [] : [Swift.min(first, second), Swift.max(first, second)]
    access.edit { array in
      array.replacement(at: [Range<Int>](covering: indexes), with: indexes.reversed().map { array[$0] })
    }
  }

  /// Sorts the elements stably. Observers hear a replacement of those that moved. If the predicate throws, nothing changes.
  public func sort(by areInIncreasingOrder: (Element, Element) throws -> Bool) rethrows {
    try access.edit { array in
      let origins: [Int] = try array.indices.sorted { try areInIncreasingOrder(array[$0], array[$1]) }
      let moved: [Int] = origins.indices.filter { origins[$0] != $0 }
      return array.replacement(at: [Range<Int>](covering: moved), with: moved.map { array[origins[$0]] })
    }
  }
}

// Unchecked because a key path is not known to be `Sendable`, though one to a shared object's own property is.
extension ArrayProxy: @unchecked Sendable where Root: SharedObservable, Element: Sendable {}

extension KeyValueObservable {
  /// Returns a live view of an array property, whose edits reach observers as insertions, removals and replacements.
  ///
  /// If the path does not end in an ``Observed`` or ``ObservedAtomic`` property, each edit is a plain assignment.
  @inlinable
  public func mutableArrayValue<Element>(
    for keyPath: ReferenceWritableKeyPath<Self, [Element]>
  ) -> ArrayProxy<Self, Element> {
    ArrayProxy(self, keyPath)
  }
}
