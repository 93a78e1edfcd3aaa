import Foundation

/// Converts a value where that loses nothing. It must have passed ``Nesting/check(_:against:)``.
func convert<Target>(_ value: Any?) throws(Refusal) -> Target {
  if let value, let same: Target = exactly(value) { return same }
  if let optional = Target.self as? any OptionalValue.Type { return try optional.wrapping(value) as! Target }
  guard let value: Any = present(value) else {
    // Inside a collection of `Any`, `NSNull` is how nil is kept.
    let keepsNull: Bool = Nesting.isOpaque(Target.self) || Target.self == AnyHashable.self
    if keepsNull, let null = NSNull() as? Target { return null }
    throw Refusal(.nilValue, "cannot convert nil to \(Target.self)")
  }
  if let same: Target = exactly(value) { return same }
  guard let result = try converted(value, to: Target.self) as? Target else {
    throw Refusal(converting: value, to: Target.self)
  }
  return result
}

/// Checks a value against the limits, and converts it.
func admit<Target>(_ value: Any) throws(Refusal) -> Target {
  var budget = ElementBudget()
  try Nesting.check(value, against: &budget)
  return try convert(value)
}

/// Returns a value of the target type, or the one given if there is no conversion to that type.
private func converted(_ value: Any, to target: Any.Type) throws(Refusal) -> Any {
  func required<Result>(_ result: Result?, _ cause: String? = nil) throws(Refusal) -> Result {
    guard let result else { throw Refusal(converting: value, to: target, cause) }
    return result
  }
  func number() throws(Refusal) -> any NumberSource {
    guard let text: String = string(from: value) else { return try required(Number(value)) }
    return try required(Numeral(text), "it is not a number")
  }
  func integer<Integer: BinaryInteger>(_: Integer.Type) throws(Refusal) -> Any {
    try required(number().whole(as: Integer.self), "it is not a whole number in that type's range")
  }
  func floating<Floating: BinaryFloatingPoint>(_: Floating.Type) throws(Refusal) -> Any {
    try required(number().floating(as: Floating.self), "that type cannot hold it")
  }
  func member<Enumeration: RawRepresentable>(of _: Enumeration.Type) throws(Refusal) -> Any {
    if let same = value as? Enumeration { return same }
    return try required(Enumeration(rawValue: convert(value)), choices(of: target) ?? "no case has that raw value")
  }
  func collection(_ type: any ContainerValue.Type) throws(Refusal) -> Any {
    if !Nesting.isUnbounded(in: Swift.type(of: value)) {
      var budget = ElementBudget()
      try budget.spend(on: value, depth: 0)
    }
    return try required(type.converting(Node(ignoringObjects: value)))
  }

  if target == Bool.self { return try required(truth(of: value), "it is none of true, false, yes, no, 1 and 0") }
  if target == String.self { return try required(string(from: value)) }
  if target == AnyHashable.self { return try required(hashable(from: value), "it is not Hashable") }
  if target == Decimal.self { return try required(number().decimal, "that type cannot hold it") }
  if let type = target as? any BinaryInteger.Type { return try integer(type) }
  if let type = target as? any BinaryFloatingPoint.Type { return try floating(type) }
  if let type = target as? any ContainerValue.Type { return try collection(type) }
  if let type = target as? any RawRepresentable.Type { return try member(of: type) }
  return value
}

private func truth(of value: Any) -> Bool? {
  if let flag: Bool = boolean(from: value) { return flag }
  let word: String? =
    string(from: value)?.trimmingCharacters(in: .whitespacesAndNewlines).lowercased()
    ?? Number(value)?.integer?.description
  return switch word {
  case "true", "yes", "1": true
  case "false", "no", "0": false
  default: nil
  }
}

private func choices(of type: Any.Type) -> String? {
  func rawValues<Enumeration: CaseIterable>(of _: Enumeration.Type) -> [Any] {
    Enumeration.allCases.compactMap { ($0 as? any RawRepresentable)?.rawValue }
  }
  guard let enumeration = type as? any CaseIterable.Type else { return nil }
  return "it is none of " + rawValues(of: enumeration).map(summary).joined(separator: ", ")
}
