import Foundation
import KVOKitClassic
import Testing

@Suite struct AccessTests {
  @Test func aSetByNameRunsTheSetterNotifiesOnceAndDoesNotValidate() throws {
    let ada = Person("Ada", age: 36)
    let log = try Log(ada, "age")
    try ada.setValue(-3, forKey: "age")
    try ada.setValue("4", forKeyPath: "age")
    #expect(log.lines == ["36>-3", "-3>4"])
    #expect(ada.ageSets == 2)
    #expect(try ada.value(forKey: "age") as? Int == 4)
  }

  @Test func optionalsAreUnwrappedAndNilIsPlainNil() throws {
    let ada = Person()
    #expect(try ada.value(forKey: "nickname") == nil)
    try ada.setValue("A", forKey: "nickname")
    #expect(try ada.value(forKey: "nickname").map { type(of: $0) == String.self } == true)
    try ada.setValue(String?.none as Any, forKey: "nickname")
    #expect(ada.nickname == nil)
    #expect(try Box<Int??>(.some(nil)).value(forKey: "value") == nil)
    #expect(try Box<Any>(Int?.none as Any).value(forKey: "value") == nil)
  }

  @Test func throughANilLinkAReadGivesNilAndAWriteDoesNothing() throws {
    let team = Team()
    try team.setValue(1, forKeyPath: "lead.friend.age")
    #expect(try team.value(forKeyPath: "lead.friend.age") == nil)
    #expect(team.lead == nil)
  }

  @Test func pathsPassThroughDictionaries() throws {
    let (team, ada): (Team, Person) = (Team(), Person("Ada"))
    team.info = ["deep": ["counts": ["a": 1]] as [String: Any], "coach": ada, "rows": [["n": 1], ["n": 2]]]
    try team.setValue("3", forKeyPath: "prices.tea")
    try team.setValue(2.0, forKeyPath: "info.deep.counts.b")
    try team.setValue(40, forKeyPath: "info.coach.age")
    try team.setValue(7, forKeyPath: "info.rows.n")
    #expect(team.prices == ["tea": 3])
    #expect(try team.value(forKeyPath: "info.deep.counts") as? [String: Int] == ["a": 1, "b": 2])
    #expect(ada.age == 40)
    #expect(team.info["rows"] as? [[String: Int]] == [["n": 7], ["n": 7]])
    try team.setValue(nil, forKeyPath: "prices.tea")
    #expect(team.prices.isEmpty)
    #expect(try team.value(forKeyPath: "prices.tea") == nil)
  }

  @Test func aKeyOnAnArrayMapsOverItAndAWriteSetsEveryElement() throws {
    let team = Team(Person("Ada"), Person("Bo"))
    team.members[0].nickname = "A"
    let nicknames: [Any] = try #require(team.value(forKeyPath: "members.nickname") as? [Any])
    #expect(nicknames.count == 2 && nicknames[0] as? String == "A" && nicknames[1] is NSNull)
    let log = try Log(team, "members.age")
    try team.setValue(5, forKeyPath: "members.age")
    try team.members.setValue(6, forKey: "age")
    #expect(log.lines == ["[0, 0]>[5, 5]", "[5, 5]>[6, 6]"])
    #expect(try team.members.value(forKey: "name") as? [String] == ["Ada", "Bo"])
  }

  @Test func aWriteThatOneElementRefusesSetsNone() {
    let (first, second): (Box<Int>, Box<UInt8>) = (Box(0), Box(0))
    #expect(failure { try ([first, second] as [KVObject]).setValue(300, forKeyPath: "value") }?.kind == .typeMismatch)
    #expect(first.value == 0)
  }

  @Test func aSubclassInheritsKeysAndMayReplaceOne() throws {
    final class Pupil: Person {
      var shout: String { name.uppercased() }
      override class var keys: [KVCKey] { super.keys + [KVCKey("initial", readOnly: \Pupil.shout)] }
    }
    let team = Team(Pupil("Ada"), Person("Bo"))
    #expect(try team.value(forKeyPath: "members.initial") as? [String] == ["ADA", "B"])
    #expect(try team.value(forKeyPath: "lead.name") as? String == "Ada")
  }

  @Test func anyClassCanConformAndAKeyMayContainADot() throws {
    final class Plain: KeyValueCoding {
      @Observed var count: Int = 1
      static var keys: [KVCKey] { [KVCKey("a.b", \Plain.count)] }
    }
    let plain = Plain()
    try plain.setValuesForKeys(["a.b": 2])
    #expect(try plain.value(forKey: "a.b") as? Int == 2)
    #expect(failure { try plain.value(forKey: "x") }?.kind == .undefinedKey)
    #expect(failure { try plain.setValue(1, forKey: "x") }?.kind == .undefinedKey)
    #expect(failure { try plain.setValue(nil, forKey: "a.b") }?.kind == .nilValue)
  }

  @Test func validationConvertsCorrectsOrThrowsButNeverStores() throws {
    let team = Team(Person("Ada", age: 36))
    #expect(try team.members[0].validateValue("-3", forKey: "age") as? Int == 0)
    #expect(try team.validateValue(-3, forKeyPath: "lead.age") as? Int == 0)
    #expect(try team.validateValue(-3, forKeyPath: "members.age") as? Int == 0)
    #expect(try team.validateValue(-3, forKeyPath: "lead.friend.age") as? Int == -3)
    #expect(throws: Person.EmptyName.self) { try team.validateValue("", forKeyPath: "lead.name") }
    #expect(failure { try team.validateValue(1, forKey: "nope") }?.kind == .undefinedKey)
    #expect(team.members[0].age == 36)
  }

  @Test func severalValuesAreReadWithNullForNil() throws {
    let values: [String: Any] = try Team(Person("Ada")).dictionaryWithValues(forKeys: ["lead.name", "lead.bonus"])
    #expect(values.count == 2 && values["lead.name"] as? String == "Ada" && values["lead.bonus"] is NSNull)
  }

  @Test func threadsMayUseAClassForTheFirstTimeAtOnce() {
    DispatchQueue.concurrentPerform(iterations: 8) { number in
      #expect((try? Box<Int16>(Int16(number)).value(forKey: "value")) as? Int16 == Int16(number))
    }
  }
}
