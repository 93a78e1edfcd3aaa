import Foundation
import KVOKit

/// What is worked out once for each ``Archivable`` class.
///
/// Unchecked because nothing in it changes.
final class ArchivedClass: @unchecked Sendable {
  private static let byType: Locked<[ObjectIdentifier: ArchivedClass]> = Locked([:])

  let type: any Archivable.Type
  let name: String
  /// The wrapped properties and the constants.
  let fields: [ArchivedField]
  /// The same, by the raw values of their stages.
  let fieldsByStage: [[ArchivedField]]
  /// Those and the plain properties, as Swift would synthesise `Codable` for them. An error does not affect archives.
  let nestedFields: Result<[NestedField], ArchiveError>
  /// Nil if KVOKit can see any `formerKeys` that the class has.
  let hiddenRenames: HiddenRenames?
  /// The same for the nested form, in which `CodingKeys` count too. Nil unless the class is a subclass.
  let hiddenNestedRenames: HiddenRenames?
  /// The constants for which each `init()` makes an object of its own, as in `let style = Style()`.
  let ownChildren: [ArchivedField]
  private let hasOwnCodable: Bool

  static func of(_ type: any Archivable.Type) throws(ArchiveError) -> ArchivedClass {
    if let known: ArchivedClass = byType.withLock({ $0[ObjectIdentifier(type)] }) { return known }
    let made = try ArchivedClass(type)
    return byType.withLock { byType in
      let first: ArchivedClass = byType[ObjectIdentifier(type)] ?? made
      byType[ObjectIdentifier(type)] = first
      return first
    }
  }

  /// A subclass does not share a name that it has merely inherited.
  static func name(of type: any Archivable.Type) -> String {
    let isInherited: Bool = lineage(of: type).dropFirst().first?.archiveName == type.archiveName
    return isInherited ? String(describing: type) : type.archiveName
  }

  private static func lineage(of type: any Archivable.Type) -> [any Archivable.Type] {
    Array(sequence(first: type) { _getSuperclass($0) as? any Archivable.Type })
  }

  private init(_ type: any Archivable.Type) throws(ArchiveError) {
    let sample: any Archivable = type.init()
    (self.type, name) = (type, Self.name(of: type))
    if let missing: String = StoredField.missingMetadata(of: sample) {
      throw ArchiveError(.notArchivable, missing).located(in: name, key: nil, object: nil)
    }

    let stored: [StoredField] = StoredField.all(of: sample).filter { !$0.name.hasPrefix("$") }
    let lineage: [any Archivable.Type] = Self.lineage(of: type)
    let renames: [(key: String, value: String)] = lineage.flatMap { $0.formerKeys.sorted(by: <) }
    let base: any Archivable.Type = lineage.last ?? type
    hiddenRenames = HiddenRenames(formerKeysOf: type, named: name, base: base)
    hiddenNestedRenames = hiddenRenames ?? HiddenRenames(codingKeysOf: type, named: name, base: base)
    let all: [ArchivedField] = stored.enumerated().map { index, field in
      ArchivedField(
        field, position: stored[..<index].count { $0.role != .other },
        formerNames: renames.filter { $0.value == field.name }.map(\.key))
    }
    nestedFields = Result { [name] () throws(ArchiveError) in try NestedField.list(all, of: name, base: base) }
    fields = all.filter { $0.stored.role != .other }
    fieldsByStage = ArchivedField.Stage.allCases.map { [fields] stage in fields.filter { $0.stage == stage } }
    try Self.checkNames(of: fields, in: name, renames: renames, among: all)

    let children: [ArchivedField] = fields.filter { $0.stored.role == .constant && $0.stored.type is AnyClass }
    let other: any Archivable = children.isEmpty ? sample : type.init()
    ownChildren = children.filter {
      $0.object(in: sample) is any Archivable && $0.object(in: sample) !== $0.object(in: other)
    }
    hasOwnCodable = !Self.isCodedAsReference(sample)
  }

  private static func checkNames(
    of fields: [ArchivedField], in className: String, renames: [(key: String, value: String)],
    among all: [ArchivedField]
  ) throws(ArchiveError) {
    func mistake(_ key: String, _ reason: String) -> ArchiveError {
      ArchiveError(.notArchivable, reason).located(in: className, key: key, object: nil)
    }
    var names: Set<String> = []
    for field in fields where !names.insert(field.name).inserted {
      throw mistake(field.name, "A superclass has a private property of the same name. Rename one of them.")
    }
    for (former, present) in renames {
      guard all.contains(where: { $0.name == present }) else {
        throw mistake(present, "formerKeys maps \"\(former)\" to this name, which no stored property has.")
      }
      guard !names.contains(former) else {
        throw mistake(former, "formerKeys has this as a former name, but a property still has it.")
      }
    }
  }

  /// Swift cannot tell who implements a requirement, so this tries both on an object.
  private static func isCodedAsReference<Object: Archivable>(_ sample: Object) -> Bool {
    let references = References(number: { $0 === sample ? 7 : nil }, object: { _ in sample })
    let reference = Data("7".utf8)
    var decoded: Object?
    try? references.decode(reference) { decoded = try Object(from: $0) }
    return decoded === sample && (try? references.encode(sample.encode)) == reference
  }

  func checkIdentityIsKept() throws(ArchiveError) {
    guard hasOwnCodable else { return }
    throw ArchiveError(
      .notArchivable,
      "The class \(type) has or inherits its own init(from:) or encode(to:), which would copy a shared object. Remove them."
    )
  }

  func field(named name: String) -> ArchivedField? {
    fields.first { $0.name == name || $0.formerKeys.contains { $0.stringValue == name } }
  }
}
