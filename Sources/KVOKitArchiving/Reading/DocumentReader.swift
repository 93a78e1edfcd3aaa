import Foundation
import KVOKit

/// Makes the objects of an archive or a patch, and keeps them by number.
///
/// Every object is made with `init()` before any is filled, so a reference can be decoded wherever it points, and nothing
/// recurses. A value's `init(from:)` may look at the objects that it decodes, so plain values, constants and direct links come
/// first. The other links, and any that an observer would hear of, are stored once they have all been decoded. Values that hash
/// objects are left to a ``HashingQueue``.
final class DocumentReader {
  final class Member {
    let number: Int
    let type: ArchivedClass
    fileprivate(set) var object: AnyObject
    /// Nil once it has been filled.
    fileprivate var record: KeyedDecodingContainer<Key>?
    /// The number of the object whose `init()` made it, if any did.
    fileprivate var maker: Int?
    fileprivate var isHeldByLowerNumber: Bool = false
    /// Whether the ``HashingQueue`` has yet to begin on a value for it.
    var isQueued: Bool = false
    /// The values that patches have replaced in its constants. Optimised code reads a constant without retaining it.
    var formerConstants: [Any] = []

    fileprivate init(_ number: Int, _ type: ArchivedClass, _ record: KeyedDecodingContainer<Key>) {
      (self.number, self.type, object, self.record) = (number, type, type.type.init(), record)
    }
  }

  private let catalog: ClassCatalog
  private var classes: [String: ArchivedClass] = [:]
  private var members: [Int: Member] = [:]
  /// Nil until it is needed, which for most archives is never.
  private var membersByID: [ObjectIdentifier: Member]?
  /// The objects of classes that the program lacks. That is an error only if a property that it has refers to one.
  private var unknownClassNames: [Int: String] = [:]
  /// Those that the data has values for. The feed ignores the others, so a replica may do as it likes with them.
  private var followedFields: Set<ObjectIdentifier> = []

  /// What has been read since the last `commit` or `rollBack`.
  private var newcomers: [Member] = []
  private var unknownNewcomers: [Int] = []
  private var firstRecords: [(type: ArchivedClass, record: KeyedDecodingContainer<Key>)] = []
  private var links: [(member: Member, field: ArchivedField, value: Any)] = []
  private var hasFilledObservedProperty: Bool = false
  /// That of the object whose strong property is being decoded.
  private var holderNumber: Int = .max

  let hashingQueue: HashingQueue = HashingQueue()
  private(set) lazy var references: References = References(object: { [unowned self] number in
    if let member: Member = try member(number) {
      if holderNumber < number { member.isHeldByLowerNumber = true }
      if member.isQueued { hashingQueue.noteReference(to: member) }
      return member.object
    }
    let name: String = unknownClassNames[number] ?? ""
    throw ArchiveError(
      .unknownClass,
      """
      Object \(number) is of class "\(name)", which is not among the archiver's subclasses. If that is a subclass's \
      archiveName, its base class must declare `class var archiveName`.
      """)
  })

  init(_ catalog: ClassCatalog) {
    self.catalog = catalog
  }

  /// Nil for an object of a class that the program lacks.
  func member(_ number: Int) throws(ArchiveError) -> Member? {
    if let member: Member = members[number] { return member }
    guard unknownClassNames[number] != nil else { throw ArchiveError(.damaged, "There is no object \(number).") }
    return nil
  }

  private func member(with id: ObjectIdentifier) -> Member? {
    indexMembers()
    return membersByID?[id]
  }

  private func indexMembers() {
    guard membersByID == nil else { return }
    membersByID = Dictionary(members.values.lazy.map { (ObjectIdentifier($0.object), $0) }) { first, _ in first }
  }

  func followedField(at offset: Int, of owner: ObjectIdentifier) -> (Member, ArchivedField)? {
    guard let member: Member = member(with: owner) else { return nil }
    return member.type.fields.first { $0.stored.offset == offset && followedFields.contains(ObjectIdentifier($0)) }
      .map { (member, $0) }
  }

  /// A weak link to an object outside the document, such as a delegate, counts as none.
  func areSameInDocument(_ one: Any, _ other: Any, of field: ArchivedField) -> Bool {
    func target(_ value: Any) -> Member? {
      StoredField.objects(in: value).first.flatMap { member(with: ObjectIdentifier($0)) }
    }
    return field.stored.isWeak ? target(one) === target(other) : Differences.areSame(one, other)
  }

  // MARK: - An archive

  func load<Root: Archivable>(_ type: Root.Type, from data: Data, version: Int) throws(ArchiveError)
    -> (root: Root, position: FeedPosition?)
  {
    var loaded: (root: Root, position: FeedPosition?)?
    do {
      try references.decode(data) { [self] decoder in
        guard let archive: KeyedDecodingContainer<Key> = try? decoder.container(keyedBy: Key.self),
          archive.contains(.format)
        else { throw ArchiveError(.damaged, "The data is JSON, but not an archive: it has no \"format\".") }
        let position: FeedPosition? = try Self.readHeader(of: archive, version: version)
        let root: Root = try withBatchedChanges {
          try makeObjects(from: archive.nestedUnkeyedContainer(forKey: .objects))
          let root: Root = try references.object(Format.rootNumber, as: type)
          try fillObjects()
          storeLinks()
          try fillHashedValues(store)
          return root
        }
        if hasFilledObservedProperty { try withBatchedChanges(takeBackReactions) }
        loaded = (root, position)
      }
    } catch {
      Disposal.release(rollBack())
      throw error
    }
    commit()
    if loaded?.position != nil { indexMembers() }
    guard let loaded else { throw ArchiveError(.damaged, "The data is not an archive.") }
    return loaded
  }

  private static func readHeader(of archive: KeyedDecodingContainer<Key>, version: Int) throws -> FeedPosition? {
    try Format.check(archive.decode(Int.self, forKey: .format))
    let found: Int = try archive.decode(Int.self, forKey: .version)
    guard found <= version else {
      throw ArchiveError(.newerVersion, "The archive is of version \(found), and this program reads up to \(version).")
    }
    return try archive.decodeIfPresent(String.self, forKey: .feed).map {
      FeedPosition(feed: $0, number: try archive.decode(Int.self, forKey: .patch))
    }
  }

  /// Observers that `init()` has set up take the filling for an edit, and may have stamped a date or counted a revision.
  private func takeBackReactions() throws {
    for member in newcomers {
      for field in member.type.fields where field.stored.role == .wrapped && field.hashing == nil {
        if let value: Any = try decode(field, of: member) { correct(in: member, field, value) }
      }
    }
    try fillHashedValues { [self] member, field, value in
      if field.stored.role == .wrapped { correct(in: member, field, value) }
    }
  }

  private func correct(in member: Member, _ field: ArchivedField, _ value: Any) {
    if !areSameInDocument(value, field.value(in: member.object), of: field) { field.store(value, in: member.object) }
  }

  // MARK: - A table of objects

  func makeObjects(from table: any UnkeyedDecodingContainer) throws {
    var table: any UnkeyedDecodingContainer = table
    members.reserveCapacity(table.count ?? 0)
    while !table.isAtEnd {
      let record: KeyedDecodingContainer<Key> = try table.nestedContainer(keyedBy: Key.self)
      let (number, name): (Int, String) = (
        try record.decode(Int.self, forKey: .number), try record.decode(String.self, forKey: .className)
      )
      guard members[number] == nil, unknownClassNames[number] == nil else {
        throw ArchiveError(.damaged, "Two objects have the number \(number).")
      }
      guard let type: ArchivedClass = try archivedClass(named: name, firstSeenIn: record) else {
        guard number != Format.rootNumber else {
          throw ArchiveError(
            .wrongType, "The root is of class \"\(name)\", which is neither the one asked for nor listed.")
        }
        unknownClassNames[number] = name
        unknownNewcomers.append(number)
        continue
      }
      let member = Member(number, type, record)
      members[number] = member
      newcomers.append(member)
    }
    var adopted: [ObjectIdentifier: Int] = [:]
    for member in newcomers { adoptChildren(of: member, &adopted) }
    if membersByID != nil { for member in newcomers { membersByID?[ObjectIdentifier(member.object)] = member } }
    try checkForHiddenRenames()
  }

  /// A writer gives all the records of a class the same keys, so the first stands for the others.
  private func checkForHiddenRenames() throws {
    holderNumber = .max
    for (type, record) in firstRecords {
      try type.hiddenRenames?.check(record, for: type.fields.map { ($0, [$0.key]) }) { field, key in
        _ = try decode(field, from: record, forKey: key)
      }
    }
  }

  private func archivedClass(named name: String, firstSeenIn record: KeyedDecodingContainer<Key>) throws
    -> ArchivedClass?
  {
    if let known: ArchivedClass = classes[name] { return known }
    guard let type: ArchivedClass = try catalog.archivedClass(named: name) else { return nil }
    classes[name] = type
    firstRecords.append((type, record))
    followedFields.formUnion(type.fields.filter { $0.key(in: record) != nil }.map(ObjectIdentifier.init))
    return type
  }

  /// Fills the object that `init()` has put in a constant, and not a new one, so that what `init()` did with it holds.
  ///
  /// - Parameter adopted: The number that each such object has been given. `init()` may have put it in several constants.
  private func adoptChildren(of owner: Member, _ adopted: inout [ObjectIdentifier: Int]) {
    for field in owner.type.ownChildren {
      guard let record: KeyedDecodingContainer<Key> = owner.record, let key: Key = field.key(in: record),
        let number: Int = try? record.decode(Int.self, forKey: key), number != Format.rootNumber,
        let child: Member = members[number], child.record != nil, child !== owner,
        child.maker ?? owner.number == owner.number,
        let object: AnyObject = field.object(in: owner.object), type(of: object) == child.type.type,
        adopted[ObjectIdentifier(object)] ?? number == number
      else { continue }
      (child.object, child.maker) = (object, owner.number)
      adopted[ObjectIdentifier(object)] = number
      adoptChildren(of: child, &adopted)
    }
  }

  /// All but the values that hash objects. The caller must be in a batch.
  func fillObjects() throws {
    try fill(.plainValues, store)
    try fill(.constantObjects, store)
    try fill(.directLinks) { member, field, value in
      if field.stored.isUnwatched(in: member.object) {
        storeLink(in: member, field, value)
      } else {
        links.append((member, field, value))
      }
    }
    try fill(.otherConstants, store)
    try fill(.otherLinks) { links.append(($0, $1, $2)) }
  }

  private func fill(_ stage: ArchivedField.Stage, _ store: (Member, ArchivedField, Any) -> Void) throws {
    try forEachField(of: stage) { member, field in
      if let value: Any = try decode(field, of: member) { store(member, field, value) }
    }
  }

  private func forEachField(of stage: ArchivedField.Stage, _ body: (Member, ArchivedField) throws -> Void) rethrows {
    guard !newcomers.isEmpty, classes.values.contains(where: { !$0.fieldsByStage[stage.rawValue].isEmpty }) else {
      return
    }
    for member in newcomers {
      for field in member.type.fieldsByStage[stage.rawValue] { try body(member, field) }
    }
  }

  private func fillHashedValues(_ store: @escaping (Member, ArchivedField, Any) -> Void) throws {
    forEachField(of: .hashedObjects) { member, field in
      hashingQueue.add(for: member) { [unowned self] in
        let value: Any? = try decode(field, of: member)
        return { if let value { store(member, field, value) } }
      }
    }
    try hashingQueue.run()
  }

  /// A patch must be checked before anything is stored, so this hashes the objects as they are before it.
  func draftHashedValues() throws {
    try fill(.hashedObjects) { links.append(($0, $1, $2)) }
  }

  /// Has the queue replace each draft that the patch's changes have made wrong.
  ///
  /// - Parameter unheard: Runs a store, which may be to an object that has joined the document by then.
  func queueHashedValues(_ unheard: @escaping (() -> Void) -> Void) {
    forEachField(of: .hashedObjects) { member, field in
      hashingQueue.add(for: member) { [unowned self] in
        let value: Any? = try? decode(field, of: member)
        return { [unowned self] in if let value { unheard { correct(in: member, field, value) } } }
      }
    }
  }

  /// The caller must be in a batch.
  func storeLinks() {
    exchange(&links, with: []).forEach(storeLink)
  }

  private func storeLink(in member: Member, _ field: ArchivedField, _ value: Any) {
    if field.stored.isWeak, areSameInDocument(field.value(in: member.object), value, of: field) { return }
    store(in: member, field, value)
  }

  private func store(in member: Member, _ field: ArchivedField, _ value: Any) {
    if field.store(value, in: member.object) { hasFilledObservedProperty = true }
  }

  /// Nil if the record has no value for the property.
  private func decode(_ field: ArchivedField, of member: Member) throws(ArchiveError) -> Any? {
    guard let record: KeyedDecodingContainer<Key> = member.record else { return nil }
    holderNumber = field.stored.isLink ? member.number : .max
    if let value: Any = field.shortcut?.decode(from: record, forKey: field.key, references) { return .some(value) }
    guard let key: Key = field.key(in: record) else { return nil }
    do {
      return .some(try decode(field, from: record, forKey: key))
    } catch {
      throw ArchiveError(error, otherwise: .damaged).located(
        in: member.type.name, key: field.name, object: member.number)
    }
  }

  private func decode(_ field: ArchivedField, from record: KeyedDecodingContainer<Key>, forKey key: Key) throws -> Any {
    guard field.stored.isWeak else { return try record.decode(field.codableType(), forKey: key) }
    return try field.weakValue(for: record.decodeIfPresent(Int.self, forKey: key), references)
  }

  func commit() {
    for member in exchange(&newcomers, with: []) { member.record = nil }
    (unknownNewcomers, firstRecords) = ([], [])
  }

  /// Forgets the objects that have been read since the last commit, and returns them.
  func rollBack() -> [Member] {
    links = []
    for (type, _) in firstRecords { classes[type.name] = nil }
    let numbers: [Int] = newcomers.map(\.number) + unknownNewcomers
    commit()
    return remove(numbers)
  }

  // MARK: - Letting go

  func remove(_ numbers: [Int]) -> [Member] {
    numbers.compactMap { number in
      unknownClassNames[number] = nil
      guard let member: Member = members.removeValue(forKey: number) else { return nil }
      membersByID?[ObjectIdentifier(member.object)] = nil
      return member
    }
  }

  /// Disposes of the objects that the root does not lead to, such as those that only passed-over keys referred to.
  func releaseObjects(keeping root: AnyObject?) {
    // An archiver numbers the objects as it finds them, so this nearly always shows that the root leads to all.
    if root != nil, members.values.allSatisfy({ $0.isHeldByLowerNumber || $0.number == Format.rootNumber }) { return }
    var unvisited: [AnyObject] = root.map { [$0] } ?? []
    indexMembers()
    var unreached: [ObjectIdentifier: Member] = exchange(&membersByID, with: nil) ?? [:]
    members = [:]
    while let object: AnyObject = unvisited.popLast() {
      if let member: Member = unreached.removeValue(forKey: ObjectIdentifier(object)) { unvisited += member.targets }
    }
    Disposal.release(Array(exchange(&unreached, with: [:]).values))
  }
}

extension DocumentReader.Member {
  var isFilled: Bool { record == nil }
  var links: [ArchivedField] { type.fields.filter(\.stored.isLink) }
  /// The objects that it holds strongly.
  var targets: [AnyObject] { links.flatMap { StoredField.objects(in: $0.value(in: object)) } }

  /// Releases the object, though the member may be kept for a while.
  func letGo() {
    object = NSNull()
  }
}
