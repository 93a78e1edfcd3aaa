import Foundation
import KVOKitArchiving
import Testing

/// Sets and dictionaries whose keys are hashed by what the same archive or patch writes.
struct HashingTests {
  private let tag = Tag("t")
  private let catalog = make(Catalog.self) { $0.set = Set((0..<200).map { Tag("\($0)") }) }

  @Test func aRenamedObjectIsFoundAndThePatchStaysSmall() throws {
    catalog.list = [tag]
    let link = try Link(catalog)
    withBatchedChanges {
      catalog.set.insert(Tag("x"))
      tag.name = "z"
      catalog.set.insert(tag)
    }
    #expect(try link.sync().map { $0.count < 300 } == [true])
    #expect(link.copy.set.contains(link.copy.list[0]) && link.copy.summary == catalog.summary)
  }

  @Test(arguments: [false, true])
  func aMemberIsFoundAfterItWasTakenOutRenamedAndPutBack(usesProxy: Bool) throws {
    catalog.set.insert(tag)
    let link = try Link(catalog)
    let (copy, proxy) = (link.copy.set.first { $0.name == "t" }, catalog.mutableSetValue(for: \.set))
    for name in ["z", "t", "y"] {
      withBatchedChanges {
        if usesProxy { proxy.remove(tag) } else { catalog.set.remove(tag) }
        tag.name = name
        if usesProxy { proxy.insert(tag) } else { catalog.set.insert(tag) }
      }
      #expect(try link.sync().map { $0.count < 300 } == [usesProxy])
      #expect(link.copy.set.firstIndex(of: tag).map { link.copy.set[$0] } === copy)
      #expect(link.copy.summary == catalog.summary)
    }
  }

  @Test func membersThatWereEqualBeforeThePatchStayApart() throws {
    let twin = Tag("t")
    catalog.list = [tag, twin]
    let link = try Link(catalog)
    withBatchedChanges {
      twin.name = "u"
      catalog.annexes = [make { $0.set = [tag, twin] }]
      catalog.shelves[0].tags = [tag, twin]
    }
    try link.sync()
    #expect(link.copy.annexes[0].set.count == 2 && link.copy.summary == catalog.summary)
  }

  @Test func membersThatDifferOnlyInTheirOwnSetsLoad() throws {
    let tags = (0..<20).map { number in make(Tag.self) { $0.synonyms = [make { $0.text = "\(number)" }] } }
    // The annex is numbered after the tags.
    (catalog.list, catalog.set, catalog.annexes) = (tags, Set(tags), [make { $0.set = Set(tags) }])
    #expect(try Archiver().unarchive(Catalog.self, from: Archiver().archive(catalog)).summary == catalog.summary)
  }
}
