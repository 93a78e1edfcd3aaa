import KVOKit

/// Refuses data that a subclass's `formerKeys` or `CodingKeys` may be meant for, where KVOKit cannot see those.
///
/// Swift looks up a protocol's requirements in the class that conforms. A subclass can declare its own `CodingKeys`, or its own
/// `formerKeys` if that class has none, without a word from the compiler, and an optimised build keeps no trace of them. Only
/// the data shows it: it lacks one property, and has a value that would fit it under a key that no property takes.
struct HiddenRenames {
  private static let classesWithDefault: Locked<Set<ObjectIdentifier>> = Locked([])

  private let className: String
  private let advice: String
  /// Those of the properties that the hidden keys cannot be meant for.
  private let inheritedOffsets: Set<Int>

  static func noteDefaultFormerKeys(of type: AnyClass) {
    classesWithDefault.withLock { _ = $0.insert(ObjectIdentifier(type)) }
  }

  /// Nil if the class is not a subclass, or its base class declares `formerKeys`. The caller must have read those.
  init?(formerKeysOf type: AnyClass, named name: String, base: AnyClass) {
    guard type != base, Self.classesWithDefault.withLock({ $0.contains(ObjectIdentifier(type)) }) else { return nil }
    (className, inheritedOffsets) = (name, [])
    advice = """
      Swift hides a subclass's own formerKeys and CodingKeys. Declare `class var formerKeys: [String: String] { [:] }` in \
      \(base), and override it in \(type) if the property was renamed.
      """
  }

  /// Nil if the class is not a subclass.
  init?(codingKeysOf type: AnyClass, named name: String, base: AnyClass) {
    guard type != base else { return nil }
    (className, inheritedOffsets) = (name, Set(StoredField.labels(in: base).map(\.offset)))
    advice = """
      Swift hides a subclass's CodingKeys. List the key in the formerKeys of \(type). If it is that of a removed property, \
      keep a plain var of that name.
      """
  }

  /// - Parameter decode: Throws unless the value under a key fits a property.
  func check<DataKey>(
    _ data: KeyedDecodingContainer<DataKey>, for fields: [(field: ArchivedField, keys: [DataKey])],
    decode: (ArchivedField, DataKey) throws -> Void
  ) throws(ArchiveError) {
    let missing: [ArchivedField] = fields.filter { !$0.keys.contains(where: data.contains) }.map(\.field)
      .filter { !inheritedOffsets.contains($0.stored.offset) }
    guard !missing.isEmpty else { return }
    let taken = Set(fields.flatMap(\.keys).map(\.stringValue) + [Key.className.stringValue, Key.number.stringValue])
    for key in data.allKeys.sorted(by: { $0.stringValue < $1.stringValue }) where !taken.contains(key.stringValue) {
      for field in missing where (try? decode(field, key)) != nil {
        throw ArchiveError(
          .notArchivable, "The data lacks this property, but has \"\(key.stringValue)\", which would be lost. \(advice)"
        ).located(in: className, key: field.name, object: nil)
      }
    }
  }
}
