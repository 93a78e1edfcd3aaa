import Foundation
import KVOKitClassic
import Testing

@Suite struct ErrorTests {
  @Test func anUnknownKeyNamesTheClassTheKeyAndTheNearestKey() throws {
    let error: KVCError = try #require(failure { try Team(Person()).value(forKeyPath: "lead.nmae") })
    #expect(error.kind == .undefinedKey && error.className == "Person" && error.key == "nmae")
    #expect(error.localizedDescription == #"Person, key "nmae": there is no such key. The nearest is "name"."#)
  }

  @Test func aPropertyMissingFromTheKeysGetsTheLineToAdd() {
    let reason: String? = failure { try Person().setValue(1, forKey: "unlisted") }?.reason
    #expect(reason?.contains(#"KVCKey("unlisted", \Person.unlisted)"#) == true)
  }

  @Test func aKeyOfAnotherClassIsRefused() {
    final class Confused: KVObject {
      override class var keys: [KVCKey] { [KVCKey("age", \Person.age)] }
    }
    #expect(failure { try Confused().setValue(1, forKey: "age") }?.reason.contains("another class") == true)
  }

  @Test func aBadElementIsLocated() {
    let error: KVCError? = failure { try Person().setValue([1, "x"] as [Any], forKey: "scores") }
    #expect(error?.reason == #"at index 1, cannot convert "x" to Int, as it is not a number"#)
  }

  @Test func readOnlyKeysAndLeavesCannotBeSet() {
    #expect(failure { try Person().setValue("x", forKey: "initial") }?.kind == .readOnly)
    #expect(failure { try Person().setValue(nil, forKey: "initial") }?.kind == .readOnly)
    #expect(failure { try Person().setValue(1, forKeyPath: "age.x") }?.kind == .undefinedKey)
  }

  @Test(arguments: ["", ".", "lead.", ".lead", "lead..age"])
  func anEmptyStepIsRefusedEvenBehindANilLink(path: String) {
    #expect(failure { try Team().value(forKeyPath: path) }?.kind == .invalidPath)
  }

  @Test func aPathMayHave1024StepsAndNoMore() throws {
    let ada = Person()
    ada.friend = ada
    defer { ada.friend = nil }
    let longest: String = String(repeating: "friend.", count: 1023) + "age"
    try ada.setValue(5, forKeyPath: longest)
    #expect(try ada.value(forKeyPath: longest) as? Int == 5)
    let error: KVCError = try #require(failure { try ada.value(forKeyPath: "friend." + longest) })
    #expect(error.kind == .limitExceeded && error.description.count < 200)
  }

  @Test func aValueMayBeNested256DeepAndNoMore() throws {
    let deepest: Any = (0..<256).reduce(1 as Any) { inner, level in level % 2 == 0 ? [inner] as Any : ["a": inner] }
    let box: Box<Any> = Box(0)
    #expect(failure { try box.setValue([deepest], forKey: "value") }?.kind == .limitExceeded)
    #expect(failure { try box.setValuesForKeys(["value": [deepest]]) }?.kind == .limitExceeded)
    #expect(failure { try Team().setValue(["a": deepest], forKey: "info") }?.kind == .limitExceeded)
    #expect(box.value as? Int == 0)
    try box.setValue(deepest, forKey: "value")
    #expect(try box.value(forKeyPath: "value.@count") as? Int == 1)
  }

  @Test(arguments: [1, 50_000])
  func aPathAroundACycleOfCollectionsIsCutShort(width: Int) {
    let team = Team()
    team.rivals = Array(repeating: team, count: width)
    defer { team.rivals = [] }
    let sum: String = String(repeating: "rivals.@sum.", count: 500) + "größe"
    #expect(failure { try team.value(forKeyPath: sum) }?.kind == .limitExceeded)
    #expect(failure { try team.setValue(1, forKeyPath: sum.replacing("@sum.", with: "")) }?.kind == .limitExceeded)
    #expect(team.size == 0)
  }
}
