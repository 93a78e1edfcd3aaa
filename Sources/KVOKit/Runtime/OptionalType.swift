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
