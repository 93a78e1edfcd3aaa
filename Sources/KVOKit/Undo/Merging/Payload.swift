/// What an optional or an enum holds.
enum Payload {
  /// The value is nil, or a case without a payload.
  case blank
  case some(Any, caseName: String, rewrap: (Any) -> Any)

  /// Nil for any other sort of value, and for a payload that cannot be replaced.
  init?(of value: Any) {
    let type: Any.Type = type(of: value)
    func open<Value>(_: Value.Type) -> Payload? {
      let whole: Value = value as! Value
      if type is any OptionalType.Type {
        return (whole as! any OptionalType).wrapped.map { .some($0, caseName: "") { $0 as! Value } } ?? .blank
      }
      guard case .enumeration = ValueLayout.of(type).shape else { return nil }
      guard let content: Any = EnumCases.payload(of: whole) else { return .blank }
      guard EnumCases.replacingPayload(of: whole, with: content) != nil else { return nil }
      func rewrap(_ payload: Any) -> Any { EnumCases.replacingPayload(of: whole, with: payload) ?? whole }

      // A payload with a label is a tuple of one.
      let (name, layout): (String, ValueLayout) = (EnumCases.name(of: whole), .of(Swift.type(of: content)))
      guard layout.fields.count == 1, _typeName(layout.type).hasPrefix("("),
        case (let field, let part?) = layout.fields[0]
      else { return .some(content, caseName: name, rewrap: rewrap) }
      return .some(ValueLayout.unboxing(content) { part.load(from: $1 + field.offset) }, caseName: name) {
        rewrap(layout.replacing(field, in: content, with: $0))
      }
    }
    guard let payload: Payload = _openExistential(type, do: open) else { return nil }
    self = payload
  }
}
