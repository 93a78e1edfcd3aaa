import Foundation
import KVOKit

/// Numbers the objects of a document, and encodes them.
///
/// All the objects are found before any is encoded, since only then is it known which weak links stay within the document.
final class DocumentWriter {
  /// An object of the document.
  final class Member {
    let number: Int
    let id: ObjectIdentifier
    let type: ArchivedClass
    /// Without those that are ignored.
    let fields: [ArchivedField]
    /// Nil for the root, which a feed must not keep alive.
    fileprivate let object: AnyObject?
    /// By offset, the value last written of each field that may run ahead of its stores.
    var writtenValues: [Int: Any] = [:]
    /// By offset, the `hashSum` that each set or dictionary with objects in its keys had when it was last sent.
    var hashSums: [Int: Int] = [:]
    /// Whether the patch that is being made is its last.
    var isLeaving: Bool = false

    fileprivate init(_ object: AnyObject, number: Int, _ choice: Choice) {
      (self.number, id, type, fields) = (number, ObjectIdentifier(object), choice.type, choice.fields)
      self.object = number == Format.rootNumber ? nil : object
    }
  }

  fileprivate typealias Choice = (type: ArchivedClass, fields: [ArchivedField])

  let root: WeakHandle
  private(set) var members: [ObjectIdentifier: Member] = [:]
  /// Is told of the weak targets in each value that is encoded. Only a feed needs them.
  var noteWeakTargets: ((Set<ObjectIdentifier>, Member, ArchivedField) -> Void)?

  private let catalog: ClassCatalog
  private let ignored: [AnyKeyPath]
  private let site: CallSite
  /// Nil for a class that is no part of a document.
  private var choices: [ObjectIdentifier: Choice?] = [:]
  private var nextNumber: Int = Format.rootNumber
  /// Those that have been given a number since `takeNewcomers`.
  private var newcomers: [Member] = []
  private var exploredCount: Int = 0

  /// About the value that is being encoded. The first two are kept only for a feed.
  private var current: (held: Set<ObjectIdentifier>, weak: Set<ObjectIdentifier>, hasOutsider: Bool) = ([], [], false)
  private(set) lazy var references: References = References(number: { [unowned self] in number(of: $0) })

  init(of root: AnyObject, _ catalog: ClassCatalog, ignoring ignored: [AnyKeyPath], _ site: CallSite) {
    (self.root, self.catalog, self.ignored, self.site) = (WeakHandle(root), catalog, ignored, site)
  }

  func value(of field: ArchivedField, in member: Member) -> Any {
    field.stored.mayRunAhead
      ? member.writtenValues[field.stored.offset] ?? presentValue(of: field, in: member)
      : presentValue(of: field, in: member)
  }

  /// The caller must be keeping the root alive.
  func presentValue(of field: ArchivedField, in member: Member) -> Any {
    field.value(in: (member.object ?? root.object).unsafelyUnwrapped)
  }

  // MARK: - Finding the objects

  /// Returns all the members, in the order of their numbers.
  func admitRoot() throws(ArchiveError) -> [Member] {
    if let root: AnyObject = root.object { try admit(root) }
    try explore()
    return takeNewcomers()
  }

  /// Numbers the objects in a value that have no number yet. `explore` goes on from them.
  func admitObjects(in value: Any, of field: ArchivedField, in member: Member) throws(ArchiveError) {
    guard field.stored.isLink else { return }
    do {
      _ = try field.codableType()
      for object in StoredField.objects(in: value) where members[ObjectIdentifier(object)] == nil { try admit(object) }
    } catch {
      throw error.located(in: member.type.name, key: field.name, object: nil)
    }
  }

  func explore() throws(ArchiveError) {
    while exploredCount < newcomers.count {
      let member: Member = newcomers[exploredCount]
      exploredCount += 1
      for field in member.fields where field.stored.isLink || field.stored.mayRunAhead {
        let value: Any = presentValue(of: field, in: member)
        if field.stored.mayRunAhead { member.writtenValues[field.stored.offset] = .some(value) }
        if field.hashing == .inKeys, noteWeakTargets != nil {
          member.hashSums[field.stored.offset] = (value as? any KeyedPatchable)?.hashSum
        }
        try admitObjects(in: value, of: field, in: member)
      }
    }
  }

  func takeNewcomers() -> [Member] {
    exploredCount = 0
    return exchange(&newcomers, with: [])
  }

  func forget(_ member: Member) {
    members[member.id] = nil
  }

  private func admit(_ object: AnyObject) throws(ArchiveError) {
    let type = ObjectIdentifier(type(of: object))
    guard let choice: Choice? = choices[type] else {
      choices[type] = .some(try choose(for: object))
      return try admit(object)
    }
    guard let choice else { return }
    let member = Member(object, number: nextNumber, choice)
    nextNumber += 1
    members[member.id] = member
    newcomers.append(member)
  }

  private func choose(for object: AnyObject) throws(ArchiveError) -> Choice? {
    guard let archivable = type(of: object) as? any Archivable.Type else {
      // Anything else is the private storage of a value, which that value's own code encodes.
      guard object is any KeyValueObservable || object is any Encodable else { return nil }
      throw ArchiveError(
        .notArchivable,
        "The class \(type(of: object)) is not Archivable, so its objects would lose their identity. Make it so, or a struct."
      )
    }
    let type: ArchivedClass = try catalog.archivedClass(for: archivable)
    let leftOut: [String] = StoredField.names(of: ignored, in: object, reportingAt: site)
    return (type, type.fields.filter { !leftOut.contains($0.name) })
  }

  // MARK: - Encoding

  func archive(_ all: [Member], version: Int, position: FeedPosition?) throws(ArchiveError) -> Data {
    try references.encode(inLines: position == nil) { [self] encoder in
      var archive: KeyedEncodingContainer<Key> = encoder.container(keyedBy: Key.self)
      try archive.encode(Format.number, forKey: .format)
      try archive.encode(version, forKey: .version)
      try archive.encodeIfPresent(position?.feed, forKey: .feed)
      try archive.encodeIfPresent(position?.number, forKey: .patch)
      try encode(all, to: archive.nestedUnkeyedContainer(forKey: .objects))
    }
  }

  func encode(_ members: [Member], to table: any UnkeyedEncodingContainer) throws {
    var table: any UnkeyedEncodingContainer = table
    let strongReferences = References(number: { self.members[ObjectIdentifier($0)]?.number })
    for member in members {
      var record: KeyedEncodingContainer<Key> = table.nestedContainer(keyedBy: Key.self)
      try record.encode(member.type.name, forKey: .className)
      try record.encode(member.number, forKey: .number)
      for field in member.fields {
        let value: Any = value(of: field, in: member)
        if let shortcut: Shortcut = field.shortcut {
          try shortcut.encode(value, to: &record, forKey: field.key, strongReferences)
        } else {
          try encode(value, of: field, in: member) { try record.encode($0, forKey: field.key) }
        }
      }
    }
  }

  /// - Parameters:
  ///   - steps: What to write in place of `value`, which then has just their contents.
  ///   - write: Puts what it is given into a container.
  func encode(
    _ value: Any, as steps: [Step]? = nil, of field: ArchivedField, in member: Member,
    _ write: (any Encodable) throws -> Void
  ) throws(ArchiveError) {
    current.hasOutsider = false
    if noteWeakTargets != nil {
      current.held = field.stored.isLink ? Set(StoredField.objects(in: value).map(ObjectIdentifier.init)) : []
      current.weak = []
    }
    do {
      if field.stored.isWeak {
        try write(StoredField.objects(in: value).first.flatMap(number))
      } else {
        try write(steps ?? field.encodable(value))
        if current.hasOutsider { try checkLoads(steps?.compactMap(\.content) ?? [field.encodable(value)]) }
      }
    } catch {
      throw ArchiveError(error, otherwise: .notArchivable).located(in: member.type.name, key: field.name, object: nil)
    }
    noteWeakTargets?(current.weak, member, field)
  }

  private func number(of object: AnyObject) -> Int? {
    let id = ObjectIdentifier(object)
    let isWeak: Bool = noteWeakTargets != nil && !current.held.contains(id)
    if isWeak { current.weak.insert(id) }
    if let member: Member = members[id], !(member.isLeaving && isWeak) { return member.number }
    current.hasOutsider = true
    return nil
  }

  /// A reference out of the document is written as null, which suits a weak one but not an unowned one.
  private func checkLoads(_ values: [any Encodable]) throws(ArchiveError) {
    var objects: [Int: AnyObject] = [:]
    let trial = References(
      number: { [self] object in
        let number: Int? = number(of: object)
        if let number { objects[number] = object }
        return number
      }, object: { objects[$0] ?? NSNull() })
    for value in values {
      guard let type = type(of: value) as? any Decodable.Type else { continue }
      do {
        try trial.decode(trial.encode(value.encode)) { _ = try type.init(from: $0) }
      } catch {
        throw ArchiveError(.notArchivable, "The value cannot do without an object that is outside the document.")
      }
    }
  }
}
