/// A live view of an observed dictionary, whose edits tell observers which entries came, went or changed.
///
/// Each method notifies once. For an ``ObservedAtomic`` property each edit is atomic, so the keys are hashed and compared
/// under its lock. As with `Dictionary`, an edit makes every index invalid. The proxy retains its object.
///
/// - Complexity: That of the same edit on `Dictionary`. The dictionary is not copied unless an observer needs the old one.
public struct DictionaryProxy<Root: AnyObject, Key: Hashable, Value>: Collection {
  /// An entry.
  public typealias Element = (key: Key, value: Value)
  /// The position of an entry, until the next edit.
  public typealias Index = Dictionary<Key, Value>.Index

  @usableFromInline let access: CollectionAccess<Root, [Key: Value]>

  @inlinable
  init(_ root: Root, _ keyPath: ReferenceWritableKeyPath<Root, [Key: Value]>) {
    access = CollectionAccess(root, keyPath)
  }

  // MARK: - Reading

  /// The position of the first entry.
  public var startIndex: Index { access.value.startIndex }
  /// The position after the last entry.
  public var endIndex: Index { access.value.endIndex }
  /// The current number of entries.
  public var count: Int { access.value.count }
  /// Whether the dictionary has no entries.
  public var isEmpty: Bool { access.value.isEmpty }

  /// The position that follows `index`.
  public func index(after index: Index) -> Index {
    access.value.index(after: index)
  }

  /// The entry at `position`.
  public subscript(position: Index) -> Element { access.value[position] }

  /// Iterates over the entries as they are now, whatever is edited meanwhile.
  public func makeIterator() -> Dictionary<Key, Value>.Iterator {
    access.value.makeIterator()
  }

  /// Not API. Keeps `Array(proxy)` from counting and then iterating, between which another thread may edit.
  public func _copyToContiguousArray() -> ContiguousArray<Element> {
    ContiguousArray(access.value)
  }

  // MARK: - Editing

  /// The value for `key`. Setting it is an insertion or a replacement, and setting it to nil is a removal.
  @inlinable
  public subscript(key: Key) -> Value? {
    get { access.value[key] }
    nonmutating set {
      if let newValue { merge([key: newValue]) } else { removeValue(forKey: key) }
    }
  }

  /// Stores these entries, whose values take the place of any that their keys have.
  ///
  /// Observers hear an insertion if every key is new. Otherwise they hear a replacement, whose old value has the entries
  /// that were replaced and whose new value has all of `entries`.
  @inlinable
  public func merge(_ entries: [Key: Value]) {
    access.edit { $0.update(with: entries) }
  }

  /// Removes the entry for `key`, and returns its value if there was one.
  @inlinable @discardableResult
  public func removeValue(forKey key: Key) -> Value? {
    var removed: [Key: Value] = [:]
    access.edit { dictionary in
      removed = dictionary.entries(for: CollectionOfOne(key))
      return Edit(.removal, old: removed, new: nil)
    }
    return removed.first?.value
  }

  /// Removes every entry.
  public func removeAll() {
    access.edit { Edit(.removal, old: $0, new: nil) }
  }
}

// Unchecked for the same reason as `ArrayProxy`.
extension DictionaryProxy: @unchecked Sendable where Root: SharedObservable, Key: Sendable, Value: Sendable {}

extension KeyValueObservable {
  /// Returns a live view of a dictionary property, whose edits reach observers as insertions, removals and replacements.
  ///
  /// If the path does not end in an ``Observed`` or ``ObservedAtomic`` property, each edit is a plain assignment.
  @inlinable
  public func mutableDictionaryValue<Key, Value>(
    for keyPath: ReferenceWritableKeyPath<Self, [Key: Value]>
  ) -> DictionaryProxy<Self, Key, Value> {
    DictionaryProxy(self, keyPath)
  }
}
