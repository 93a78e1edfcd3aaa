/// The type inside any number of optionals.
func withoutOptionals(_ type: Any.Type) -> Any.Type {
  (type as? any OptionalType.Type).map { withoutOptionals($0.wrappedType) } ?? type
}

/// The object inside any number of optionals, if that is what the value is.
func unwrappedObject(_ value: Any) -> AnyObject? {
  if type(of: value) is AnyClass { return value as AnyObject }
  return (value as? any OptionalType)?.wrapped.flatMap(unwrappedObject)
}

protocol OptionalType {
  static var wrappedType: Any.Type { get }
  var wrapped: Any? { get }
}

extension Optional: OptionalType {
  static var wrappedType: Any.Type { Wrapped.self }
  var wrapped: Any? { map { $0 } }
}

/// Makes an optional in code that knows its type only as a generic parameter.
@usableFromInline
protocol OptionalLayout {
  /// Turns a payload that lies at `address`, or the lack of one, into the whole optional.
  static func complete(at address: UnsafeMutableRawPointer, hasPayload: Bool)
  static func initialise(at address: UnsafeMutableRawPointer, copyingPayloadAt payload: UnsafeRawPointer)
}

extension Optional: OptionalLayout {
  @inlinable
  static func complete(at address: UnsafeMutableRawPointer, hasPayload: Bool) {
    let value: Wrapped? = hasPayload ? .some(address.assumingMemoryBound(to: Wrapped.self).move()) : .none
    address.initializeMemory(as: Self.self, to: value)
  }

  @inlinable
  static func initialise(at address: UnsafeMutableRawPointer, copyingPayloadAt payload: UnsafeRawPointer) {
    address.initializeMemory(as: Self.self, to: .some(payload.assumingMemoryBound(to: Wrapped.self).pointee))
  }
}
