import CKVOKit

/// What sort of type one is. Swift has no call for this, but the stable ABI has every type's metadata begin with its kind.
enum TypeKind {
  case object
  /// Such as `Any` or `any Shape`, whose values may be of any type.
  case existential
  /// A struct or a tuple.
  case record
  case enumeration
  /// A function, a metatype or one of the compiler's own types.
  case other

  init(of type: Any.Type) {
    switch Self.number(of: type) {
    case Self.number(of: Any.self), Self.number(of: (any Collection<Int>).self): self = .existential
    case Self.number(of: Int.self), Self.number(of: (Int, Int).self): self = .record
    case Self.number(of: Never.self): self = .enumeration
    default: self = type is AnyClass ? .object : .other
    }
  }

  private static func number(of type: Any.Type) -> UInt {
    unsafeBitCast(type, to: UnsafePointer<UInt>.self).pointee
  }
}

/// False for the type of a field such as a `Mutex`, which must not be used as a generic argument.
func isCopyable(_ type: Any.Type) -> Bool {
  kvo_is_copyable(unsafeBitCast(type, to: UnsafeRawPointer.self))
}

/// The cases of an enum, as the runtime describes them. `Mirror` makes the same calls, but a type can overrule it.
package enum EnumCases {
  /// Nil unless the type is an enum without payloads, whose values are just the numbers of their cases.
  package static func all<Value>(of type: Value.Type) -> [(name: String, value: Value)]? {
    guard TypeKind(of: type) == .enumeration, payloadTypes(of: type)?.isEmpty == true else { return nil }
    return (0..<kvo_plain_case_count(unsafeBitCast(type as Any.Type, to: UnsafeRawPointer.self))).map { number in
      let value: Value = withUnsafeBytes(of: number) { $0.load(as: type) }
      return (name(of: value), value)
    }
  }

  /// Nil if the enum was built without reflection metadata. A type that cannot be found is given as `Any`.
  static func payloadTypes(of type: Any.Type) -> [Any.Type]? {
    let metadata = unsafeBitCast(type, to: UnsafeRawPointer.self)
    let count: Int = kvo_payload_count(metadata)
    guard count >= 0 else { return nil }
    return (0..<count).map { kvo_payload_type(metadata, $0).map { unsafeBitCast($0, to: Any.Type.self) } ?? Any.self }
  }

  /// Empty if the enum was built without the names.
  static func name<Value>(of value: Value) -> String {
    caseName(of: value).map { String(cString: $0) } ?? ""
  }

  static func payload<Value>(of value: Value) -> Any? {
    guard childCount(of: value, type: Value.self) == 1 else { return nil }
    var (name, release): (UnsafePointer<CChar>?, ReleaseName?) = (nil, nil)
    defer { release?(name) }
    return .some(child(of: value, type: Value.self, index: 0, name: &name, release: &release))
  }

  /// The same case with another payload. Nil if that is not of the very type that the case declares.
  static func replacingPayload<Value>(of value: Value, with payload: Any) -> Value? {
    let metadata = unsafeBitCast(Value.self as Any.Type, to: UnsafeRawPointer.self)
    let index: Int = withUnsafePointer(to: value) { kvo_payload_index(metadata, $0) }
    let type: Any.Type = Swift.type(of: payload)
    guard index >= 0, kvo_payload_type(metadata, index) == unsafeBitCast(type, to: UnsafeRawPointer.self) else {
      return nil
    }
    var copy: Value = value
    func replace<Payload>(_: Payload.Type) {
      withUnsafePointer(to: payload as! Payload) { address in
        withUnsafeMutablePointer(to: &copy) { kvo_replace_payload(metadata, $0, address) }
      }
    }
    _openExistential(type, do: replace)
    return copy
  }
}

private typealias ReleaseName = @convention(c) (UnsafePointer<CChar>?) -> Void

// These are generic, and so cannot be declared in C.

@_silgen_name("swift_EnumCaseName")
private func caseName<Value>(of value: Value) -> UnsafePointer<CChar>?

@_silgen_name("swift_reflectionMirror_count")
private func childCount<Value>(of value: Value, type: Any.Type) -> Int

@_silgen_name("swift_reflectionMirror_subscript")
private func child<Value>(
  of value: Value, type: Any.Type, index: Int, name: UnsafeMutablePointer<UnsafePointer<CChar>?>,
  release: UnsafeMutablePointer<ReleaseName?>
) -> Any

extension Array {
  /// The elements, if their type is a class. A cast would check each of them, at twenty times the cost.
  var asObjects: [AnyObject]? {
    guard TypeKind(of: Element.self) == .object else { return nil }
    return withUnsafeBytes { bytes in bytes.withMemoryRebound(to: AnyObject.self) { [AnyObject]($0) } }
  }
}

extension UnsafeBufferPointer {
  /// How many elements at the start of two buffers have the same bytes, and how many of the others at the end.
  func sameEnds(as other: Self) -> (start: Int, end: Int) {
    guard let one: UnsafePointer<Element> = baseAddress, let two: UnsafePointer<Element> = other.baseAddress else {
      return (0, 0)
    }
    let (stride, shorter): (Int, Int) = (MemoryLayout<Element>.stride, Swift.min(count, other.count))
    let start: Int = kvo_same_bytes_after(one, two, shorter * stride) / stride
    return (start, kvo_same_bytes_before(one + count, two + other.count, (shorter - start) * stride) / stride)
  }
}

func haveSameBytes(_ one: UnsafeRawPointer, _ other: UnsafeRawPointer, count: Int) -> Bool {
  kvo_same_bytes_after(one, other, count) == count
}
