/// A collection whose type is not known.
protocol ContainerValue {
  static var elementType: Any.Type { get }
  /// Builds the collection from another, element by element. Returns nil if that is of another sort.
  static func converting(_ node: Node) throws(Refusal) -> Self?

  var count: Int { get }
  /// Visits the elements, or a dictionary's values.
  func forEachElement<Failure>(_ body: (Any?) throws(Failure) -> Void) throws(Failure)
}

/// An array or a set.
protocol ListValue: ContainerValue {}

protocol DictionaryValue: ContainerValue {
  var entries: [(key: Any, value: Any?)] { get }

  func entry(_ name: String) throws(Refusal) -> Any?
  /// A copy with one entry converted and set, or removed for nil.
  func setting(_ value: Any?, for name: String) throws(Refusal) -> Self
}

extension ListValue where Self: Collection {
  static var elementType: Any.Type { Element.self }

  func forEachElement<Failure>(_ body: (Any?) throws(Failure) -> Void) throws(Failure) {
    let boxing: Boxing<Element> = Boxing()
    for element in self { try body(boxing.box(element)) }
  }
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

  func forEachElement<Failure>(_ body: (Any?) throws(Failure) -> Void) throws(Failure) {
    try Array(values).forEachElement(body)
  }

  func entry(_ name: String) throws(Refusal) -> Any? {
    self[try convert(name) as Key].flatMap { flattened($0) }
  }

  func setting(_ value: Any?, for name: String) throws(Refusal) -> Self {
    var copy: Self = self
    let key: Key = try convert(name)
    if let value: Any = present(value) {
      copy.updateValue(try convert(value), forKey: key)
    } else {
      copy.removeValue(forKey: key)
    }
    return copy
  }
}
