import Foundation
import KVOKitClassic
import Testing

/// Seeded paths and values, shaped like those of a file and near enough to valid ones to get past the first check.
private struct Inputs: RandomNumberGenerator {
  private static let stems: [String] = [
    "lead", "members", "prices", "info", "größe", "alumni", "mascot", "lead.age", "lead.scores", "lead.tags",
    "members.age", "members.scores", "info.list", "info.rows", "info.rows.n", "lead.nickname", "prices.tea",
    "mascot.tags", "mascot.scores", "lead.name", "lead.aliases", "lead.badges", "lead.name.length", "info.coach",
  ]
  private static let steps: [String] = [
    "name", "age", "friend", "role", "bonus", "initial", "n", "self", "", "@", "名前", "\0", "\u{301}", "@count", "@sum",
    "@avg", "@min", "@max", "@unionOfObjects", "@distinctUnionOfObjects", "@unionOfArrays", "@distinctUnionOfArrays",
    "@unionOfSets", "@distinctUnionOfSets", "length", "count",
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
          NSNull(), "", "7", " 1 ", "yes", "admin", "é", "1e400", Decimal.nan, "2.5", "\(UInt128.max)",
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
  team.info["coach"] = team.members[1]
  return team
}

private func text(_ value: Any) -> String {
  if let entries = value as? [String: Any] { return "\(entries.map { "\($0): \(text($1))" }.sorted())" }
  return (value as? [Any]).map { "\($0.map(text))" } ?? "\(value)"
}

/// Everything that a write could change, read without the library.
private func state(of team: Team, _ people: [Person]) -> String {
  let fields: [[Any]] = people.map {
    [
      $0.name, $0.age, $0.nickname ?? "-", $0.bonus ?? "-", $0.role, $0.scores, $0.tags.sorted(), $0.ageSets,
      $0.aliases ?? "-", $0.badges?.sorted() ?? "-",
    ]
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
    { team, path, value, others in try team.setValuesForKeys(others.merging([path: value]) { $1 }, validating: true) },
    { team, _, value, _ in try team.mutableArrayValue(forKeyPath: "lead.aliases").append(contentsOf: ["a", value]) },
    { team, _, value, _ in try team.mutableSetValue(forKeyPath: "lead.badges").formUnion([1, value]) },
  ]
  private let reads: [Call] = [
    { team, path, _, _ in try team.value(forKey: path) },
    { team, path, _, _ in try team.value(forKeyPath: path) },
    { team, path, _, _ in try team.dictionaryWithValues(forKeys: [path]) },
    { team, path, value, _ in try team.validateValue(value, forKeyPath: path) },
    { team, path, _, _ in try team.observe(path, options: [.initial]) { _, _ in } },
    { team, path, _, _ in try team.addObserver(Listener(), forKeyPath: path) },
    { team, path, _, _ in try [team, Team()].addObserver(Listener(), toObjectsAt: [0, 1], forKeyPath: path) },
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

  @Test(arguments: [1, 2] as [UInt64])
  func validatingStoresWhatValidateValueReturnsAndNeverBreaksARule(seed: UInt64) {
    var inputs = Inputs(state: seed)
    var outcomes: Set<Bool> = []
    for _ in 0..<300 {
      let fields: [(String, Any)] = [("name", inputs.pick(["", "Di", 1])), ("age", inputs.pick([-4, "-1", 9, "x"]))]
      let (key, field): (String, Any) = inputs.pick(fields)
      let owner: String = inputs.pick(["lead", "mascot", "info.coach", "members"])
      let (path, value): (String, Any) = inputs.pick([("\(owner).\(key)", field), (owner, [key: field])])
      let (atOnce, inTwoSteps): (Team, Team) = (makeTeam(), makeTeam())
      let isAccepted: Bool = (try? atOnce.setValuesForKeys([path: value], validating: true)) != nil
      try? inTwoSteps.setValuesForKeys([path: inTwoSteps.validateValue(value, forKeyPath: path) ?? NSNull()])

      let people: [[Person]] = [atOnce, inTwoSteps].map { $0.members + [$0.mascot] }
      #expect(state(of: atOnce, people[0]) == state(of: inTwoSteps, people[1]), "\(path), \(value)")
      #expect(people[0].allSatisfy { $0.age >= 0 } && atOnce.members.allSatisfy { !$0.name.isEmpty })
      outcomes.insert(isAccepted)
    }
    #expect(outcomes == [true, false])
  }

  @Test(arguments: [1, 2] as [UInt64])
  func anOptionalArrayIsEditedAsAPlainOneIs(seed: UInt64) throws {
    var inputs = Inputs(state: seed)
    let (optional, plain): (Box<[Int]?>, Box<[Int]>) = (Box(nil), Box([]))
    let proxies: [KVCArrayProxy] = try [optional, plain].map { try ($0 as KVObject).mutableArrayValue(forKey: "value") }
    for number in 0..<400 {
      let (first, second): (Int, Int) = (inputs.pick([0, 0, 1, 2, 5]), inputs.pick([0, 1, 3]))
      let edit: (KVCArrayProxy) throws -> Void = inputs.pick([
        { try $0.append(contentsOf: [number, "7"] as [Any]) }, { try $0.insert(number, at: first) },
        { try $0.insert(contentsOf: [1, 2], at: RangeSet([first..<first + 1, second..<second + 1])) },
        { try $0.replaceSubrange(first..<first + second, with: [number]) }, { try $0.remove(at: first) },
        { try $0.move(from: first, to: second) }, { try $0.swapAt(first, second) }, { $0.removeAll() },
        { try $0.sort { "\($0)" < "\($1)" } }, { try $0.removeAll { $0 as? Int == 7 } },
      ])
      let errors: [KVCError.Kind?] = proxies.map { proxy in failure { try edit(proxy) }?.kind }
      #expect(errors[0] == errors[1] && optional.value ?? [] == plain.value)
      if plain.value.isEmpty { optional.value = nil }
    }
  }

  @Test(arguments: [1, 2] as [UInt64])
  func anAtomicDictionaryIsWrittenAsAPlainOneIs(seed: UInt64) throws {
    var inputs = Inputs(state: seed)
    let (shared, team): (Shared, Team) = (Shared(), Team())
    for _ in 0..<100 {
      team.info = ["n": ["n": 1] as [String: Any], "age": [["n": 2], [:]] as [[String: Int]]]
      try shared.setValue(team.info, forKey: "info")
      for _ in 0..<4 {
        let path: String = "info." + inputs.pick(["n", "n.n", "n.age", "age.n", "age.n.n", "name", "name.n"])
        let value: Any = try inputs.parsedValue()
        let error: KVCError? = failure { try shared.setValue(value, forKeyPath: path) }
        #expect(error?.kind == failure { try team.setValue(value, forKeyPath: path) }?.kind)
        #expect(text(shared.info) == text(team.info))
      }
    }
  }
}
