import Foundation
import KVOKit

/// Applies one patch to a replica. All of it is read and checked before anything is stored.
///
/// The patch may change what objects are hashed by. So members and keys are removed first, under their old hash values, and
/// are put in last, under their new ones.
final class PatchReader {
  private typealias Member = DocumentReader.Member
  private typealias Plan = (Any) -> Edit<Any>?

  private struct Change {
    let member: Member
    let field: ArchivedField
    /// The steps that remove objects from a set, or keys with objects from a dictionary.
    var removals: [Plan] = []
    var plans: [Plan]
    /// Reads `plans` afresh. Nil unless that hashes objects.
    var reread: (() throws -> [Plan])?
  }

  private let document: DocumentReader
  private var changes: [Change] = []
  private var changed: Set<PropertyKey> = []
  private var departures: [Int] = []
  /// Those that have left, or were made for a patch that turned out to be bad.
  private var departed: [Member] = []

  init(_ document: DocumentReader) {
    self.document = document
  }

  /// The caller must be in a batch.
  func read(_ data: Data, after position: FeedPosition) throws(ArchiveError) {
    do {
      try document.references.decode(data) { [self] decoder in
        guard var patch: any UnkeyedDecodingContainer = try? decoder.unkeyedContainer(),
          let format: Int = try? patch.decode(Int.self)
        else { throw ArchiveError(.damaged, "The data is JSON, but not a patch: it does not begin with a format.") }
        try Format.check(format)
        try Checksum.check(data)
        try Self.check(FeedPosition(feed: patch.decode(String.self), number: patch.decode(Int.self)), follows: position)

        try document.makeObjects(from: patch.nestedUnkeyedContainer())
        try document.fillObjects()
        try document.draftHashedValues()
        var list: any UnkeyedDecodingContainer = try patch.nestedUnkeyedContainer()
        while !list.isAtEnd { try readChange(from: list.nestedUnkeyedContainer()) }
        departures = try patch.decode([Int].self)
        for number in departures { _ = try document.member(number) }
        if departures.contains(Format.rootNumber) { throw ArchiveError(.damaged, "The patch removes the root.") }
      }
    } catch {
      changes = []
      departed = document.rollBack()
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

  private func readChange(from parts: any UnkeyedDecodingContainer) throws {
    var parts: any UnkeyedDecodingContainer = parts
    let (verb, number, name): (ChangeVerb, Int, String) = (
      try parts.decode(ChangeVerb.self), try parts.decode(Int.self), try parts.decode(String.self)
    )
    // As in an archive, what the program lacks is passed over.
    guard let member: Member = try document.member(number), let field: ArchivedField = member.type.field(named: name)
    else {
      return
    }
    do {
      guard field.stored.role == .wrapped || field.mayChange && verb == .set else {
        throw ArchiveError(.wrongType, "The patch changes a constant.")
      }
      let property = PropertyKey(owner: ObjectIdentifier(member.object), offset: field.stored.offset)
      guard member.isFilled, changed.insert(property).inserted else {
        throw ArchiveError(.damaged, "The patch has the property twice.")
      }
      changes.append(try change(verb, to: field, of: member, from: parts))
    } catch {
      throw ArchiveError(error, otherwise: .damaged).located(in: member.type.name, key: field.name, object: number)
    }
  }

  private func change(
    _ verb: ChangeVerb, to field: ArchivedField, of member: Member, from parts: any UnkeyedDecodingContainer
  ) throws -> Change {
    var parts: any UnkeyedDecodingContainer = parts
    if verb == .edit { parts = try parts.nestedUnkeyedContainer() }
    var change = Change(member: member, field: field, plans: try plans(verb, for: field, of: member, from: parts))
    guard field.hashing != nil else { return change }
    if verb == .edit, field.stored.type is any KeyedPatchable.Type {
      for _ in 0..<parts.skipSteps(.remove) { change.removals.append(change.plans.removeFirst()) }
    }
    change.reread = { [unowned self, parts] in try plans(verb, for: field, of: member, from: parts) }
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
    let value: Any = try field.weakValue(for: parts.decode(Int?.self), document.references)
    return [
      { [document] in document.areSameInDocument($0, value, of: field) ? nil : Edit(old: nil, new: .some(value)) }
    ]
  }

  /// The caller must be in the batch in which the patch was read.
  func commit(unheardBy log: StoreLog) {
    let changes: [Change] = exchange(&self.changes, with: [])
    document.storeLinks()
    for change in changes { Self.make(change.removals, of: change, unheardBy: log) }
    for change in changes where change.reread == nil { Self.make(change.plans, of: change, unheardBy: log) }
    for change in changes {
      guard let reread: () throws -> [Plan] = change.reread else { continue }
      document.hashingQueue.add(for: change.member) {
        let plans: [Plan] = (try? reread()) ?? change.plans
        return { Self.make(plans, of: change, unheardBy: log) }
      }
    }
    document.queueHashedValues { store in
      log.skipNextStore(true)
      store()
      log.skipNextStore(false)
    }
    // Each job falls back on what was read before, so none throws.
    try? document.hashingQueue.run()
    document.commit()
    departed = document.remove(departures)
  }

  private static func make(_ plans: [Plan], of change: Change, unheardBy log: StoreLog) {
    let (member, field): (Member, ArchivedField) = (change.member, change.field)
    for plan in plans {
      if field.stored.role == .wrapped {
        field.stored.restore(in: member.object, willStore: { log.skipNextStore(true) }, plan: plan)
        log.skipNextStore(false)
      } else {
        let old: Any = field.value(in: member.object)
        guard let new: Any = plan(old)?.newValue else { continue }
        member.formerConstants.append(old)
        field.store(new, in: member.object)
      }
    }
  }

  func releaseDeparted() {
    Disposal.release(exchange(&departed, with: []))
  }
}
