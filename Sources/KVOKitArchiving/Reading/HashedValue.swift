import KVOKit

/// A value that hashes objects, such as a set of them, on its way into a property.
///
/// An object may be hashed by other such values, behind any link or in a cycle, and nothing tells which. A set that is decoded
/// before them misplaces its members, or drops some as equal. So all are decoded in rounds, until one changes nothing.
final class HashedValue {
  /// Most documents need two. Each further one tells apart objects that differ only by what the round before has added.
  private static let maximumRounds: Int = 64

  let field: ArchivedField
  private let member: MemberTable.Member
  /// Gives the value as it is under the present hash values, or nil if there is nothing to store.
  private let decode: () throws -> Any?
  private let store: (Any) -> Void
  private var hasStored: Bool = false

  init(
    _ field: ArchivedField, of member: MemberTable.Member, decode: @escaping () throws -> Any?,
    store: @escaping (Any) -> Void
  ) {
    (self.field, self.member, self.decode, self.store) = (field, member, decode, store)
  }

  static func settle(_ values: [HashedValue]) throws {
    var rounds: Int = 0
    while let unsettled: HashedValue = try values.filter({ try $0.update() }).first {
      rounds += 1
      guard rounds < maximumRounds else {
        throw ArchiveError(.damaged, "The hash values of its objects change each time that it is filled.")
          .located(in: unsettled.member.type.name, key: unsettled.field.name, object: unsettled.member.number)
      }
    }
  }

  /// Returns whether that may have changed the hash value of an object.
  private func update() throws -> Bool {
    guard let value: Any = try decode() else { return false }
    let present: Any = field.value(in: member.object)
    // This looks the new members up in the present value, and so notices one that is misplaced there.
    guard !Differences.areSame(value, present) else { return false }
    store(value)
    defer { hasStored = true }
    // Some values never count as the same, such as those with a class for their storage.
    return !hasStored || Self.objects(in: value) != Self.objects(in: present)
  }

  private static func objects(in value: Any) -> [ObjectIdentifier] {
    StoredField.objects(in: value).map(ObjectIdentifier.init).sorted()
  }
}
