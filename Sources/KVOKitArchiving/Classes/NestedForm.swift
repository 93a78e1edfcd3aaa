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
    var container: KeyedEncodingContainer<NestedKey> = encoder.container(keyedBy: NestedKey.self)
    try $enclosing.withValue(enclosing + [ObjectIdentifier(object)]) {
      for nested in try ArchivedClass.of(type(of: object)).nestedFields.get() {
        let field: ArchivedField = nested.field
        guard let value: Any = nested.isPlainAndWeak ? reflect(field, of: object) : field.value(in: object) else {
          continue
        }
        let encodable: any Encodable = try field.encodable(value)
        if (encodable as? any OptionalValue)?.isNil != true { try container.encode(encodable, forKey: nested.keys[0]) }
      }
    }
  }

  static func fill(_ object: some Archivable, from decoder: any Decoder) throws {
    let container: KeyedDecodingContainer<NestedKey> = try decoder.container(keyedBy: NestedKey.self)
    let type: ArchivedClass = try .of(type(of: object))
    let fields: [NestedField] = try type.nestedFields.get()
    try type.hiddenNestedRenames?.check(container, for: fields.map { ($0.field, $0.keys) }) { field, key in
      _ = try container.decode(field.codableType(), forKey: key)
    }
    try withBatchedChanges {
      // Nothing would keep the target of a plain weak property alive.
      for nested in fields where !nested.isPlainAndWeak {
        let field: ArchivedField = nested.field
        if let key: NestedKey = nested.keys.first(where: container.contains) {
          field.store(try container.decode(field.codableType(), forKey: key), in: object)
        } else if let optional = field.stored.type as? any OptionalValue.Type {
          field.store(optional.boxedNil, in: object)
        }
      }
    }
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
