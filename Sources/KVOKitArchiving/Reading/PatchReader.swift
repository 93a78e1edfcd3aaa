import Foundation
import KVOKit

/// Applies one patch to a replica. All of it is read and checked before anything is stored.
final class PatchReader {
  private typealias Member = MemberTable.Member
  private typealias Plan = PropertyChange.Plan

  private let members: MemberTable
  private let classes: SeenClasses
  private var maker: ObjectMaker
  /// Nil if no object joins.
  private var filler: ObjectFiller?
  private var joiningNumbers: Set<Int> = []
  private var changes: [PropertyChange] = []
  private var changed: Set<PropertyKey> = []
  private var departures: [Int] = []
  /// Those that have left, or were made for a patch that turned out to be bad.
  private var departed: [Member] = []

  init(_ members: MemberTable, _ classes: SeenClasses) {
    (self.members, self.classes, maker) = (members, classes, ObjectMaker(members, classes))
  }

  /// The caller must be in a batch.
  func read(_ data: Data, after position: FeedPosition) throws(ArchiveError) {
    do {
      try members.references.decode(data) { [self] decoder in
        guard var patch: any UnkeyedDecodingContainer = try? decoder.unkeyedContainer(),
          let format: Int = try? patch.decode(Int.self)
        else { throw ArchiveError(.damaged, "The data is JSON, but not a patch: it does not begin with a format.") }
        try Format.check(format)
        try Checksum.check(data)
        try Self.check(FeedPosition(feed: patch.decode(String.self), number: patch.decode(Int.self)), follows: position)

        try readObjects(from: patch.nestedUnkeyedContainer())
        var list: any UnkeyedDecodingContainer = try patch.nestedUnkeyedContainer()
        while !list.isAtEnd { try readChange(from: list.nestedUnkeyedContainer()) }
        departures = try patch.decode([Int].self)
        for number in departures { _ = try members.member(number) }
        if departures.contains(Format.rootNumber) { throw ArchiveError(.damaged, "The patch removes the root.") }
      }
    } catch {
      (changes, filler) = ([], nil)
      departed = maker.rollBack()
      throw error
    }
  }

  private static func check(_ patch: FeedPosition, follows replica: FeedPosition) throws(ArchiveError) {
    guard patch.feed == replica.feed else {
      throw ArchiveError(.otherFeed, "The patch is of feed \(patch.feed), and the replica follows \(replica.feed).")
    }
    guard patch.number > replica.number else {
      throw ArchiveError(.repeated, "This is patch \(patch.number), and the replica has all up to \(replica.number).")
    }
    guard patch.number - 1 == replica.number else {
      throw ArchiveError(
        .outOfOrder, "This is patch \(patch.number), and the replica needs \(replica.number + 1) next.")
    }
  }

  private func readObjects(from list: any UnkeyedDecodingContainer) throws {
    try maker.makeObjects(from: list)
    guard !maker.records.all.isEmpty else { return }
    joiningNumbers = Set(maker.records.all.map(\.member.number))
    filler = ObjectFiller(maker.records, members, classes)
    try filler?.fill()
    try filler?.draftHashedValues()
  }

  private func readChange(from parts: any UnkeyedDecodingContainer) throws {
    var parts: any UnkeyedDecodingContainer = parts
    let (verb, number, name): (ChangeVerb, Int, String) = (
      try parts.decode(ChangeVerb.self), try parts.decode(Int.self), try parts.decode(String.self)
    )
    // As in an archive, what the program lacks is passed over.
    guard let member: Member = try members.member(number), let field: ArchivedField = member.type.field(named: name)
    else {
      return
    }
    do {
      guard field.stored.role == .wrapped || field.mayChange && verb == .set else {
        throw ArchiveError(.wrongType, "The patch changes a constant.")
      }
      let property = PropertyKey(owner: ObjectIdentifier(member.object), offset: field.stored.offset)
      guard !joiningNumbers.contains(number), changed.insert(property).inserted else {
        throw ArchiveError(.damaged, "The patch has the property twice.")
      }
      changes.append(try change(verb, to: field, of: member, from: parts))
    } catch {
      throw ArchiveError(error, otherwise: .damaged).located(in: member.type.name, key: field.name, object: number)
    }
  }

  private func change(
    _ verb: ChangeVerb, to field: ArchivedField, of member: Member, from parts: any UnkeyedDecodingContainer
  ) throws -> PropertyChange {
    var parts: any UnkeyedDecodingContainer = parts
    if verb == .edit { parts = try parts.nestedUnkeyedContainer() }
    var change = PropertyChange(
      members: members, member: member, field: field, verb: verb,
      plans: try plans(verb, for: field, of: member, from: parts))
    guard field.hashing != nil else { return change }
    if verb == .edit, field.stored.type is any KeyedPatchable.Type {
      for _ in 0..<parts.skipSteps(.remove) { change.removals.append(change.plans.removeFirst()) }
    }
    change.reread = { [unowned self, parts] in try? plans(verb, for: field, of: member, from: parts) }
    return change
  }

  /// - Parameter content: The steps of an edit, or the rest of a change that sets a value.
  private func plans(
    _ verb: ChangeVerb, for field: ArchivedField, of member: Member, from content: any UnkeyedDecodingContainer
  ) throws -> [Plan] {
    var parts: any UnkeyedDecodingContainer = content
    if verb == .edit {
      guard let patchable: any Patchable.Type = field.patchable else {
        throw ArchiveError(.wrongType, "The patch has an edit, which \(field.stored.type) does not take.")
      }
      return try patchable.plans(for: field.value(in: member.object), from: &parts)
    }
    guard field.stored.isWeak else {
      let value: Any = try parts.decode(field.codableType())
      return [{ _ in Edit(old: nil, new: .some(value)) }]
    }
    let value: Any = try field.weakValue(for: parts.decode(Int?.self), members.references)
    return [
      { [members] in members.areSameInDocument($0, value, of: field) ? nil : Edit(old: nil, new: .some(value)) }
    ]
  }

  /// The caller must be in the batch in which the patch was read.
  ///
  /// - Throws: Only if hash values never settle, which does not show before the stores have been made.
  func commit(unheardBy log: StoreLog) throws {
    let (changes, filler): ([PropertyChange], ObjectFiller?) = (
      exchange(&self.changes, with: []), exchange(&self.filler, with: nil)
    )
    defer { departed = members.remove(departures) }
    let hashed = HashedChanges(changes.filter { $0.field.hashing != nil }, unheardBy: log)
    filler?.storeLinks()
    hashed.removeKeys()
    for change in changes where change.field.hashing == nil { change.make(change.plans, unheardBy: log) }

    // A new object may have joined the document by the time of such a store.
    let joining: [HashedValue]? = filler?.hashedValues { store in
      log.skipNextStore(true)
      store()
      log.skipNextStore(false)
    }
    try hashed.finish(with: joining ?? [])
  }

  func releaseDeparted() {
    Disposal.release(exchange(&departed, with: []))
  }
}
