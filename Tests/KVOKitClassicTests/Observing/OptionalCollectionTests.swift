import Foundation
import KVOKitClassic
import Testing

@Suite struct OptionalCollectionTests {
  @Test func aNilArrayCountsAsEmpty() throws {
    let ada = Person()
    let aliases: KVCArrayProxy = try ada.mutableArrayValue(forKey: "aliases")
    aliases.removeAll()
    #expect(aliases.isEmpty && ada.aliases == nil)
    let log = try Log(ada, "aliases")
    #expect(failure { try aliases.removeLast() }?.kind == .indexOutOfRange)
    #expect(failure { try aliases.append(1) }?.kind == .typeMismatch)
    try aliases.append("A")
    #expect(try aliases.removeLast() as? String == "A")
    #expect(log.lines == [#"nil>["A"]"#, #"["A"]>[]"#])
  }

  @Test func aNilSetCountsAsEmpty() throws {
    let ada = Person()
    let badges: KVCSetProxy = try ada.mutableSetValue(forKey: "badges")
    try badges.remove(1)
    #expect(badges.isEmpty && !badges.contains(1) && ada.badges == nil)
    try badges.formUnion(["1", "2", "3"])
    try badges.subtract([1])
    try badges.formIntersection([2, 9])
    #expect(badges.contains("2") && ada.badges == [2])
    try badges.replace(with: [4])
    #expect(Array(badges) as? [Int] == [4])
    #expect(failure { try ada.mutableArrayValue(forKey: "badges") }?.kind == .notACollection)
    #expect(failure { try ada.mutableSetValue(forKey: "nickname") }?.kind == .notACollection)
  }

  @Test func anEditOfAnOptionalArrayCanBeAnnounced() throws {
    let ada = Person()
    let log = try Log(ada, "aliases")
    try ada.willChange(.insertion, valuesAt: [0], forKey: "aliases")
    ada.aliases = []
    ada.aliases?.append("A")
    try ada.didChange(.insertion, valuesAt: [0], forKey: "aliases")
    #expect(log.lines == [#"nil>["A"]"#])
  }
}
