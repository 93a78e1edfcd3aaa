/// Not API. Tells the macro that Swift does not synthesise a class's `Codable` form, so that it needs no `CodingKeys`.
public protocol _CodedByKVOKit {}

/// Not API. Gives the four property wrappers the `Codable` form of a plain property.
public protocol _PlainlyCoded {
  /// Not API.
  associatedtype _Value
  /// Not API.
  init(wrappedValue: _Value)
  /// Not API. It counts as a read of the property.
  var _value: _Value { get }
}

extension _PlainlyCoded where _Value: Encodable {
  /// Encodes the wrapped value alone.
  public func encode(to encoder: any Encoder) throws {
    var container: any SingleValueEncodingContainer = encoder.singleValueContainer()
    try container.encode(_value)
  }
}

extension _PlainlyCoded where _Value: Decodable {
  /// Decodes the wrapped value alone. Decoding is not a change.
  public init(from decoder: any Decoder) throws {
    self.init(wrappedValue: try decoder.singleValueContainer().decode(_Value.self))
  }
}

extension Observed: _PlainlyCoded {
  /// Not API.
  public var _value: Value {
    EncodedRead.record(slot)
    return value
  }
}
extension Observed: Encodable where Value: Encodable {}
extension Observed: Decodable where Value: Decodable {}

extension ObservedManually: _PlainlyCoded {
  /// Not API.
  public var _value: Value {
    EncodedRead.record(slot)
    return value
  }
}
extension ObservedManually: Encodable where Value: Encodable {}
extension ObservedManually: Decodable where Value: Decodable {}

extension ObservedWeak: _PlainlyCoded {
  /// Not API.
  public var _value: Wrapped? {
    EncodedRead.record(slot)
    storage.recordTarget()
    return storage.value
  }
}
extension ObservedWeak: Encodable where Wrapped: Encodable {}
extension ObservedWeak: Decodable where Wrapped: Decodable {}

extension ObservedAtomic: _PlainlyCoded {
  /// Not API.
  public var _value: Value {
    unsafeDowncast(unsafeBitCast(slot, to: Node.self), to: AtomicProperty<Value>.self).loadAndRecord(in: nil)
  }
}
extension ObservedAtomic: Encodable where Value: Encodable {}
extension ObservedAtomic: Decodable where Value: Decodable {}

// Synthesised conformances pick these overloads, which make the very calls that a plain property would. Coders treat
// some types specially only under a key, and a nil optional must leave its key out.

extension KeyedEncodingContainer {
  /// Encodes a wrapped property as a plain one.
  public mutating func encode<Wrapper: _PlainlyCoded & Encodable>(_ wrapper: Wrapper, forKey key: Key) throws
  where Wrapper._Value: Encodable {
    try encode(wrapper._value, forKey: key)
  }

  /// Encodes a wrapped optional as a plain one, leaving the key out for nil.
  public mutating func encode<Wrapper: _PlainlyCoded & Encodable, Wrapped: Encodable>(
    _ wrapper: Wrapper, forKey key: Key
  ) throws where Wrapper._Value == Wrapped? {
    try encodeIfPresent(wrapper._value, forKey: key)
  }
}

extension KeyedDecodingContainer {
  /// Decodes a wrapped property as a plain one.
  public func decode<Wrapper: _PlainlyCoded & Decodable>(_ type: Wrapper.Type, forKey key: Key) throws -> Wrapper
  where Wrapper._Value: Decodable {
    Wrapper(wrappedValue: try decode(Wrapper._Value.self, forKey: key))
  }

  /// Decodes a wrapped optional as a plain one, giving nil for a missing key.
  public func decode<Wrapper: _PlainlyCoded & Decodable, Wrapped: Decodable>(
    _ type: Wrapper.Type, forKey key: Key
  ) throws -> Wrapper where Wrapper._Value == Wrapped? {
    Wrapper(wrappedValue: try decodeIfPresent(Wrapped.self, forKey: key))
  }
}
