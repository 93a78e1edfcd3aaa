import Foundation
import KVOKitArchiving
import Testing

/// Properties whose keys are not their names.
struct KeyTests {
  @propertyWrapper struct Boxed: Codable {
    var wrappedValue: Int
  }

  class Keyed: Archivable {
    class var formerKeys: [String: String] { ["heading": "name"] }
    let id: Int
    @Observed var name = ""
    @Observed var note: String? = "unlisted"
    @Boxed var size = 0
    @Computed({ (keyed: Keyed) in keyed.name.count }) var length: Int
    required init() { id = .random(in: 100..<200) }

    enum CodingKeys: String, CodingKey {
      case id, length
      case name = "title"
      case size = "extent"
    }
  }

  class Base: Archivable {
    @Observed var name = ""
    required init() {}
  }

  private func json(_ value: some Encodable) throws -> String {
    let encoder = JSONEncoder()
    encoder.outputFormatting = .sortedKeys
    return try encoder.encode(value).text
  }

  private func archive(_ record: String) -> Data {
    Data(#"{"format": 1, "version": 1, "objects": [{"$id": 0, \#(record)}]}"#)
  }

  @Test func codingKeysNameAndSelectThePropertiesUnderOtherCoders() throws {
    final class Longer: Keyed { @Observed var pages = 0 }
    let text = #"{"extent":{"wrappedValue":2},"id":1,"pages":3,"title":"x"}"#
    let keyed = try JSONDecoder().decode(Longer.self, from: Data(text))
    #expect(keyed.id == 1 && keyed.name == "x" && keyed.size == 2 && keyed.pages == 3 && keyed.note == "unlisted")
    #expect(try json(keyed) == text)
    #expect(try JSONDecoder().decode(Keyed.self, from: Data(#"{"heading": "y"}"#)).name == "y")
    #expect(try Archiver().archive(keyed).text.contains(#""name":"x","note":"unlisted""#))
  }

  @Test func codingKeysMayHaveOneCaseOrNone() throws {
    final class One: Archivable {
      @Observed var name = "a"
      enum CodingKeys: String, CodingKey { case name = "title" }
    }
    final class Zero: Archivable {
      @Observed var name = "a"
      enum CodingKeys: CodingKey {}
    }
    #expect(try json(One()) == #"{"title":"a"}"# && json(Zero()) == "{}")
  }

  @Test func aCaseThatNamesNoPropertyIsRefused() throws {
    final class Stray: Archivable {
      @Observed var name = ""
      enum CodingKeys: CodingKey { case title }
    }
    let error = failure { try JSONDecoder().decode(Stray.self, from: Data(#"{"title": "x"}"#)) }
    #expect(error?.kind == .notArchivable && error?.key == "title")
    #expect(try Archiver().archive(Stray()).text.contains("name"))
  }

  @Test func dataForTheHiddenKeysOfASubclassIsRefused() throws {
    final class Disc: Base {
      static var formerKeys: [String: String] { ["r": "radius"] }
      @Observed var radius = 1
      enum CodingKeys: String, CodingKey { case radius = "r" }
    }
    for error in [
      failure { try Archiver().unarchive(Disc.self, from: archive(#""$class": "Disc", "r": 7"#)) },
      failure { try JSONDecoder().decode(Disc.self, from: Data(#"{"r": 7}"#)) },
    ] {
      #expect(error?.kind == .notArchivable && error?.className == "Disc" && error?.key == "radius")
      #expect(error?.description.contains("class var formerKeys") == true)
    }
  }

  @Test func dataForTheCodingKeysOfASubclassIsRefusedUntilFormerKeysHasThem() throws {
    class Book: Keyed {
      @Observed var pages = 1
      enum CodingKeys: String, CodingKey { case pages = "p" }
    }
    final class Listed: Book { override class var formerKeys: [String: String] { ["p": "pages"] } }
    final class Kept: Book { var p: Int? }
    let data = Data(#"{"p": 7}"#)
    let error = failure { try JSONDecoder().decode(Book.self, from: data) }
    #expect(error?.kind == .notArchivable && error?.className == "Book" && error?.key == "pages")
    #expect(try JSONDecoder().decode(Listed.self, from: data).pages == 7)
    #expect(try JSONDecoder().decode(Kept.self, from: data).pages == 1)
    // The base class's keys can be seen, so this is not meant for its missing `id`.
    #expect(try JSONDecoder().decode(Book.self, from: Data(#"{"pages": 2, "gone": 7}"#)).pages == 2)
  }

  @Test func aSubclassMayStillGainAndLoseProperties() throws {
    final class Disc: Base { @Observed var radius = 1 }
    for keys in [#""name": """#, #""name": "", "radius": 1, "gone": 7"#, #""name": "", "gone": "seven""#] {
      #expect(try Archiver().unarchive(Disc.self, from: archive(#""$class": "Disc", \#(keys)"#)).radius == 1)
    }
    final class Book: Keyed { @Observed var pages = 1 }
    #expect(try Archiver().unarchive(Book.self, from: archive(#""$class": "Book", "gone": 7"#)).pages == 1)
  }
}
