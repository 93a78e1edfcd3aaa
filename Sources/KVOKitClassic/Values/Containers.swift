/// Gives the next element of a collection, which may itself be nil, and nil after the last.
typealias ElementIterator = () -> Any??

/// A collection whose type is not known.
protocol ContainerValue {
  static var elementType: Any.Type { get }
  /// Builds the collection from another, element by element. Returns nil if that is of another sort.
  static func converting(_ node: Node) throws(Refusal) -> Self?

  var count: Int { get }
  /// Goes over the elements, or a dictionary's values.
  func elementIterator() -> ElementIterator
  /// Replaces all the elements of a list, or the one entry of a dictionary that has this key. Nil removes the entry.
  mutating func takeIn(_ elements: [Any?], forKey key: Any?) throws(Refusal)
}

/// An array or a set.
protocol ListValue: ContainerValue {}

protocol DictionaryValue: ContainerValue {
  static func key(named name: String) throws(Refusal) -> Any
  static func entry(from value: Any) throws(Refusal) -> Any

  var entries: [(key: Any, value: Any?)] { get }

  /// - Parameter key: A result of ``key(named:)``.
  func entry(forKey key: Any) -> Any?
}

extension ContainerValue {
  /// The one reference that an array, a set or a dictionary consists of. Copies share it until one of them changes.
  var storageAddress: UInt { unsafeBitCast(self, to: UInt.self) }
}

extension Collection {
  func elementIterator() -> ElementIterator {
    let boxing: Boxing<Element> = Boxing()
    var iterator: Iterator = makeIterator()
    return {
      guard let element: Element = iterator.next() else { return .none }
      return .some(boxing.box(element))
    }
  }
}

extension ListValue {
  func forEachElement<Failure>(_ body: (Any?) throws(Failure) -> Void) throws(Failure) {
    let next: ElementIterator = elementIterator()
    while let element: Any? = next() { try body(element) }
  }

  mutating func takeIn(_ elements: [Any?], forKey _: Any?) throws(Refusal) {
    self = try Self.converting(.list(elements)) ?? self
  }
}

extension ListValue where Self: Collection {
  static var elementType: Any.Type { Element.self }
}

extension Array: ListValue {
  static func converting(_ node: Node) throws(Refusal) -> Self? {
    guard case .list(let list) = node else { return nil }
    var result: Self = []
    result.reserveCapacity(list.count)
    do throws(Refusal) {
      try list.forEachElement { element throws(Refusal) in result.append(try convert(element)) }
    } catch {
      throw error.within("index \(result.count)")
    }
    return result
  }
}

extension Set: ListValue {
  static func converting(_ node: Node) throws(Refusal) -> Self? {
    guard let elements: [Element] = try [Element].converting(node) else { return nil }
    return Set(elements)
  }
}

extension Dictionary: DictionaryValue {
  static var elementType: Any.Type { Value.self }

  static func converting(_ node: Node) throws(Refusal) -> Self? {
    guard case .dictionary(let source) = node else { return nil }
    var result: Self = [:]
    for (key, value) in source.entries {
      do throws(Refusal) {
        guard result.updateValue(try convert(value), forKey: try convert(key)) == nil else {
          throw Refusal(.typeMismatch, "another key converts to the same \(Key.self)")
        }
      } catch {
        throw error.within(summary(of: key))
      }
    }
    return result
  }

  var entries: [(key: Any, value: Any?)] {
    let boxing: Boxing<Value> = Boxing()
    return map { ($0.key, boxing.box($0.value)) }
  }

  static func key(named name: String) throws(Refusal) -> Any {
    try convert(name) as Key
  }

  static func entry(from value: Any) throws(Refusal) -> Any {
    try convert(value) as Value
  }

  func elementIterator() -> ElementIterator {
    values.elementIterator()
  }

  func entry(forKey key: Any) -> Any? {
    self[key as! Key].flatMap { flattened($0) }
  }

  mutating func takeIn(_ elements: [Any?], forKey key: Any?) throws(Refusal) {
    if let entry: Any = elements[0] {
      updateValue(try convert(entry), forKey: key as! Key)
    } else {
      removeValue(forKey: key as! Key)
    }
  }
}

extension DictionaryValue {
  func entry(_ name: String) throws(Refusal) -> Any? {
    entry(forKey: try Self.key(named: name))
  }
}
