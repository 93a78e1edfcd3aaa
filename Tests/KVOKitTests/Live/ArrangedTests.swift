import KVOKit
import Testing

struct ArrangedTests {
  private let desk: Desk = Desk()
  private let tickets: [Ticket] = (0..<5).map { Ticket("t\($0)", level: $0 * 10) }

  init() {
    desk.tickets = tickets
  }

  /// The tickets that the filter runs for during `body` and the next read.
  private func evaluated(_ body: () -> Void) -> [Ticket] {
    _ = (desk.visible, desk.filed)
    desk.filtered = []
    body()
    _ = (desk.visible, desk.filed)
    return desk.filtered
  }

  @Test func theClosuresRunOnlyForTheElementsThatAChangeConcerns() {
    let (new, proxy) = (Ticket("new"), desk.mutableArrayValue(for: \.tickets))
    #expect(evaluated { tickets[2].level = 5 } == [tickets[2]])
    #expect(evaluated { tickets[2].hours = 5 } == [])
    #expect(evaluated { proxy.append(new) } == [new])
    #expect(evaluated { proxy.removeLast() } == [])
    #expect(evaluated { new.level = 1 } == [])
    #expect(evaluated { proxy.swapAt(0, 4) } == [])
    #expect(evaluated { desk.tickets = [new] + tickets.reversed() } == [new])
    #expect(evaluated { desk.isAscending = false } == [])
    #expect(evaluated { desk.mutableDictionaryValue(for: \.byID)[1] = new } == [new])
    #expect(evaluated { desk.byID[2] = tickets[0] } == [tickets[0]])
    #expect(evaluated { desk.threshold = 1 }.count == 8)
  }

  @Test func editsOfValuesStayEditsInABatchAndThroughViewsAndOtherArrangements() {
    final class Ledger: SharedObservable, @unchecked Sendable {
      @ObservedAtomic var amounts: [Int] = Array(0..<100)
      @Observed var prices: [String: Int] = ["tea": 1, "jam": 2]
      @Observed var codes: Set<Int> = [1, 2, 3]
      @Arranged(\Ledger.amounts, where: { $0.note($1) > 50 }) var large: [Int]
      @Arranged(\Ledger.large, sortedBy: { -$0.note($1) }) var descending: [Int]
      @Arranged(\Ledger.prices.values, sortedBy: { $0.note($1) }) var cheapestFirst: [Int]
      @Arranged(\Ledger.prices.keys, sortedBy: { $1 }) var goods: [String]
      @Arranged(\Ledger.prices, sortedBy: { $1.key }) var priceList: [(key: String, value: Int)]
      @Arranged(\Ledger.codes, sortedBy: { $0.note($1) }) var sortedCodes: [Int]
      var noted: [Int] = []

      func note(_ number: Int) -> Int {
        noted.append(number)
        return number
      }
    }
    let ledger = Ledger()
    _ = (ledger.descending, ledger.cheapestFirst, ledger.goods, ledger.priceList, ledger.sortedCodes)
    ledger.noted = []
    withBatchedChanges {
      ledger.mutableArrayValue(for: \.amounts).append(200)
      ledger.mutableArrayValue(for: \.amounts).move(from: 60, to: 80)
      ledger.mutableDictionaryValue(for: \.prices)["tea"] = 7
      ledger.mutableDictionaryValue(for: \.prices)["oil"] = 4
      ledger.mutableSetValue(for: \.codes).replace(with: [0, 1, 3])
    }
    #expect(ledger.descending == [200] + (51..<100).reversed() && ledger.cheapestFirst == [2, 4, 7])
    #expect(ledger.goods == ["jam", "oil", "tea"] && ledger.priceList.map(\.value) == [2, 4, 7])
    #expect(ledger.sortedCodes == [0, 1, 3] && ledger.noted == [200, 200, 7, 4, 0])
  }

  @Test func observersHearIndexedEditsAndNothingIfTheArrayStaysTheSame() {
    let transcript = Transcript(desk, \.visible)
    tickets[1].isOpen = false
    tickets[1].level = 99
    tickets[2].level = 21
    tickets[1].isOpen = true
    tickets[0].level = 35
    desk.mutableArrayValue(for: \.tickets)[2] = Ticket("new", level: 22)
    #expect(
      transcript.take() == [
        "removal [1] [t1]→_", "insertion [4] _→[t1]", "removal [0] [t0]→_", "insertion [2] _→[t0]",
        "replacement [0] [t2]→[new]",
      ])
  }

  @Test func aBatchIsOneDifferenceWithAsFewMovesAsPossible() {
    var heard: [CollectionDifference<Ticket>] = []
    let observation = desk.observeDifferences(of: \.visible) { heard.append($0) }
    withBatchedChanges {
      for ticket in tickets { ticket.level += 1 }
      tickets[4].level = 0
      tickets[2].isOpen = false
    }
    let expected: [CollectionDifference<Ticket>.Change] = [
      .remove(offset: 4, element: tickets[4], associatedWith: 0),
      .remove(offset: 2, element: tickets[2], associatedWith: nil),
      .insert(offset: 0, element: tickets[4], associatedWith: 4),
    ]
    #expect(heard.map(Array.init) == [expected])
    observation.invalidate()
  }

  @Test(.disabled(if: isFallback, "A nested path gets whole values"))
  func observingDoesNotMakeAChangeCopyTheArray() {
    let root = Desk()
    root.neighbour = desk
    let observations = [
      desk.observeDifferences(of: \.visible) { _ in },
      root.observe(\.neighbour?.visible, options: [.old, .new]) { _, _ in },
    ]
    func address() -> UnsafeRawPointer? { desk.visible.withUnsafeBytes(\.baseAddress) }
    let before: UnsafeRawPointer? = address()
    tickets[0].level = 100
    #expect(address() == before && desk.total == 200 && desk.visible.last === tickets[0])
    extendLifetime(observations)
  }

  @Test func aPathThatLeavesADyingObjectStillHasItsOldArray() {
    desk.neighbour = Desk()
    desk.neighbour?.tickets = [tickets[1], tickets[0]]
    let transcript = Transcript(desk, \.neighbour?.visible)
    withBatchedChanges {
      tickets[0].level = 50
      _ = desk.neighbour?.visible
      desk.neighbour = nil
    }
    #expect(transcript.take() == ["[t0, t1]→nil"])
  }

  @Test func keysThatAreNaNOrInNoOrderLoseNoElement() {
    struct Hand: Comparable {
      let shape: Int
      static func < (lhs: Hand, rhs: Hand) -> Bool { (lhs.shape + 1) % 3 == rhs.shape }
    }
    final class Game: KeyValueObservable {
      @Observed var players: [Ticket] = (0..<60).map { Ticket("\($0)", level: $0) }
      @Observed var isAscending: Bool = true
      @Arranged(
        \Game.players, sortedBy: { $1.level % 3 == 0 ? Double.nan : Double($1.level) }, ascending: \.isAscending)
      var byScore: [Ticket]
      @Arranged(\Game.players, sortedBy: { Hand(shape: $1.level % 3) }) var byHand: [Ticket]
    }
    var random = SeededGenerator(state: 1)
    let game = Game()
    for step in 0..<100 {
      if step == 50 { game.isAscending = false }
      game.players[random.below(60)].level = random.below(60)
      let numbers = game.players.filter { $0.level % 3 != 0 }.stablySorted(ascending: game.isAscending, by: \.level)
      #expect(game.byScore == numbers + game.players.filter { $0.level % 3 == 0 })
      #expect(game.byHand.count == 60 && Set(game.byHand) == Set(game.players))
    }
  }

  @Test func removedElementsAreFreedAndElementsDoNotKeepTheOwner() {
    let census = Census()
    var desk: Desk? = Desk()
    desk?.tickets = tickets + [Ticket("own", census: census)]
    let observation: KeyValueObservation? = desk?.observeDifferences(of: \.byHours) { _ in }
    desk?.mutableArrayValue(for: \.tickets).removeLast()
    #expect(census.living == 0 && tickets[0].observationInfo.observerCount == 1)
    #expect(tickets[0].observationInfo.description.contains("through a cached value"))
    weak let weakDesk: Desk? = desk
    desk = nil
    #expect(weakDesk == nil && observation?.isActive == false && tickets[0].observationInfo.observerCount == 0)
  }

  @Test func anArrangementThatNobodyReadsKeepsOnlySoManyEdits() {
    let (census, proxy) = (Census(), desk.mutableArrayValue(for: \.tickets))
    #expect(desk.open == tickets)
    for _ in 0..<3_000 { proxy[0] = Ticket("passing", census: census) }
    #expect(census.living < 1_100)
    #expect(desk.open == desk.tickets && census.living == 1)
  }

  @Test func theDeinitOfARemovedElementMayReadTheArrangement() {
    final class Shelf: KeyValueObservable {
      @Observed var things: [OnDeinit] = []
      @Arranged(\Shelf.things, where: { _, _ in true }) var all: [OnDeinit]
    }
    let (shelf, counts) = (Smuggled(value: Shelf()), Log<Int>())
    shelf.value.things = (0..<2).map { _ in OnDeinit { counts.add(shelf.value.all.count) } }
    let observation = shelf.value.observe(\.all.count) { _, _ in }
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      shelf.value.mutableArrayValue(for: \.things).removeLast()
      shelf.value.things = []
    }
    #expect(counts.entries == [1, 0] && diagnostics == [])
    observation.invalidate()
  }

  @Test func stateThatIsAnnouncedByHandIsFollowedInsideItsBracketToo() {
    final class Dial: KeyValueObservable {
      var raw: Int = 0
      var level: Int {
        accessValue(for: \.level)
        return raw
      }
    }
    final class Panel: KeyValueObservable {
      let dials: [Dial] = [Dial(), Dial()]
      @Aggregated(\Panel.dials, sumOf: \.level) var total: Int
    }
    let panel = Panel()
    let transcript = Transcript(panel, \.total)
    panel.dials[0].withChange(of: \.level) {
      for level in 1...3 {
        panel.dials[0].raw = level
        #expect(panel.total == level)
      }
      panel.dials[0].raw = 4
    }
    #expect(transcript.take() == ["0→4"])
  }

  @Test func announcingAnArrangementRunsAllItsClosuresAgain() {
    final class Rack: KeyValueObservable {
      @Observed var numbers: [Int] = [1, 2, 3]
      var (floor, isAscending) = (0, true)
      @Arranged(\Rack.numbers, where: { $1 > $0.floor }, sortedBy: { $1 }, ascending: \.isAscending) var shown: [Int]
    }
    let rack = Rack()
    var copy: [Int]? = rack.shown
    let observation = rack.observeDifferences(of: \.shown) { copy = copy?.applying($0) }
    rack.withChange(of: \.shown) { (rack.floor, rack.isAscending) = (1, false) }
    #expect(rack.shown == [3, 2] && copy == [3, 2])
    observation.invalidate()
  }

  @Test func aSourceThatIsAPlainVariableIsReported() {
    final class Tray: KeyValueObservable {
      var numbers: [Int] = [2, 1]
      @Arranged(\Tray.numbers, sortedBy: { $1 }) var sorted: [Int]
    }
    let diagnostics: [Diagnostic] = Diagnostics.capture { #expect(Tray().sorted == [1, 2]) }
    #expect(diagnostics.map(\.kind) == [.notObservable])
  }

  @MainActor @Test func genericSubclassedAndMainActorClassesWorkAndBind() {
    class Stack<Item: Comparable & AdditiveArithmetic>: KeyValueObservable {
      @Observed var items: [Item] = []
      @Arranged(\Stack<Item>.items, sortedBy: { $1 }) var sorted: [Item]
      @Aggregated(\Stack<Item>.sorted, sumOf: { $0 }) var total: Item
    }
    final class Scores: Stack<Int> {
      @Aggregated(\Scores.items, maxOf: { $0 }) var best: Int?
    }
    @MainActor final class Screen: KeyValueObservable {
      @Observed var rows: [Int] = []
      @Observed var floor: Int = 2
      @Arranged(\Screen.rows, where: { screen, row in row >= screen.floor }) var shown: [Int]
      @Aggregated(\Screen.shown, countWhere: { $0 > 2 }) var highRows: Int
    }
    let (scores, screen) = (Scores(), Screen())
    let (binding, transcript) = (scores.bind(\.sorted, to: screen, \.rows), Transcript(scores, \.sorted))
    scores.mutableArrayValue(for: \.items).append(contentsOf: [3, 1, 2])
    #expect(screen.shown == [2, 3] && screen.highRows == 1 && scores.total == 6 && scores.best == 3)
    #expect(transcript.take() == [isFallback ? "[]→[1, 2, 3]" : "insertion [0, 1, 2] _→[1, 2, 3]"])
    binding.invalidate()
  }

  @Test func aSourceDependsOnWhatGoingThroughItReads() {
    final class Line: KeyValueObservable, RandomAccessCollection {
      @Observed var tickets: [Ticket] = []
      var startIndex: Int { 0 }
      var endIndex: Int { tickets.count }
      subscript(index: Int) -> Ticket { tickets[index] }
    }
    final class Booth: KeyValueObservable {
      let line: Line = Line()
      var open: LazyFilterSequence<[Ticket]> { line.tickets.lazy.filter(\.isOpen) }
      @Arranged(\Booth.line, sortedBy: { -$1.level }) var highestFirst: [Ticket]
      @Aggregated(\Booth.open, sumOf: \.level) var total: Int
    }
    let booth = Booth()
    var heard: [Ticket] = []
    let observation = booth.observeElements(of: \.line, \.isOpen) { ticket, _ in heard.append(ticket) }
    #expect(booth.highestFirst == [] && booth.total == 0)
    booth.line.tickets = tickets
    #expect(booth.highestFirst == tickets.reversed() && booth.total == 100)
    tickets[4].isOpen = false
    #expect(booth.total == 60 && heard == [tickets[4]])
    observation.invalidate()
  }

  @Test func membersAndKeysThatAreNaNComeAndGo() {
    final class Samples: KeyValueObservable {
      @Observed var values: Set<Double> = [.nan, 1]
      @Observed var weights: [Double: Int] = [.nan: 1]
      @Aggregated(\Samples.values, countWhere: \.isNaN) var invalid: Int
      @Arranged(\Samples.weights.values, sortedBy: { $1 }) var sortedWeights: [Int]
    }
    let samples = Samples()
    #expect(samples.invalid == 1 && samples.sortedWeights == [1])
    samples.values.insert(2)
    samples.mutableDictionaryValue(for: \.weights)[.nan] = 2
    #expect(samples.invalid == 1 && samples.sortedWeights == [1, 2])
    samples.values = []
    samples.mutableDictionaryValue(for: \.weights).removeAll()
    #expect(samples.invalid == 0 && samples.weights.isEmpty && samples.sortedWeights == [])
  }

  @Test func replacingAValueLeavesTheKeysAsTheyAre() {
    final class Menu: KeyValueObservable {
      @Observed var prices: [String: Int] = ["caf\u{E9}": 1]
      @Arranged(\Menu.prices.keys, sortedBy: { $1 }) var names: [String]
      @Arranged(\Menu.prices, sortedBy: { $1.value }) var entries: [(key: String, value: Int)]
    }
    let menu = Menu()
    let transcript = Transcript(menu, \.names)
    #expect(menu.entries.count == 1)
    // An equal key, spelled with other bytes.
    menu.mutableDictionaryValue(for: \.prices)["cafe\u{301}"] = 2
    #expect(transcript.take() == [] && menu.entries.map(\.key.utf8.count) == [5] && menu.entries[0].value == 2)
    menu.mutableDictionaryValue(for: \.prices).merge(["caf\u{E9}": 3, "tea": 1])
    #expect(transcript.take().count == 1 && menu.names == ["caf\u{E9}", "tea"])
  }

  @Test func tiesInAComputedSetOrDictionaryKeepTheOrderOfJoining() {
    final class Club: KeyValueObservable {
      @Observed var size: Int = 1
      @Computed({ (club: Club) in Set(0..<club.size) }) var members: Set<Int>
      var byName: [String: Int] { Dictionary(uniqueKeysWithValues: members.map { ("\($0)", $0) }) }
      @Arranged(\Club.members, where: { _, _ in true }) var fromSet: [Int]
      @Arranged(\Club.byName.values, where: { _, _ in true }) var fromDictionary: [Int]
    }
    let club = Club()
    for size in 1...12 {
      club.size = size
      #expect(club.fromSet == Array(0..<size) && club.fromDictionary == Array(0..<size))
    }
  }
}
