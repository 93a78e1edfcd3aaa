/// The values that an archive or a patch has for its new objects.
///
/// A large archive loads as fast as memory allows, so nothing is allocated for each record. Values with a ``Shortcut`` are
/// decoded at once into one array, and Foundation's bulky container for a record is kept only if there are others.
struct Records {
  struct Record {
    fileprivate(set) var member: MemberTable.Member
    fileprivate let firstDecodedIndex: Int
    fileprivate let containerIndex: Int?
  }

  private(set) var all: [Record] = []
  /// For each field of each record. Nil if its value is in the container, or missing.
  private var decoded: [Shortcut.Value?] = []
  private var containers: [KeyedDecodingContainer<Key>] = []

  mutating func append(_ container: KeyedDecodingContainer<Key>, for member: MemberTable.Member) {
    let start: Int = decoded.count
    var needsContainer: Bool = false
    for field in member.type.fields {
      let value: Shortcut.Value? = field.shortcut?.decode(from: container, forKey: field.key)
      if value == nil { needsContainer = true }
      decoded.append(value)
    }
    all.append(
      Record(member: member, firstDecodedIndex: start, containerIndex: needsContainer ? containers.count : nil))
    if needsContainer { containers.append(container) }
  }

  mutating func replaceObject(at index: Int, with object: AnyObject) {
    all[index].member.object = object
  }

  func decodedValue(of field: ArchivedField, in record: Record) -> Shortcut.Value? {
    decoded[record.firstDecodedIndex + field.position]
  }

  /// Nil if the record has no value for the property.
  func value(of field: ArchivedField, in record: Record, _ references: References) throws(ArchiveError) -> Any? {
    do {
      if let value: Shortcut.Value = decodedValue(of: field, in: record) { return .some(try value.boxed(references)) }
      guard let (container, key) = place(of: field, in: record) else { return nil }
      return .some(try field.decode(from: container, forKey: key, references))
    } catch {
      throw ArchiveError(error, otherwise: .damaged).located(
        in: record.member.type.name, key: field.name, object: record.member.number)
    }
  }

  /// The number of the object that a property refers to, if its value is one.
  func reference(of field: ArchivedField, in record: Record) -> Int? {
    place(of: field, in: record).flatMap { container, key in try? container.decode(Int.self, forKey: key) }
  }

  private func place(of field: ArchivedField, in record: Record) -> (KeyedDecodingContainer<Key>, Key)? {
    guard let index: Int = record.containerIndex, let key: Key = field.key(in: containers[index]) else { return nil }
    return (containers[index], key)
  }
}
