/// Whether a type is an existential, such as `Any` or `any Shape`, whose values may be of any class.
///
/// Swift has no call for this. The stable ABI has every type's metadata begin with its kind.
func isExistential(_ type: Any.Type) -> Bool {
  func kind(of type: Any.Type) -> UInt {
    unsafeBitCast(type, to: UnsafePointer<UInt>.self).pointee
  }
  return kind(of: type) == kind(of: Any.self) || kind(of: type) == kind(of: (any Collection<Int>).self)
}

extension Array {
  /// The elements, if their type is a class. A cast would check each of them, at twenty times the cost.
  var asObjects: [AnyObject]? {
    guard Element.self is AnyClass else { return nil }
    return withUnsafeBytes { bytes in bytes.withMemoryRebound(to: AnyObject.self) { [AnyObject]($0) } }
  }
}
