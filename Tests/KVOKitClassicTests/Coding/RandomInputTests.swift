import Foundation
import KVOKitClassic
import Testing

/// Seeded paths and values, shaped like those of a file and near enough to valid ones to get past the first check.
private struct Inputs: RandomNumberGenerator {
  private static let stems: [String] = [
    "lead", "members", "prices", "info", "größe", "alumni", "mascot", "lead.age", "lead.scores", "lead.tags",
    "members.age", "members.scores", "info.list", "info.rows", "info.rows.n", "lead.nickname", "prices.tea",
    "mascot.tags", "mascot.scores", "lead.name",
  ]
  private static let steps: [String] = [
    "name", "age", "friend", "role", "bonus", "initial", "n", "self", "", "@", "名前", "\0", "\u{301}", "@count", "@sum",
    "@avg", "@min", "@max", "@unionOfObjects", "@distinctUnionOfObjects", "@unionOfArrays", "@distinctUnionOfArrays",
    "@unionOfSets", "@distinctUnionOfSets",
  ]

  var state: UInt64

  mutating func next() -> UInt64 {
    state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
    return state ^ (state >> 32)
  }

  mutating func pick<Element>(_ choices: [Element]) -> Element {
    choices[Int.random(in: choices.indices, using: &self)]
  }

  mutating func path() -> String {
    ([pick(Self.stems)] + (0..<pick([0, 0, 0, 1, 2, 3])).map { _ in pick(Self.steps) }).joined(separator: ".")
  }

  mutating func value(depth: Int = 0) -> Any {
    switch pick(depth < 3 ? [0, 0, 1, 2] : [0]) {
    case 1: return (0..<pick([0, 1, 3])).map { _ in value(depth: depth + 1) }
    case 2:
      let entries: [(String, Any)] = (0..<pick([0, 1, 2])).map { _ in (pick(Self.steps), value(depth: depth + 1)) }
      return Dictionary(entries) { first, _ in first }
    default:
      return pick(
        [
          0, 1, -1, 2.5, Int.max, Int.min, UInt64.max, Double.nan, Double.infinity, -Double.infinity, 1e308, true,
          NSNull(), "", "7", " 1 ", "yes", "admin", "é", "1e400", Decimal.nan,
        ] as [Any])
    }
  }

  /// The value as it is, or as one of Foundation's parsers would hand it over.
  mutating func parsedValue() throws -> Any {
    let value: Any = value()
    let spelling: String = "\(value)"
    guard !["nan", "NaN", "inf"].contains(where: spelling.contains) else { return value }
    switch pick([0, 1, 2]) {
    case 0:
      let data: Data = try JSONSerialization.data(withJSONObject: value, options: .fragmentsAllowed)
      return try JSONSerialization.jsonObject(with: data, options: .fragmentsAllowed)
    case 1 where !spelling.contains("<null>"):
      let data: Data = try PropertyListSerialization.data(fromPropertyList: [value], format: .binary, options: 0)
      return try #require((PropertyListSerialization.propertyList(from: data, format: nil) as? [Any])?.first)
    default:
      return value
    }
  }
}

private func makeTeam() -> Team {
  let team = Team(Person("Ada", age: 36), Person("Bo", age: 7))
  team.members[0].scores = [1, 2]
  (team.prices, team.alumni) = (["tea": 3], [Person("Cy")])
  team.info = ["list": [1, 2.5, NSNull()] as [Any], "rows": [["n": 1], ["n": "x"], 5] as [Any]]
  return team
}

/// Everything that a write could change, read without the library.
private func state(of team: Team, _ people: [Person]) -> String {
  func text(_ value: Any) -> String {
    if let entries = value as? [String: Any] { return "\(entries.map { "\($0): \(text($1))" }.sorted())" }
    return (value as? [Any]).map { "\($0.map(text))" } ?? "\(value)"
  }
  let fields: [[Any]] = people.map {
    [$0.name, $0.age, $0.nickname ?? "-", $0.bonus ?? "-", $0.role, $0.scores, $0.tags.sorted(), $0.ageSets]
  }
  return text([team.lead != nil, team.members.count, team.alumni.count, team.prices, team.info, team.size, fields])
}

@Suite struct RandomInputTests {
  private typealias Call = (_ team: Team, _ path: String, _ value: Any, _ others: [String: Any]) throws -> Any?

  private let writes: [Call] = [
    { team, path, value, _ in try team.setValue(value, forKey: path) },
    { team, path, value, _ in try team.setValue(value, forKeyPath: path) },
    { team, path, value, _ in try [team].setValue(value, forKeyPath: path) },
    { team, path, value, others in try team.setValuesForKeys(others.merging([path: value]) { $1 }) },
    { team, path, value, _ in try team.mutableArrayValue(forKeyPath: path).insert(contentsOf: [1, value], at: 1) },
    { team, path, value, _ in try team.mutableSetValue(forKeyPath: path).subtract([]) },
    { team, _, value, _ in try team.mutableSetValue(forKeyPath: "lead.tags").replace(with: ["a", value]) },
  ]
  private let reads: [Call] = [
    { team, path, _, _ in try team.value(forKey: path) },
    { team, path, _, _ in try team.value(forKeyPath: path) },
    { team, path, _, _ in try team.dictionaryWithValues(forKeys: [path]) },
    { team, path, value, _ in try team.validateValue(value, forKeyPath: path) },
    { team, path, _, _ in try team.observe(path, options: [.initial]) { _, _ in } },
    { team, path, _, _ in try team.addObserver(Listener(), forKeyPath: path) },
    { team, path, _, _ in try Listener().kvoControllerNonRetaining.observe(team, keyPaths: [path], context: nil) },
    { team, path, _, _ in (try team.willChangeValue(forKey: path), try team.didChangeValue(forKey: path)) },
    { _, _, value, _ in
      try ["@sum", "@avg", "@max", "@distinctUnionOfSets"].map { try? Box([value]).value(forKeyPath: "value.\($0)") }
        + [Box(value).value(forKeyPath: "value.@min.self")]
    },
  ]

  @Test(arguments: [1, 2] as [UInt64])
  func everyCallSucceedsOrThrowsAndLeavesTheObjectAsItWas(seed: UInt64) throws {
    var inputs = Inputs(state: seed)
    let calls: [Call] = writes + reads
    var (successes, refusals): (Set<Int>, Set<Int>) = ([], [])
    for _ in 0..<200 {
      let team: Team = makeTeam()
      let people: [Person] = team.members + team.alumni + [team.mascot]
      for (index, call) in calls.enumerated() {
        let (path, value): (String, Any) = (inputs.path(), try inputs.parsedValue())
        let others: [String: Any] = ["mascot.age": index, "info.new": try inputs.parsedValue()]
        let before: String = state(of: team, people)
        do {
          _ = try Diagnostics.capture { _ = try call(team, path, value, others) }
          successes.insert(index)
          if index < writes.count { continue }
        } catch {
          #expect(error is KVCError || error is Person.EmptyName)
          refusals.insert(index)
        }
        #expect(state(of: team, people) == before, "call \(index), \(path), \(value)")
      }
    }
    // Otherwise the inputs would be too tame, or too wild, to show anything.
    #expect(refusals == Set(calls.indices) && successes == refusals)
  }
}
