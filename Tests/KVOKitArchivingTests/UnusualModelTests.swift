import Foundation
import KVOKitArchiving
import Testing

/// Documents that would be saved or loaded wrongly without special care.
struct UnusualModelTests {
  @Test func aDecimalThatIsNotANumberIsRefusedOnSaving() throws {
    final class Bill: Archivable {
      @Observed var note = "NaN"
      @Observed var total: Decimal = 1
    }
    let bill = Bill()
    #expect(try Archiver().unarchive(Bill.self, from: Archiver().archive(bill)).note == "NaN")
    bill.total = .nan
    let error = failure { try Archiver().archive(bill) }
    #expect(error?.kind == .notArchivable && error?.description.hasSuffix("\"total\":") == true)
  }

  @Test func aSetKeepsMembersThatAreHashedThroughALink() throws {
    final class Word: Archivable { @Observed var text = "" }
    final class Entry: Archivable, Hashable {
      @Observed var word: Word?
      static func == (one: Entry, other: Entry) -> Bool { one.word?.text == other.word?.text }
      func hash(into hasher: inout Hasher) { hasher.combine(word?.text) }
    }
    final class Glossary: Archivable { @Observed var entries: Set<Entry> = [] }
    let glossary = Glossary()
    for text in ["a", "b", "c"] {
      let entry = Entry()
      entry.word = Word()
      entry.word?.text = text
      glossary.entries.insert(entry)
    }
    #expect(try Archiver().unarchive(Glossary.self, from: Archiver().archive(glossary)).entries == glossary.entries)
  }

  @Test func twoConstantsStayApartAlthoughInitGivesThemOneObject() throws {
    final class Paint: Archivable { @Observed var name = "" }
    final class Pen: Archivable {
      let fill: Paint
      let stroke: Paint
      init(fill: Paint, stroke: Paint?) { (self.fill, self.stroke) = (fill, stroke ?? fill) }
      convenience init() { self.init(fill: Paint(), stroke: nil) }
    }
    let pen = Pen(fill: Paint(), stroke: Paint())
    (pen.fill.name, pen.stroke.name) = ("red", "blue")
    let copy = try Archiver().unarchive(Pen.self, from: Archiver().archive(pen))
    #expect(copy.fill.name == "red" && copy.stroke.name == "blue")
  }

  @Test func aWeakLinkToAnObjectOfARemovedClassLoadsAsNil() throws {
    final class Desk: Archivable { @ObservedWeak var last: AnyObject? }
    let old = #"""
      {"format": 1, "version": 1, "objects": [
      {"$class": "Desk", "$id": 0, "trash": [1], "last": 1}, {"$class": "Gone", "$id": 1}]}
      """#
    #expect(try Archiver().unarchive(Desk.self, from: Data(old)).last == nil)
  }
}
