import KVOKit

/// The form that an ``Archivable`` object has under any coder but an archiver: that which Swift would synthesise.
enum NestedForm {
  /// The objects that are being encoded, each inside the one before.
  @TaskLocal private static var enclosing: [ObjectIdentifier] = []

  static func encode(_ object: some Archivable, to encoder: any Encoder) throws {
    guard !enclosing.contains(ObjectIdentifier(object)) else {
      let reason: String = "This \(type(of: object)) leads back to itself. Only an Archiver can encode a cycle."
      throw EncodingError.invalidValue(object, .init(codingPath: encoder.codingPath, debugDescription: reason))
    }
    var container: KeyedEncodingContainer<Key> = encoder.container(keyedBy: Key.self)
    try $enclosing.withValue(enclosing + [ObjectIdentifier(object)]) {
      for field in try fields(of: object) {
        let isPlainAndWeak: Bool = field.stored.isWeak && field.stored.role == .other
        guard let value: Any = isPlainAndWeak ? reflect(field, of: object) : field.value(in: object) else { continue }
        let encodable: any Encodable = try field.encodable(value)
        if (encodable as? any OptionalValue)?.isNil != true { try container.encode(encodable, forKey: field.key) }
      }
    }
  }

  static func fill(_ object: some Archivable, from decoder: any Decoder) throws {
    let container: KeyedDecodingContainer<Key> = try decoder.container(keyedBy: Key.self)
    // Nothing would keep the target of a plain weak property alive.
    let fields: [ArchivedField] = try fields(of: object).filter { !$0.stored.isWeak || $0.stored.role == .wrapped }
    try withBatchedChanges {
      for field in fields {
        if let key: Key = field.key(in: container) {
          field.store(try container.decode(field.codableType(), forKey: key), in: object)
        } else if let optional = field.stored.type as? any OptionalValue.Type {
          field.store(optional.boxedNil, in: object)
        }
      }
    }
  }

  /// What is no part of a document is left out if it cannot be coded. For the rest, that is an error.
  private static func fields(of object: some Archivable) throws(ArchiveError) -> [ArchivedField] {
    let type: ArchivedClass = try .of(type(of: object))
    let fields: [ArchivedField] = type.nestedFields.filter {
      $0.codable != nil || $0.stored.role != .other && !$0.stored.isWeak
    }
    for field in fields {
      do { _ = try field.codableType() } catch { throw error.located(in: type.name, key: field.name, object: nil) }
    }
    return fields
  }

  /// A weak reference cannot be loaded from its address.
  private static func reflect(_ field: ArchivedField, of object: AnyObject) -> Any? {
    sequence(first: Mirror(reflecting: object), next: \.superclassMirror).lazy.flatMap(\.children)
      .first { $0.label == field.name }?.value
  }
}

private protocol OptionalValue {
  static var boxedNil: Any { get }
  var isNil: Bool { get }
}

extension Optional: OptionalValue {
  fileprivate static var boxedNil: Any { Self.none as Any }
  fileprivate var isNil: Bool { self == nil }
}
