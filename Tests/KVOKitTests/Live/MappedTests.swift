import KVOKit
import Testing

struct MappedTests {
  private final class Menu: KeyValueObservable {
    @Observed var dishes: [String] = ["a", "b", "c"]
    @Observed var suffix: String = ""
    @Mapped(\Menu.dishes, { $0.makeLabel(for: $1) }) var labels: [String]
    @Mapped(\Menu.labels, { Int($1) }) var numbers: [Int?]
    var made: [String] = []

    func makeLabel(for dish: String) -> String {
      made.append(dish)
      return dish.uppercased() + suffix
    }
  }

  private let menu: Menu = Menu()

  @Test func theClosureRunsOnceForEachElementThatJoinsAndWhatItReadsIsNoInput() {
    #expect(menu.made == [] && menu.labels == ["A", "B", "C"])
    menu.suffix = "!"
    #expect(menu.labels == ["A", "B", "C"])
    menu.mutableArrayValue(for: \.dishes).insert("d", at: 1)
    menu.mutableArrayValue(for: \.dishes).move(from: 0, to: 3)
    #expect(menu.labels == ["D!", "B", "C", "A"] && menu.made == ["a", "b", "c", "d"])
  }

  @Test func aReaderDoesNotDependOnWhatTheClosureReads() {
    var runs: Int = 0
    let effect = trackEffect { runs += menu.labels.isEmpty ? 0 : 1 }
    menu.suffix = "!"
    #expect(runs == 1)
    effect.invalidate()
  }

  @Test func editsAndMovesStayEditsAndMoves() {
    var heard: [[CollectionDifference<String>.Change]] = []
    let (observation, dishes) = (
      menu.observeDifferences(of: \.labels) { heard.append(Array($0)) }, menu.mutableArrayValue(for: \.dishes)
    )
    dishes.move(from: 0, to: 2)
    dishes.append("d")
    dishes.remove(at: 0)
    let expected: [[CollectionDifference<String>.Change]] = [
      [.remove(offset: 0, element: "A", associatedWith: 2), .insert(offset: 2, element: "A", associatedWith: 0)],
      [.insert(offset: 3, element: "D", associatedWith: nil)], [.remove(offset: 0, element: "B", associatedWith: nil)],
    ]
    #expect(heard == expected)
    observation.invalidate()
  }

  @Test func aValueKeepsItsResultUntilItIsEditedWhateverItsEqualitySays() {
    struct Dish: Equatable {
      let id: UInt8
      var name: String
      var isHot: Bool = false
      var price: Int?

      static func == (lhs: Dish, rhs: Dish) -> Bool { lhs.id == rhs.id }
    }
    final class Card: KeyValueObservable {
      @Observed var dishes: [Dish] = (0..<40).map { Dish(id: $0, name: "A dish with a long name, number \($0)") }
      @Mapped(\Card.dishes, { $0.note($1) }) var shown: [Dish]
      var made: [UInt8] = []

      func note(_ dish: Dish) -> Dish {
        made.append(dish.id)
        return dish
      }
    }
    var random = SeededGenerator(state: 1)
    let card = Card()
    #expect(card.shown.count == 40)
    card.made = []
    card.dishes[3].isHot = true
    card.dishes[5].name += "!"
    card.dishes[9].price = 0
    #expect(card.shown[3].isHot && card.shown[5].name.last == "!" && card.shown[9].price == 0)
    card.dishes.append(Dish(id: 40, name: ""))
    card.dishes.shuffle(using: &random)
    #expect(card.shown == card.dishes && card.made == [3, 5, 9, 40])
  }

  @Test func aResultMayBeNil() {
    menu.dishes = ["1", "x"]
    #expect(menu.numbers == [1, nil])
  }

  @Test func anObjectKeepsItsResultThroughAssignmentsAndSorting() {
    let desk = Desk()
    desk.tickets = (0..<3).map { Ticket("t\($0)", level: $0) }
    let badges: [Badge] = desk.badges
    desk.tickets = desk.tickets.reversed() + [Ticket("new", level: 9)]
    badges[0].ticket.level = 5
    #expect(desk.badges.dropLast() == [badges[1], badges[2], badges[0]])
  }

  @Test func announcingThePropertyMakesEveryResultAnew() {
    let transcript = Transcript(menu, \.labels)
    menu.withChange(of: \.labels) { menu.suffix = "!" }
    #expect(transcript.take() == [#"["A", "B", "C"]→["A!", "B!", "C!"]"#])
  }

  @Test func theDeinitOfAResultMayReadTheList() {
    final class Shelf: KeyValueObservable {
      @Observed var numbers: [Int] = [1, 2]
      let counts: Log<Int> = Log()
      @Mapped(\Shelf.numbers, { shelf, _ in shelf.makeThing() }) var things: [OnDeinit]

      func makeThing() -> OnDeinit {
        OnDeinit { [shelf = Smuggled(value: self)] in shelf.value.counts.add(shelf.value.things.count) }
      }
    }
    let shelf = Shelf()
    let observation = shelf.observe(\.things.count) { _, _ in }
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      for _ in 0..<2 { shelf.mutableArrayValue(for: \.numbers).removeLast() }
    }
    #expect(shelf.counts.entries == [1, 0] && diagnostics == [])
    observation.invalidate()
  }
}
