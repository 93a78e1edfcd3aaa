/// Whether two values differ in any part, even one that their `==` leaves out.
///
/// Nil if they differ only in which objects or closures they hold, and `==` does not tell them apart. A getter may make
/// those anew for every read.
func valuesDiffer<Value>(_ one: Value, _ other: Value) -> Bool? {
  let layout: ValueLayout = .of(Value.self)
  if layout.areSame(one, other) { return false }
  let differsInData: Bool = withUnsafePointer(to: one) { one in
    withUnsafePointer(to: other) { layout.differsInData(at: one, $0) }
  }
  return differsInData || (one as? any Equatable)?.differs(from: other) == true ? true : nil
}

extension ValueLayout {
  private static let plainData: TypeCache<Bool> = TypeCache()

  /// Whether a value can hold neither an object nor a closure.
  var isPlainData: Bool {
    if mayHoldObjects || !mayRunDeinit(type) { return !mayHoldObjects }
    return Self.plainData.value(for: type) {
      !Self.types(in: type).contains { part in
        if case .opaque = Self.of(part).shape { mayRunDeinit(part) } else { false }
      }
    }
  }

  /// Compares only the fields that are plain data.
  fileprivate func differsInData(at one: UnsafeRawPointer, _ other: UnsafeRawPointer) -> Bool {
    if isPlainData { return !areSame(at: one, other) }
    return fields.contains { field, layout in
      layout?.differsInData(at: one + field.offset, other + field.offset) == true
    }
  }
}

extension Equatable {
  /// Like `!=`, except that a NaN does not differ from a NaN.
  fileprivate func differs(from other: Any) -> Bool {
    guard let other = other as? Self else { return true }
    return self != other && (self == self || other == other)
  }
}
