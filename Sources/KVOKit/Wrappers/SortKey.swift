/// One thing to sort an ``Arranged`` property by, and the direction.
///
/// ```swift
/// @Observed var order = [SortKey(\Todo.priority, ascending: false), SortKey(\Todo.due)]
/// @Arranged(\Board.todos, order: { board in board.order }) var sorted: [Todo]
/// ```
///
/// Nil is less than any other value, and NaN comes last in either direction. Two keys are equal if they have the same
/// direction, and either have equal key paths or are copies of one key.
public struct SortKey<Element>: Equatable {
  /// The key path that the key was made from, which tells a table's header whether the key is its own. It is nil for a
  /// key that was made from a closure.
  public let keyPath: PartialKeyPath<Element>?
  /// Whether lesser values come first.
  public var ascending: Bool
  @usableFromInline let comparator: SortValue.Comparator
  @usableFromInline let read: (Element, _ ascending: Bool, _ next: SortValue?) -> SortValue

  /// Sorts by a property.
  @inlinable
  public init<Value: Comparable>(_ keyPath: KeyPath<Element, Value>, ascending: Bool = true) {
    self.init(keyPath: keyPath, ascending: ascending) { $0[keyPath: keyPath] as Value }
  }

  /// Sorts by an optional property.
  @inlinable
  public init<Value: Comparable>(_ keyPath: KeyPath<Element, Value?>, ascending: Bool = true) {
    self.init(keyPath: keyPath, ascending: ascending) { $0[keyPath: keyPath] }
  }

  /// Sorts by what a closure gives, which may be optional. It must depend on observable properties alone.
  @inlinable
  public init<Value: Comparable>(_ value: @escaping (Element) -> Value?, ascending: Bool = true) {
    self.init(keyPath: nil, ascending: ascending, value: value)
  }

  @inlinable @inline(__always)
  init<Value: Comparable>(keyPath: PartialKeyPath<Element>?, ascending: Bool, value: @escaping (Element) -> Value?) {
    let comparator = SortValue.Comparator(for: Value.self)
    (self.keyPath, self.ascending, self.comparator) = (keyPath, ascending, comparator)
    read = { TypedSortValue(value($0), comparedBy: comparator, ascending: $1, next: $2) }
  }

  /// Whether two keys are known to sort alike.
  public static func == (lhs: SortKey, rhs: SortKey) -> Bool {
    lhs.ascending == rhs.ascending
      && (lhs.comparator === rhs.comparator || (lhs.keyPath != nil && lhs.keyPath == rhs.keyPath))
  }
}

extension SortValues {
  @inlinable
  init<Element>(of element: Element, by keys: [SortKey<Element>]) {
    self.init(first: keys.reversed().reduce(nil) { next, key in key.read(element, key.ascending, next) })
  }
}
