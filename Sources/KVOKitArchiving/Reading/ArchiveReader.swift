import Foundation
import KVOKit

/// Loads an archive.
///
/// An ``ObjectMaker`` makes every object before an ``ObjectFiller`` fills any. So a reference can be decoded wherever it
/// points, and nothing recurses. The ``MemberTable`` keeps the objects by number, and a replica goes on from it.
struct ArchiveReader {
  let members: MemberTable = MemberTable()
  let classes: SeenClasses
  private let version: Int

  init(_ catalog: ClassCatalog, version: Int) {
    (classes, self.version) = (SeenClasses(catalog), version)
  }

  /// The position is nil unless a feed has made the archive.
  func load<Root: Archivable>(_ type: Root.Type, from data: Data) throws(ArchiveError)
    -> (root: Root, position: FeedPosition?)
  {
    var loaded: (root: Root, position: FeedPosition?)?
    do {
      try members.references.decode(data) { decoder in
        guard let archive: KeyedDecodingContainer<Key> = try? decoder.container(keyedBy: Key.self),
          archive.contains(.format)
        else { throw ArchiveError(.damaged, "The data is JSON, but not an archive: it has no \"format\".") }
        let position: FeedPosition? = try readHeader(of: archive)
        loaded = (try readObjects(from: archive.nestedUnkeyedContainer(forKey: .objects), root: type), position)
      }
    } catch {
      members.releaseObjects(keeping: nil)
      throw error
    }
    guard let loaded else { throw ArchiveError(.damaged, "The data is not an archive.") }
    return loaded
  }

  private func readHeader(of archive: KeyedDecodingContainer<Key>) throws -> FeedPosition? {
    try Format.check(archive.decode(Int.self, forKey: .format))
    let found: Int = try archive.decode(Int.self, forKey: .version)
    guard found <= version else {
      throw ArchiveError(.newerVersion, "The archive is of version \(found), and this program reads up to \(version).")
    }
    return try archive.decodeIfPresent(String.self, forKey: .feed).map {
      FeedPosition(feed: $0, number: try archive.decode(Int.self, forKey: .patch))
    }
  }

  private func readObjects<Root>(from list: any UnkeyedDecodingContainer, root type: Root.Type) throws -> Root {
    members.prepare(forCount: list.count ?? 0)
    let (root, filler): (Root, ObjectFiller) = try withBatchedChanges {
      var maker = ObjectMaker(members, classes)
      try maker.makeObjects(from: list)
      let root: Root = try members.references.object(Format.rootNumber, as: type)
      let filler = ObjectFiller(maker.records, members, classes)
      try filler.fill()
      filler.storeLinks()
      try HashedValue.settle(filler.hashedValues())
      return (root, filler)
    }
    if filler.hasFilledObservedProperty { try withBatchedChanges(filler.takeBackReactions) }
    return root
  }
}
