import Foundation
import KVOKitClassic
import Testing

@Suite struct StringValueTests {
  @Test func aStringHasALengthInUTF16UnitsAndACountOfCharacters() throws {
    let team = Team(Person("e\u{301}😀"), Person("Bo"))
    #expect(try team.value(forKeyPath: "lead.name.length") as? Int == 4)
    #expect(try team.value(forKeyPath: "lead.name.count") as? Int == 2)
    #expect(try team.value(forKeyPath: "members.@sum.name.length") as? Int == 6)
    #expect(try team.value(forKeyPath: "lead.nickname.length") == nil)
    #expect(try Box<Any>(NSString(string: "abc")).value(forKeyPath: "value.length") as? Int == 3)
    #expect(failure { try team.setValue(1, forKeyPath: "lead.name.length") }?.kind == .readOnly)
    #expect(failure { try team.value(forKeyPath: "lead.name.size") }?.reason.contains("\"length\"") == true)
    #expect(failure { try team.value(forKeyPath: "lead.age.length") }?.kind == .undefinedKey)
  }

  @Test func aLengthCanBeObserved() throws {
    let ada = Person("Ada")
    let log = try Log(ada, "name.length")
    ada.name = "Ada L."
    #expect(log.lines == ["3>6"])
  }

  @Test func numbersInQuotesAreSummedAsTheyWouldBeWithout() throws {
    #expect(try Box<[Any]>(["10", " 5 ", 1]).value(forKeyPath: "value.@sum.self") as? Int == 16)
    #expect(try Box(["10", "2.5"]).value(forKeyPath: "value.@sum.self") as? Double == 12.5)
    #expect(try Box(["10", "5"]).value(forKeyPath: "value.@avg.self") as? Double == 7.5)
    #expect(failure { try Box(["1,5"]).value(forKeyPath: "value.@sum.self") }?.kind == .typeMismatch)
    #expect(failure { try Box(["\(UInt128.max)"]).value(forKeyPath: "value.@sum.self") }?.kind == .overflow)
  }

  @Test func theWholeRangeOfUInt128Converts() throws {
    let (large, double): (Box<UInt128>, Box<Double>) = (Box(0), Box(0))
    try large.setValue("\(UInt128.max)", forKey: "value")
    #expect(large.value == .max)
    #expect(failure { try large.setValue("340282366920938463463374607431768211456", forKey: "value") } != nil)
    #expect(failure { try large.setValue("-1", forKey: "value") } != nil)
    try large.setValue(0x1p127, forKey: "value")
    try double.setValue(large.value, forKey: "value")
    #expect(large.value == 1 << 127 && double.value == 0x1p127)
    #expect(try Box<[Any]>([1, UInt128.max, -1]).value(forKeyPath: "value.@max.self") as? UInt128 == .max)
  }
}
