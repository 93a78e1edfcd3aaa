/// Puts a value into `Any?` so that nil is plain nil, and never an optional hidden inside `Any`.
@usableFromInline
struct Boxing<Value> {
  /// Nil if the type cannot hold an optional, which spares most values a call.
  @usableFromInline let unwrap: ((Value) -> Any?)?

  @usableFromInline
  init() {
    if let optional = Value.self as? any OptionalValue.Type {
      self = optional.boxing as! Boxing
    } else {
      self.init(unwrap: Nesting.isOpaque(Value.self) ? { flattened($0) } : nil)
    }
  }

  fileprivate init(unwrap: ((Value) -> Any?)?) {
    self.unwrap = unwrap
  }

  @inlinable @inline(__always)
  func box(_ value: Value) -> Any? {
    guard let unwrap else { return .some(value) }
    return unwrap(value)
  }
}

protocol OptionalValue {
  static var wrappedType: Any.Type { get }
  /// A `Boxing<Self>`.
  static var boxing: Any { get }
  static func wrapping(_ value: Any?) throws(Refusal) -> Self
  /// The value as a `Self` if it is of the wrapped type, and otherwise as it came.
  static func wrapped(ifExact value: Any) -> Any
  /// Takes off this one optional.
  var unwrapped: Any? { get }
}

extension Optional: OptionalValue {
  static var wrappedType: Any.Type { Wrapped.self }

  static var boxing: Any {
    let inner: Boxing<Wrapped> = Boxing()
    return Boxing<Self> { $0.flatMap(inner.box) }
  }

  static func wrapping(_ value: Any?) throws(Refusal) -> Self {
    guard let value: Any = present(value) else { return .none }
    return .some(try convert(value) as Wrapped)
  }

  static func wrapped(ifExact value: Any) -> Any {
    guard let inner: Wrapped = exactly(value) else { return value }
    return Self.some(inner) as Any
  }

  var unwrapped: Any? { map { $0 } }
}

/// Takes a value out of any optionals that are hidden inside `Any`. One with too many comes back as it is.
func flattened(_ value: Any) -> Any? {
  var (inner, layers): (Any, Int) = (value, 0)
  // The type is asked first because casting the value would succeed for anything, by wrapping it.
  while type(of: inner) is any OptionalValue.Type, let optional = inner as? any OptionalValue {
    guard layers < Nesting.limit else { return value }
    guard let next: Any = optional.unwrapped else { return nil }
    (inner, layers) = (next, layers + 1)
  }
  return inner
}

/// The value, if it is of this very type. This is several times faster than `as?`, and never bridges.
@inlinable @inline(__always)
func exactly<Wanted>(_ value: Any, as _: Wanted.Type = Wanted.self) -> Wanted? {
  func match<Actual>(_ actual: Actual) -> Wanted? {
    Actual.self == Wanted.self ? .some(unsafeBitCast(actual, to: Wanted.self)) : .none
  }
  if let wanted: Wanted = _openExistential(value, do: match) { return wanted }
  // Generic code can put one existential inside another, and opening reaches only the outer one.
  return type(of: value) == Wanted.self ? value as? Wanted : nil
}

/// The object inside `value`, which must hold one. This spares it the search for a bridge that `as AnyObject` makes.
func reference(in value: Any) -> AnyObject {
  func open<Actual>(_ actual: Actual) -> AnyObject {
    Actual.self is AnyClass ? unsafeBitCast(actual, to: AnyObject.self) : actual as AnyObject
  }
  return _openExistential(value, do: open)
}
