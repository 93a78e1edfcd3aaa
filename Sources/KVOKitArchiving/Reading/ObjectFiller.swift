import KVOKit

/// Gives new objects the values in their records. The caller must be in a batch.
///
/// A value's `init(from:)` may look at the objects that it decodes, so plain values, constants and direct links come first.
/// The other links, and any that an observer would hear of, wait for `storeLinks`, so that a patch can be checked whole before
/// anything is heard. Values that hash objects come last: see ``HashedValue``.
final class ObjectFiller {
  private typealias Member = MemberTable.Member
  private typealias Record = Records.Record

  private let records: Records
  private let members: MemberTable
  private let classes: SeenClasses
  private let references: References
  private var waitingLinks: [(value: Any, field: ArchivedField, member: Member)] = []
  private(set) var hasFilledObservedProperty: Bool = false

  init(_ records: Records, _ members: MemberTable, _ classes: SeenClasses) {
    (self.records, self.members, self.classes) = (records, members, classes)
    references = members.references
  }

  /// Decodes all but the values that hash objects.
  func fill() throws(ArchiveError) {
    try fill(.plainValues, store)
    try fill(.constantObjects, store)
    try fill(.directLinks) { value, field, member in
      if field.stored.isUnwatched(in: member.object) {
        storeLink(value, in: field, of: member)
      } else {
        postpone(value, for: field, of: member)
      }
    }
    try fill(.otherConstants, store)
    try fill(.otherLinks, postpone)
  }

  /// Shows that the values that hash objects can be decoded, and leaves a first version of each to `storeLinks`.
  func draftHashedValues() throws(ArchiveError) {
    try fill(.hashedObjects, postpone)
  }

  func storeLinks() {
    for (value, field, member) in exchange(&waitingLinks, with: []) { storeLink(value, in: field, of: member) }
  }

  /// The last object's come first. An archiver numbers an object before those that it holds, so that order suits a tree.
  ///
  /// - Parameter perform: Runs each store.
  func hashedValues(storingThrough perform: @escaping (() -> Void) -> Void = { $0() }) -> [HashedValue] {
    var values: [HashedValue] = []
    forEachField(of: .hashedObjects) { field, record in
      values.append(
        HashedValue(field, of: record.member) {
          try self.value(of: field, in: record)
        } store: { value in
          perform { self.store(value, in: field, of: record.member) }
        })
    }
    return values.reversed()
  }

  /// Observers that `init()` has set up take the filling for an edit, and may have stamped a date or counted a revision.
  func takeBackReactions() throws {
    for record in records.all {
      let object: AnyObject = record.member.object
      for field in record.member.type.fields where field.stored.role == .wrapped && field.hashing == nil {
        guard let value: Any = try value(of: field, in: record) else { continue }
        if !members.areSameInDocument(value, field.value(in: object), of: field) { field.store(value, in: object) }
      }
    }
    try HashedValue.settle(hashedValues().filter { $0.field.stored.role == .wrapped })
  }

  private func fill(_ stage: ArchivedField.Stage, _ take: (Any, ArchivedField, Member) -> Void) throws(ArchiveError) {
    try forEachField(of: stage) { (field, record) throws(ArchiveError) in
      guard !storeDirectly(field, in: record), let value: Any = try value(of: field, in: record)
      else { return }
      take(value, field, record.member)
    }
  }

  private func forEachField<Failure>(
    of stage: ArchivedField.Stage, _ body: (ArchivedField, Record) throws(Failure) -> Void
  ) throws(Failure) {
    guard classes.haveFields(of: stage) else { return }
    for record in records.all {
      for field in record.member.type.fieldsByStage[stage.rawValue] { try body(field, record) }
    }
  }

  private func value(of field: ArchivedField, in record: Record) throws(ArchiveError) -> Any? {
    members.holderNumber = field.stored.isLink ? record.member.number : .max
    return try records.value(of: field, in: record, references)
  }

  /// Saves a box and a cast for a value that is decoded already, if nothing observes its property.
  ///
  /// - Returns: Whether it has stored the value. If not, `value(of:in:)` gives the value or the error.
  private func storeDirectly(_ field: ArchivedField, in record: Record) -> Bool {
    guard let value: Shortcut.Value = records.decodedValue(of: field, in: record),
      let address: UnsafeMutableRawPointer = field.unwatchedAddress(in: record.member.object)
    else { return false }
    if field.stored.isLink { members.holderNumber = record.member.number }
    return (try? value.write(to: address, references)) != nil
  }

  private func postpone(_ value: Any, for field: ArchivedField, of member: Member) {
    waitingLinks.append((value, field, member))
  }

  private func storeLink(_ value: Any, in field: ArchivedField, of member: Member) {
    if field.stored.isWeak, members.areSameInDocument(field.value(in: member.object), value, of: field) { return }
    store(value, in: field, of: member)
  }

  private func store(_ value: Any, in field: ArchivedField, of member: Member) {
    if field.store(value, in: member.object) { hasFilledObservedProperty = true }
  }
}
