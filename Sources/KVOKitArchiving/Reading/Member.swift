import KVOKit

extension MemberTable {
  /// An object that has been made for a record.
  struct Member {
    let number: Int
    let type: ArchivedClass
    var object: AnyObject
    /// Whether an object with a lower number was given a strong link to it.
    var isHeldByLowerNumber: Bool = false

    var links: [ArchivedField] { type.fields.filter(\.stored.isLink) }
    /// The objects that it holds strongly.
    var targets: [AnyObject] { links.flatMap { StoredField.objects(in: $0.value(in: object)) } }
  }
}
