import KVOKit

/// A property in the ``NestedForm``.
struct NestedField {
  let field: ArchivedField
  /// The one that is written, and then the former ones.
  let keys: [NestedKey]

  var isPlainAndWeak: Bool { field.stored.isWeak && field.stored.role == .other }

  private init(_ field: ArchivedField, key: NestedKey) {
    (self.field, keys) = (field, [key] + field.formerKeys.map(NestedKey.init(_:)))
  }

  /// What is no part of a document is left out if it cannot be coded. For the rest, that is an error.
  ///
  /// - Parameter base: The class that declares the conformance. Its `CodingKeys` select and name its own properties.
  static func list(_ all: [ArchivedField], of className: String, base: any Archivable.Type) throws(ArchiveError)
    -> [NestedField]
  {
    let labels: [(offset: Int, label: String)] = StoredField.labels(in: base)
    let codingKeys: [String: NestedKey]? = try codingKeys(of: base, labels: labels.map(\.label), className: className)
    var list: [NestedField] = []
    for field in all where field.codable != nil || field.stored.role != .other && !field.stored.isWeak {
      var key: NestedKey? = NestedKey(field.key)
      if let codingKeys,
        let label: String = labels.first(where: {
          $0.offset == field.stored.offset && [field.name, "_" + field.name].contains($0.label)
        })?.label
      {
        // The storage of a wrapped property `name` is `_name`.
        key = codingKeys[label] ?? (label.hasPrefix("_") ? codingKeys[String(label.dropFirst())] : nil)
      }
      guard let key else { continue }
      do { _ = try field.codableType() } catch { throw error.located(in: className, key: field.name, object: nil) }
      list.append(NestedField(field, key: key))
    }
    return list
  }

  /// By the names of their cases. Nil if the class declares none.
  private static func codingKeys<Base: Archivable>(of _: Base.Type, labels: [String], className: String)
    throws(ArchiveError) -> [String: NestedKey]?
  {
    func mistake(_ key: String?, _ reason: String) -> ArchiveError {
      ArchiveError(.notArchivable, reason).located(in: className, key: key, object: nil)
    }
    guard Base.CodingKeys.self is any CodingKey.Type else { return nil }
    guard let cases: [(name: String, value: Base.CodingKeys)] = EnumCases.all(of: Base.CodingKeys.self) else {
      throw mistake(nil, "CodingKeys must be an enum with a plain case for each property that is coded.")
    }
    var keys: [String: NestedKey] = [:]
    for (name, value) in cases {
      guard labels.contains(name) || labels.contains("_" + name) else {
        throw mistake(name, "CodingKeys has this case, but no stored property has its name, so its data would be lost.")
      }
      keys[name] = (value as? any CodingKey).map(NestedKey.init(_:))
    }
    return keys
  }
}

/// Unlike an archive's ``Key``, it keeps the number that a case of `CodingKeys` may have.
struct NestedKey: CodingKey {
  let stringValue: String
  let intValue: Int?

  init(_ key: any CodingKey) { (stringValue, intValue) = (key.stringValue, key.intValue) }
  init(stringValue: String) { (self.stringValue, intValue) = (stringValue, nil) }
  init(intValue: Int) { (stringValue, self.intValue) = (String(intValue), intValue) }
}
