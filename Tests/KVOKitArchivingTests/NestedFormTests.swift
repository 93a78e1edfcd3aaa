import Foundation
import KVOKitArchiving
import Testing

struct NestedFormTests {
  private final class Synthesised: KeyValueObservable, Codable {
    var id = 1
    var cache: [Int] = [1]
    @Observed var firstName = "A"
    @Observed var note: String? = "none"
    @Observed var born = Date(timeIntervalSince1970: 0)
    @Observed var scores: [String: Int] = ["myKey": 1]
    @Observed var children: [Synthesised] = []
    @ObservedAtomic var views = 2
    @Computed({ (person: Synthesised) in person.children.count }) var count: Int
  }

  private final class Person: Archivable {
    let id: Int
    var cache: [Int] = [1]
    @Observed var firstName = "A"
    @Observed var note: String? = "none"
    @Observed var born = Date(timeIntervalSince1970: 0)
    @Observed var scores: [String: Int] = ["myKey": 1]
    @Observed var children: [Person] = []
    @ObservedAtomic var views = 2
    @Computed({ (person: Person) in person.children.count }) var count: Int
    init() { id = .random(in: 100..<200) }
  }

  @Test func itIsTheFormThatSwiftSynthesises() throws {
    let (encoder, decoder) = (JSONEncoder(), JSONDecoder())
    (encoder.outputFormatting, encoder.keyEncodingStrategy, encoder.dateEncodingStrategy) = (
      .sortedKeys, .convertToSnakeCase, .iso8601
    )
    (decoder.keyDecodingStrategy, decoder.dateDecodingStrategy) = (.convertFromSnakeCase, .iso8601)
    let old = Synthesised()
    (old.id, old.cache, old.firstName, old.note, old.views, old.children) = (9, [], "B", nil, 3, [Synthesised()])
    let data = try encoder.encode(old)

    let person = try decoder.decode(Person.self, from: data)
    #expect(person.id == 9 && person.firstName == "B" && person.note == nil && person.count == 1)
    #expect(try encoder.encode(person).text == data.text)
    let list = try PropertyListEncoder().encode(person)
    #expect(try encoder.encode(PropertyListDecoder().decode(Person.self, from: list)).text == data.text)
  }

  @Test func aCycleThrowsAndASharedObjectDoesNot() throws {
    let (group, shape) = (Group(), Shape())
    group.children = [shape, shape]
    #expect(
      try JSONDecoder().decode(Group.self, from: JSONEncoder().encode(group)).children.map(\.id) == [
        shape.id, shape.id,
      ])
    shape.parent = group
    #expect(throws: EncodingError.self) { try JSONEncoder().encode(group) }
  }

  @Test func aPlainWeakLinkIsEncodedToo() throws {
    final class Pointer: Archivable {
      weak var target: Style?
      var action: () -> Void = {}
      init() {}
    }
    let (pointer, style) = (Pointer(), Style())
    pointer.target = style
    #expect(try JSONEncoder().encode(pointer).text == #"{"target":{"width":1}}"#)
    extendLifetime(style)
  }
}
