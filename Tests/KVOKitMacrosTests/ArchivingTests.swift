#if Macros
  import Foundation
  import KVOKitArchiving
  import KVOKitMacros
  import Testing

  @KeyValueObservable
  private final class Page: Archivable {
    var level = 0 { didSet { edits += 1 } }
    var edits = 0
    var pages: [Page] = []
    weak var parent: Page?
    @Unobserved var cache = 0
  }

  @KeyValueObservable
  private final class Sheet: Archivable {
    var level = 0 { didSet { level = min(level, 9) } }
    var name = ""

    enum CodingKeys: String, CodingKey {
      case level = "depth"
      case name = "title"
    }
  }

  struct ArchivingTests {
    @Test func codingKeysNameThePropertiesAndNotTheirStorage() throws {
      let sheet = try JSONDecoder().decode(Sheet.self, from: Data(#"{"depth": 2, "title": "A"}"#.utf8))
      #expect(sheet.level == 2 && sheet.name == "A")
      #expect(try JSONDecoder().decode(Page.self, from: Data(#"{"level": 2}"#.utf8)).level == 2)
    }

    @Test func aReplicaHasThePropertiesUnderTheirOwnNamesAndRunsNoDidSet() throws {
      let (page, child) = (Page(), Page())
      (page.pages, child.parent, child.level, page.cache) = ([child], page, 3, 1)
      var replica: Replica<Page>?
      let feed = try Archiver().patches(of: page) { patch in
        #expect(throws: Never.self) { try replica?.apply(patch.get()) }
      }
      let archive = try feed.archive()
      #expect(String(decoding: archive, as: UTF8.self).contains(#""edits":1,"level":3,"pages":[],"parent":0}"#))

      replica = try Archiver().replica(of: Page.self, from: archive)
      child.level = 4
      let copy = try #require(replica?.root)
      #expect(copy.pages[0].level == 4 && copy.pages[0].edits == 2 && copy.pages[0].parent === copy && copy.cache == 0)
      feed.invalidate()
    }
  }
#endif
