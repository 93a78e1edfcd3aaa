/// The keys of one class, by name. A table is built on first use and, like its class, never goes away.
final class KeyTable: Sendable {
  /// A list that only grows, so that finding a table takes no lock.
  private final class Link: Sendable {
    let next: LazyReference<KeyTable> = LazyReference()
  }

  private static let bucketCount: Int = 251
  private static let buckets: [Link] = (0..<bucketCount).map { _ in Link() }

  /// In the order listed.
  let names: [String]
  /// Keys whose key path starts at an unrelated class. They are kept only to explain why they do not work.
  let misplacedNames: Set<String>
  private let accessors: [String: Accessor]
  private let classID: ObjectIdentifier
  private let link: Link = Link()

  private init(_ type: any KeyValueCoding.Type) {
    let keys: [KVCKey] = type.keys
    let usable: [KVCKey] = keys.filter { $0.accessor.property.applies(to: type) }
    var seen: Set<String> = []
    names = usable.map(\.name).filter { seen.insert($0).inserted }
    misplacedNames = Set(keys.map(\.name)).subtracting(seen)
    accessors = Dictionary(usable.map { ($0.name, $0.accessor) }) { _, later in later }
    classID = ObjectIdentifier(type)
    ListedNames.set(usable.map { ($0.name, $0.accessor.shape) }, for: type)
  }

  subscript(name: String) -> Accessor? { accessors[name] }

  static func of(_ object: some KeyValueCoding) -> KeyTable {
    existing(for: type(of: object)) ?? make(for: type(of: object))
  }

  static func of(class type: any KeyValueCoding.Type) -> KeyTable {
    existing(for: type) ?? make(for: type)
  }

  /// Finds a table without the cost of asking whether the type conforms.
  static func existing(for type: Any.Type) -> KeyTable? {
    let id = ObjectIdentifier(type)
    var candidate: KeyTable? = bucket(for: id).next.load()
    while let table: KeyTable = candidate, table.classID != id { candidate = table.link.next.load() }
    return candidate
  }

  /// Two threads may both build a table; both then use the one that was entered first.
  private static func make(for type: any KeyValueCoding.Type) -> KeyTable {
    let built = KeyTable(type)
    var table: KeyTable = bucket(for: built.classID).next.storeIfNil(built)
    while table.classID != built.classID { table = table.link.next.storeIfNil(built) }
    return table
  }

  private static func bucket(for id: ObjectIdentifier) -> Link {
    buckets[Int(UInt(bitPattern: id) % UInt(bucketCount))]
  }
}
