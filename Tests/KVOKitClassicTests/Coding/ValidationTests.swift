import Foundation
import KVOKitClassic
import Testing

private final class Lobby: KVObject {
  struct TooDear: Error {}

  @Observed var host: Person = Person("Ada")
  @Observed var guests: [Person] = [Person("Bo")]
  @Observed var players: [String: Person] = ["p0": Person("Cy")]
  @Observed var prices: [String: Int] = [:]
  var priceChecks: Int = 0

  override class var keys: [KVCKey] {
    [
      KVCKey("host", \Lobby.host), KVCKey("guests", \Lobby.guests), KVCKey("players", readOnly: \Lobby.players),
      KVCKey("prices", \Lobby.prices) { lobby, prices in
        lobby.priceChecks += 1
        if prices.values.reduce(0, +) > 10 { throw TooDear() }
        return prices.filter { $0.value > 0 }
      },
    ]
  }
}

@Suite struct ValidationTests {
  @Test(arguments: [
    #""host.name": """#, #""host": {"name": ""}"#, #""players.p0.name": """#, #""players.p0": {"name": ""}"#,
    #""guests.name": """#, #""self.host.name": """#,
  ])
  func aRuleHoldsHoweverItsKeyIsReached(entry: String) throws {
    let lobby = Lobby()
    let log = try Log(lobby, "host.age")
    #expect(throws: Person.EmptyName.self) {
      try lobby.setValuesForKeys(json(#"{"host.age": 3, \#(entry)}"#), validating: true)
    }
    #expect([lobby.host.name, lobby.guests[0].name, lobby.players["p0"]?.name] == ["Ada", "Bo", "Cy"])
    #expect(lobby.host.age == 0 && log.lines.isEmpty)
    for (path, value) in try json("{\(entry)}") {
      #expect(throws: Person.EmptyName.self) { try lobby.validateValue(value, forKeyPath: path) }
    }
    try lobby.setValuesForKeys(json("{\(entry)}"), validating: false)
    let names: [String?] = [lobby.host.name, lobby.guests[0].name, lobby.players["p0"]?.name]
    #expect(names.contains(""))
  }

  @Test func whatTheClosuresReturnIsStored() throws {
    let lobby = Lobby()
    try lobby.setValuesForKeys(json(#"{"host": {"age": "-3", "name": "Di"}, "players.p0.age": 4}"#), validating: true)
    #expect(lobby.host.age == 0 && lobby.host.ageSets == 1 && lobby.host.name == "Di" && lobby.players["p0"]?.age == 4)
  }

  @Test func aDictionaryIsValidatedOnceWithAllItsNewEntries() throws {
    let lobby = Lobby()
    #expect(throws: Lobby.TooDear.self) {
      try lobby.setValuesForKeys(["prices.a": 6, "prices.b": 6], validating: true)
    }
    try lobby.setValuesForKeys(["prices.a": 6, "prices.b": 0], validating: true)
    #expect(lobby.prices == ["a": 6] && lobby.priceChecks == 2)
    #expect(throws: Lobby.TooDear.self) { try lobby.validateValue(5, forKeyPath: "prices.c") }
  }

  @Test func anEntryOfAReadOnlyKeyIsRefusedByBoth() {
    let lobby = Lobby()
    #expect(failure { try lobby.setValuesForKeys(["players.p0": NSNull()], validating: true) }?.kind == .readOnly)
    #expect(failure { try lobby.validateValue(nil, forKeyPath: "players.p0") }?.kind == .readOnly)
  }

  @Test func aDictionaryForAnObjectComesBackCorrectedAndIsNotStored() throws {
    let lobby = Lobby()
    lobby.host.friend = Person("Di", age: 5)
    let given: [String: Any] = try json(#"{"name": "Eve", "nickname": null, "friend": {"age": "-1"}}"#)
    let result = try #require(lobby.validateValue(given, forKey: "host") as? [String: Any])
    #expect(result["name"] as? String == "Eve" && result["nickname"] is NSNull)
    #expect(result["friend"] as? [String: Int] == ["age": 0])
    #expect(lobby.host.name == "Ada" && lobby.host.friend?.age == 5)
    #expect(failure { try lobby.validateValue(["nmae": "x"], forKey: "host") }?.kind == .undefinedKey)
  }
}
