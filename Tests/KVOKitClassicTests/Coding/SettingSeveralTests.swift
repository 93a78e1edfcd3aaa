import Foundation
import KVOKitClassic
import Testing

private final class Lenient: Person {
  @Observed var extras: [String: Any] = [:]

  override func value(forUndefinedKey key: String) throws -> Any? {
    key.hasPrefix("x") ? extras[key] : try super.value(forUndefinedKey: key)
  }

  override func setValue(_ value: Any?, forUndefinedKey key: String) throws {
    if key.hasPrefix("x") { extras[key] = value } else { try super.setValue(value, forUndefinedKey: key) }
  }

  override func setNilValueForKey(_ key: String) throws {
    if key == "age" { age = -1 } else { try super.setNilValueForKey(key) }
  }
}

@Suite struct SettingSeveralTests {
  @Test func everythingIsStoredInOneBatch() throws {
    let ada = Person("Ada", age: 1)
    var seen: [String] = []
    let observation: KeyValueObservation = trackChanges(of: { "\(ada.name) \(ada.age)" }, { seen.append($1) })
    try ada.setValuesForKeys(json(#"{"name": "Bo", "age": 2, "role": "admin", "tags": ["a"], "nickname": null}"#))
    #expect(seen == ["Bo 2"])
    #expect(ada.role == .admin && ada.tags == ["a"])
    observation.invalidate()
  }

  @Test(arguments: [
    #""größe": "big""#, #""nope": 1"#, #""prices": null"#, #""mascot": {"initial": "x"}"#, #""a..b": 1"#,
  ])
  func oneBadEntrySetsNothing(entry: String) throws {
    let team = Team(Person("Ada"))
    let log = try Log(team, "lead.name")
    let values: [String: Any] = try json(#"{"lead": {"name": "Bo"}, "info.a": 1, \#(entry)}"#)
    #expect(throws: KVCError.self) { try team.setValuesForKeys(values) }
    #expect(team.lead?.name == "Ada" && team.info.isEmpty && log.lines.isEmpty)
  }

  @Test(arguments: [
    ("lead.friend.age", "lead.friend"), ("lead.friend.nope", "lead.friend"), ("members.friend.age", "members.friend"),
    ("info.missing.age", "info.missing"), ("info.null.age", "info.null"), ("info.list.age", "info.list"),
  ])
  func aPathThroughNilSetsNothing(path: String, link: String) throws {
    let (ada, bo) = (Person("Ada"), Person("Bo"))
    let team = Team(ada, bo)
    bo.friend = ada
    team.info = ["null": NSNull(), "list": [ada, nil] as [Person?]]
    for validating in [false, true] {
      let error = failure { try team.setValuesForKeys(["größe": 2, path: 7], validating: validating) }
      #expect(error?.kind == .nilValue && error?.key == path && error?.reason.contains("\"\(link)\"") == true)
      #expect(team.size == 0 && ada.age == 0)
    }
    try team.setValue(7, forKeyPath: path)
  }

  @Test func aLinkIsNilOrNotAsTheSameCallLeavesIt() throws {
    let (ada, team) = (Person("Ada"), Team())
    try team.setValuesForKeys(["lead": ada, "lead.age": 3, "members.age": 4])
    #expect(failure { try team.setValuesForKeys(["lead": NSNull(), "lead.age": 5]) }?.kind == .nilValue)
    #expect(failure { try team.setValuesForKeys(["lead": ["friend.age": 5]]) }?.kind == .nilValue)
    #expect(team.lead === ada && ada.age == 3)
  }

  @Test func aDictionaryIsAppliedToTheObjectThatAKeyHolds() throws {
    let ada = Person("Ada")
    ada.friend = Person("Bo")
    let team = Team(ada)
    try team.setValuesForKeys(json(#"{"lead": {"age": 3, "friend": {"age": 4}}, "lead.name": "A"}"#))
    #expect(team.lead === ada && ada.age == 3 && ada.name == "A" && ada.friend?.age == 4)
    #expect(failure { try Team().setValuesForKeys(["lead": ["age": 3]]) }?.kind == .typeMismatch)
  }

  @Test func aPathGoesThroughWhatTheSameCallSets() throws {
    let (old, new): (Person, Person) = (Person(), Person())
    let team = Team(old)
    let log = try Log(team, "prices.@count")
    try team.setValuesForKeys(["lead": new, "lead.age": 3, "prices": ["a": 1], "prices.b": 2, "prices.c": 3])
    #expect(old.age == 0 && new.age == 3)
    #expect(team.prices == ["a": 1, "b": 2, "c": 3])
    #expect(log.lines == ["0>3"])
  }

  @Test func hooksStandInForUndefinedKeysAndNil() throws {
    let person = Lenient()
    let log = try Log(person, "x1")
    try person.setValue(1, forKey: "x1")
    try person.setValuesForKeys(["x1": 2, "age": NSNull(), "name": "Ada"])
    #expect(log.lines == ["nil>1", "1>2"])
    #expect(person.age == -1 && person.name == "Ada")
  }

  @Test func noHookRunsIfAValueDoesNotConvert() {
    let person = Lenient()
    #expect(failure { try person.setValuesForKeys(["age": NSNull(), "x": 1, "name": 5]) }?.key == "name")
    #expect(person.ageSets == 0 && person.extras.isEmpty)
  }

  @Test func whatAHookDidToListedKeysIsUndoneIfALaterHookThrows() throws {
    let person = Lenient("Ada", age: 36)
    let log = try Log(person, "name")
    #expect(failure { try person.setValuesForKeys(["age": NSNull(), "nope": 1, "name": "Bo"]) }?.key == "nope")
    #expect(person.age == 36 && person.name == "Ada" && log.lines.isEmpty)
  }

  @Test(arguments: [PropertyListSerialization.PropertyListFormat.binary, .xml])
  func aPropertyListLoads(format: PropertyListSerialization.PropertyListFormat) throws {
    let source: [String: Any] = ["größe": 2, "lead": ["age": Int.min, "scores": [1, 2]] as [String: Any]]
    let data: Data = try PropertyListSerialization.data(fromPropertyList: source, format: format, options: 0)
    let team = Team(Person())
    try team.setValuesForKeys(
      #require(PropertyListSerialization.propertyList(from: data, format: nil) as? [String: Any]))
    #expect(team.size == 2 && team.lead?.age == .min && team.lead?.scores == [1, 2])
  }
}
