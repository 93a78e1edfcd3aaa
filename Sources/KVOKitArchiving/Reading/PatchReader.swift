import Foundation
import KVOKit

/// Applies one patch to a replica. All of it is read and checked before anything is stored.
final class PatchReader {
  private typealias Member = DocumentReader.Member
  private typealias Plan = (Any) -> Edit<Any>?

  private let document: DocumentReader
  private var changes: [(member: Member, field: ArchivedField, plans: [Plan])] = []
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
      guard field.stored.role == .wrapped else { throw ArchiveError(.wrongType, "The patch changes a constant.") }
      let property = PropertyKey(owner: ObjectIdentifier(member.object), offset: field.stored.offset)
      guard member.isFilled, changed.insert(property).inserted else {
        throw ArchiveError(.damaged, "The patch has the property twice.")
      }
      changes.append((member, field, try plans(verb, for: field, of: member, from: &parts)))
    } catch {
      throw ArchiveError(error, otherwise: .damaged).located(in: member.type.name, key: field.name, object: number)
    }
  }

  private func plans(
    _ verb: ChangeVerb, for field: ArchivedField, of member: Member, from parts: inout any UnkeyedDecodingContainer
  ) throws -> [Plan] {
    if verb == .edit {
      guard let patchable: any Patchable.Type = field.patchable else {
        throw ArchiveError(.wrongType, "The patch has an edit, which \(field.stored.type) does not take.")
      }
      var steps: any UnkeyedDecodingContainer = try parts.nestedUnkeyedContainer()
      return try patchable.plans(for: field.value(in: member.object), from: &steps)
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
    document.storeLinks()
    document.commit()
    for (member, field, plans) in exchange(&changes, with: []) {
      for plan in plans {
        field.stored.restore(in: member.object, willStore: { log.skipNextStore(true) }, plan: plan)
        log.skipNextStore(false)
      }
    }
    departed = document.remove(departures)
  }

  func releaseDeparted() {
    Disposal.release(exchange(&departed, with: []))
  }
}
