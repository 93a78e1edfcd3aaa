/// The types of value for which `==` is the wrong test of whether there has been a change.
@usableFromInline
enum ValueKind: Sendable {
  /// A class, or an optional one. A cached value compares it by identity.
  case object
  /// A floating-point number, or an optional one. NaN is unequal to itself, yet NaN over NaN is no change.
  case floatingPoint
  case other

  @usableFromInline
  init(of type: Any.Type) {
    let type: Any.Type = withoutOptionals(type)
    self = type is AnyClass ? .object : type is any FloatingPoint.Type ? .floatingPoint : .other
  }

  @inlinable @inline(__always)
  func areEqual<Value: Equatable>(_ old: Value, _ new: Value) -> Bool {
    old == new || (self == .floatingPoint && old != old && new != new)
  }

  /// Whether a cached value's new result is no change.
  @inlinable @inline(__always)
  func areSame<Value: Equatable>(_ old: Value, _ new: Value) -> Bool {
    self == .object ? Self.areSameObject(old, new) : areEqual(old, new)
  }

  /// Out of line, since boxing the two would give every formula a large stack frame.
  @inlinable @inline(never)
  static func areSameObject<Value>(_ old: Value, _ new: Value) -> Bool {
    areSame(old as Any, new as Any)
  }

  /// The same for a type that may be comparable only at run time: a class, a generic parameter or an existential.
  @usableFromInline
  static func areSame(_ old: Any, _ new: Any) -> Bool {
    let type: Any.Type = type(of: old)
    guard type == Swift.type(of: new) else { return false }
    if type is AnyClass { return old as AnyObject === new as AnyObject }
    if type is any OptionalType.Type, let old = old as? any OptionalType, let new = new as? any OptionalType {
      guard let old: Any = old.wrapped, let new: Any = new.wrapped else {
        return old.wrapped == nil && new.wrapped == nil
      }
      return areSame(old, new)
    }
    func compare<Value: Equatable>(_ old: Value) -> Bool {
      (new as? Value).map { ValueKind(of: type).areEqual(old, $0) } ?? false
    }
    guard type is any Equatable.Type, let old = old as? any Equatable else { return false }
    return compare(old)
  }
}

/// Whether to release a value of this type may run the user's code. In doubt it may, which only puts the release off.
@usableFromInline
func mayRunDeinit(_ type: Any.Type) -> Bool {
  func isPlain<Value>(_: Value.Type) -> Bool { _isPOD(Value.self) }
  return withoutOptionals(type) != String.self && !_openExistential(type, do: isPlain)
}
