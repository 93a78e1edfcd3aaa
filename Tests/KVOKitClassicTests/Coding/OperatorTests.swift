import Foundation
import KVOKitClassic
import Testing

private func apply(_ name: String, to values: [Any]) throws -> Any? {
  try Box(values).value(forKeyPath: "value.\(name).self")
}

@Suite struct OperatorTests {
  private let team: Team = Team(Person("Bo", age: 30), Person("Ada", age: 41), Person("Cy", age: 30))

  @Test func aggregatesWorkOnArraysAndSets() throws {
    team.alumni = Set(team.members)
    for key in ["members", "alumni"] {
      #expect(try team.value(forKeyPath: "\(key).@count") as? Int == 3)
      #expect(try team.value(forKeyPath: "\(key).@sum.age") as? Int == 101)
      #expect(try team.value(forKeyPath: "\(key).@avg.age") as? Double == 101.0 / 3)
      #expect(try team.value(forKeyPath: "\(key).@min.name") as? String == "Ada")
      #expect(try team.value(forKeyPath: "\(key).age.@max.self") as? Int == 41)
    }
    #expect(try team.members.value(forKeyPath: "@max.age") as? Int == 41)
    #expect(try team.alumni.value(forKeyPath: "@min.age") as? Int == 30)
  }

  @Test func unionsKeepOrderAndDistinctOnesDropRepeats() throws {
    (team.members[0].scores, team.members[1].scores) = ([3, 1], [1, 2])
    (team.members[0].tags, team.members[1].tags) = (["a"], ["a", "b"])
    #expect(try team.value(forKeyPath: "members.@unionOfObjects.age") as? [Int] == [30, 41, 30])
    #expect(try team.value(forKeyPath: "members.@distinctUnionOfObjects.age") as? [Int] == [30, 41])
    #expect(try team.value(forKeyPath: "members.@unionOfArrays.scores") as? [Int] == [3, 1, 1, 2])
    #expect(try team.value(forKeyPath: "members.@distinctUnionOfArrays.scores") as? [Int] == [3, 1, 2])
    #expect(try (team.value(forKeyPath: "members.@unionOfSets.tags") as? [String])?.sorted() == ["a", "a", "b"])
    #expect(try team.value(forKeyPath: "members.@distinctUnionOfSets.tags") as? Set<String> == ["a", "b"])
  }

  @Test func aKeyAfterAUnionOfArraysMapsOverTheInnerArrays() throws {
    let groups: Box<[[Person]]> = Box([team.members, [team.members[0]]])
    #expect(try groups.value(forKeyPath: "value.@unionOfArrays.name") as? [String] == ["Bo", "Ada", "Cy", "Bo"])
  }

  @Test func repeatsAreFoundAcrossNumberTypesAndInsideCollections() throws {
    let values: [Any] = [1, 1.0, NSNumber(value: 1), true, ["a": [1]] as [String: Any], ["a": [1.0]], team, team]
    #expect(try (apply("@distinctUnionOfObjects", to: values) as? [Any])?.count == 4)
  }

  @Test func ofNothingTheSumIsZeroAndTheOthersAreNil() throws {
    #expect(try apply("@sum", to: []) as? Int == 0)
    for name in ["@avg", "@min", "@max"] { #expect(try apply(name, to: []) == nil) }
  }

  @Test func nilCountsTowardsTheAverageAndIsOtherwiseSkipped() throws {
    team.members[1].bonus = 9
    #expect(try team.value(forKeyPath: "members.@sum.bonus") as? Int == 9)
    #expect(try team.value(forKeyPath: "members.@avg.bonus") as? Double == 3)
    #expect(try team.value(forKeyPath: "members.@min.bonus") as? Int == 9)
    #expect(try team.value(forKeyPath: "members.@unionOfObjects.bonus") as? [Int] == [9])
  }

  @Test func integerAndDecimalSumsAreExactOrAnError() throws {
    let tenth: Decimal = try #require(Decimal(string: "0.1"))
    #expect(try apply("@sum", to: [Int.max, 1, -2]) as? Int == .max - 1)
    #expect(try apply("@sum", to: [tenth, tenth, tenth, 1]) as? Decimal == Decimal(string: "1.3"))
    #expect(try apply("@sum", to: [0.5, 1]) as? Double == 1.5)
    #expect(try apply("@avg", to: [Int.max, Int.max]) as? Double == Double(Int.max))
    #expect(failure { try apply("@sum", to: [Int.max, 1]) }?.kind == .overflow)
    #expect(failure { try apply("@sum", to: [Decimal.greatestFiniteMagnitude, tenth]) }?.kind == .overflow)
  }

  @Test func extremesCompareAcrossNumberTypesAndPassOverNaN() throws {
    #expect(try apply("@max", to: [Double.nan, 1, 2.5, UInt8(2), Double.nan]) as? Double == 2.5)
    #expect(try apply("@max", to: [Int.max - 1, Int.max]) as? Int == .max)
    #expect(try apply("@min", to: [Date.distantFuture, Date.distantPast]) as? Date == .distantPast)
  }

  @Test func operatorsRefuseWhatTheyCannotWorkOn() {
    #expect(failure { try apply("@sum", to: ["one"]) }?.kind == .typeMismatch)
    #expect(failure { try apply("@max", to: [1, "a"]) }?.kind == .typeMismatch)
    #expect(failure { try apply("@max", to: [team]) }?.kind == .typeMismatch)
    #expect(failure { try apply("@unionOfArrays", to: [1]) }?.kind == .notACollection)
    #expect(failure { try team.value(forKeyPath: "lead.@sum.age") }?.kind == .notACollection)
    #expect(failure { try team.setValue(1, forKeyPath: "members.@sum.age") }?.kind == .readOnly)
    #expect(failure { try Team().value(forKeyPath: "members.@summ.age") }?.reason.hasSuffix("\"@sum\"") == true)
  }
}
