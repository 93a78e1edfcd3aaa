/// Where a part lies in a value.
enum ValueStep {
  case index(Int)
  /// A dictionary's key, or the name of a field or a case.
  case key(Any)
}

/// A type of the standard library whose elements can be gone through without running any of the user's code.
protocol ValueContainer {
  typealias Visit = (_ element: UnsafeRawPointer, ValueLayout, _ step: () -> ValueStep?) -> Void

  static var elementTypes: [Any.Type] { get }
  /// The elements, if they are all objects and can be had at once.
  var asObjects: [AnyObject]? { get }
  func forEachElement(_ visit: Visit)
  /// See `Sameness.swift`.
  func isSame(as other: Self, depth: Int) -> Bool
}

extension ValueContainer {
  var asObjects: [AnyObject]? { nil }
}

extension ValueContainer where Self: Collection {
  static var elementTypes: [Any.Type] { [Element.self] }

  func forEachElement(_ visit: Visit) {
    let layout: ValueLayout = .of(Element.self)
    for (offset, element) in enumerated() { withUnsafePointer(to: element) { visit($0, layout) { .index(offset) } } }
  }
}

extension Array: ValueContainer {}
extension ArraySlice: ValueContainer {}
extension ContiguousArray: ValueContainer {}

extension Set: ValueContainer {
  func forEachElement(_ visit: Visit) {
    let layout: ValueLayout = .of(Element.self)
    for element in self { withUnsafePointer(to: element) { visit($0, layout) { nil } } }
  }
}

extension Dictionary: ValueContainer {
  static var elementTypes: [Any.Type] { [Key.self, Value.self] }

  func forEachElement(_ visit: Visit) {
    let (keyLayout, valueLayout): (ValueLayout, ValueLayout) = (.of(Key.self), .of(Value.self))
    for (key, value) in self {
      withUnsafePointer(to: key) { visit($0, keyLayout) { nil } }
      withUnsafePointer(to: value) { visit($0, valueLayout) { .key(key) } }
    }
  }
}

extension Optional: ValueContainer {
  static var elementTypes: [Any.Type] { [Wrapped.self] }

  func forEachElement(_ visit: Visit) {
    if let self { withUnsafePointer(to: self) { visit($0, .of(Wrapped.self)) { nil } } }
  }
}

extension AnyHashable: ValueContainer {
  static var elementTypes: [Any.Type] { [Any.self] }

  func forEachElement(_ visit: Visit) {
    withUnsafePointer(to: base) { visit($0, .of(Any.self)) { nil } }
  }
}

/// An array of any type of element.
protocol AnyArray {
  var count: Int { get }
  /// This array and another, without the elements at their starts and ends that have the same bytes.
  func withoutSameEnds(as other: Any) -> (Any?, Any?)
}

extension Array: AnyArray {
  func withoutSameEnds(as other: Any) -> (Any?, Any?) {
    guard type(of: other) == Self.self, let other = other as? Self else { return (self, other) }
    let (start, end): (Int, Int) = sameEnds(as: other)
    return (Array(self[start..<count - end]), Array(other[start..<other.count - end]))
  }

  /// How many elements at the start have the same bytes in both, and how many of the others at the end.
  func sameEnds(as other: Self) -> (start: Int, end: Int) {
    withUnsafeBufferPointer { own in other.withUnsafeBufferPointer { own.sameEnds(as: $0) } }
  }
}

extension Edit<Any> {
  /// The old value and the new, without what is plainly the same in both. That is most of an array that is assigned.
  var differingParts: (old: Any?, new: Any?) {
    guard kind == .setting, let newValue, let old = oldValue as? any AnyArray else { return (oldValue, newValue) }
    return old.withoutSameEnds(as: newValue)
  }
}
