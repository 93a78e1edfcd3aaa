/// Not API. Leaves a derived property out of its class's synthesised `Codable` form.
public protocol _LeftUncoded: Codable {
  /// Not API.
  associatedtype Owner: KeyValueObservable
}

extension _LeftUncoded {
  /// Encodes nothing.
  public func encode(to encoder: any Encoder) {}

  /// Reads nothing, and gives the wrapper that the property was declared with.
  public init(from decoder: any Decoder) throws {
    self = try .declared(at: decoder.codingPath)
  }

  /// The synthesised `init(from:)` overwrites the wrapper that held the formula, so decoding must give an equal one.
  fileprivate static func declared(at codingPath: [any CodingKey]) throws -> Self {
    let wrappers: [String: Self] = DeclaredWrappers.byName(in: Owner.self)
    let name: String = codingPath.last?.stringValue ?? ""
    if let wrapper: Self = wrappers[name] { return wrapper }
    let advice: String = """
      Decoding cannot find the formula of the derived property \(Owner.self).\(name). Give each derived property its \
      formula in its attribute, not in an initialiser. If they have one, declare CodingKeys and leave them out.
      """
    throw DecodingError.dataCorrupted(DecodingError.Context(codingPath: codingPath, debugDescription: advice))
  }
}

extension KeyedEncodingContainer {
  /// Leaves a derived property's key out.
  public mutating func encode<Wrapper: _LeftUncoded>(_ wrapper: Wrapper, forKey key: Key) throws {}
}

extension KeyedDecodingContainer {
  /// Gives a derived property the formula that it was declared with, whether or not there is a value for its key.
  public func decode<Wrapper: _LeftUncoded>(_ type: Wrapper.Type, forKey key: Key) throws -> Wrapper {
    try .declared(at: codingPath + [key])
  }
}
