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

  private func word(_ text: String) -> Word { make { $0.text = text } }

  @Test func membersThatDifferOnlyInALinkedSetLoadInAnyOrder() throws {
    let tags = (0..<20).map { number in make(Tag.self) { $0.word.forms = [word("\(number)")] } }
    (catalog.list, catalog.set) = (tags, Set(tags))
    catalog.annexes = [make { $0.annexes = [make { $0.annexes = [make { $0.set = Set(tags) }] }] }]
    #expect(try Archiver().unarchive(Catalog.self, from: Archiver().archive(catalog)).summary == catalog.summary)
  }

  @Test func aKeyIsNotDisplacedByOneThatDiffersOnlyInALinkedSet() throws {
    let twin = Tag("t")
    (catalog.list, catalog.counts) = ([twin], [tag: 1])
    catalog.set.insert(tag)
    let link = try Link(catalog)
    withBatchedChanges {
      // The patch has the changes in the order of these first stores.
      catalog.set.insert(Tag("x"))
      catalog.counts[Tag("x")] = 0
      twin.word.forms.insert(word("ts"))
      catalog.set.insert(twin)
      catalog.counts[twin] = 2
    }
    #expect(try link.sync().map { $0.count < 600 } == [true])
    #expect(link.copy.set.count == 203 && link.copy.counts[tag] == 1 && link.copy.counts[twin] == 2)
    #expect(link.copy.summary == catalog.summary)
  }

  @Test(arguments: [false, true])
  func aMemberIsFoundAfterWhatItIsHashedByWasSwappedForAnEqual(removesIt: Bool) throws {
    tag.word.forms = [word("ts")]
    catalog.set = [tag, Tag("t")]
    let link = try Link(catalog)
    withBatchedChanges {
      tag.word.forms = [word("ts")]
      let set = catalog.mutableSetValue(for: \.set)
      if removesIt { set.remove(tag) }
      // So many that the set is rehashed.
      for number in 0..<50 { set.insert(Tag("\(number)")) }
    }
    try link.sync()
    #expect(link.copy.set.count == (removesIt ? 51 : 52) && link.copy.summary == catalog.summary)
  }

  @Test func aKeyIsOverwrittenAfterWhatItIsHashedByWasSwappedForAnEqual() throws {
    tag.word.forms = [word("ts")]
    catalog.counts = [tag: 1, Tag("t"): 2]
    let link = try Link(catalog)
    withBatchedChanges {
      catalog.counts[tag] = 3
      tag.word.forms = [word("ts")]
    }
    try link.sync()
    #expect(link.copy.counts[tag] == 3 && link.copy.counts[Tag("t")] == 2 && link.copy.counts.count == 2)
  }

  @Test func anObjectThatComesWithItsOwnSetIsHeardAsAnInsertion() throws {
    catalog.list = [tag]
    let link = try Link(catalog)
    var kinds: [ChangeKind] = []
    let observation = link.copy.observe(\.set) { _, change in kinds.append(change.kind) }
    withBatchedChanges {
      catalog.set.insert(make { $0.word.forms = [word("a")] })
      tag.synonyms.insert(word("b"))
      catalog.set.insert(tag)
    }
    try link.sync()
    #expect(kinds == [.insertion] && link.copy.summary == catalog.summary)
    observation.invalidate()
  }

  @Test func membersThatAreHashedByACycleOfSetsAreFound() throws {
    final class Person: Archivable, Hashable {
      @Observed var name = ""
      @Observed var friends: Set<Person> = []
      var summary: [String] { [name] + friends.map(\.name).sorted() }
      static func == (one: Person, other: Person) -> Bool { one.summary == other.summary }
      func hash(into hasher: inout Hasher) { hasher.combine(summary) }
    }
    func everyone(around person: Person) -> [Person] { [person] + person.friends }
    let people = (0..<20).map { number in make(Person.self) { $0.name = "\(number)" } }
    // The second pass hashes them as they are in the end.
    for person in people + people { person.friends = Set(people.filter { $0 !== person }) }
    let copies = everyone(around: try Archiver().unarchive(Person.self, from: Archiver().archive(people[0])))
    #expect(copies.map { copy in copies.count(where: copy.friends.contains) } == Array(repeating: 19, count: 20))
    for person in people + copies { person.friends = [] }
  }

  @Test func hashValuesThatNeverSettleAreRefused() throws {
    final class Knot: Archivable, Hashable {
      @Observed var size = 0
      @Observed var knots: Set<Knot> = []
      nonisolated(unsafe) static var living = 0
      init() { Self.living += 1 }
      deinit { Self.living -= 1 }
      static func == (one: Knot, other: Knot) -> Bool { one.size + one.knots.count == other.size + other.knots.count }
      func hash(into hasher: inout Hasher) { hasher.combine(size + knots.count) }
    }
    // Once the set has both, they are equal. Once it has dropped one, they are not.
    let records = #"{"$class":"Knot","$id":1,"size":0,"knots":[1,2]},{"$class":"Knot","$id":2,"size":2,"knots":[]}"#
    let text = #"{"format":1,"version":1,"objects":[{"$class":"Knot","$id":0},\#(records)]}"#
    let error = failure { try Archiver().unarchive(Knot.self, from: Data(text)) }
    #expect(error?.kind == .damaged && error?.key == "knots")

    let root = Knot()
    let link = try Link(root)
    root.size = 1
    let good = try link.take()[0]
    let bad = good.text.split(separator: ",").prefix(3).joined(separator: ",") + ",[\(records)],[],[]"
    #expect(failure { try link.replica.apply(Data(patchWithoutChecksum: bad.utf8)) }?.key == "knots")
    #expect(failure { try link.replica.apply(good) }?.key == "knots")
    #expect(Knot.living == 2)
    extendLifetime((root, link))
  }
}
