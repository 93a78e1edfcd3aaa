import KVOKit
import Testing

/// Cards that are structs are neither lost, doubled nor brought back.
@Suite struct UndoStructMoveTests {
  struct Card: Identifiable, Equatable {
    let id: Int
    var title = ""
  }

  struct Column: Identifiable, Equatable {
    let id: Int
    var cards: [Card] = []
  }

  final class Board: KeyValueObservable {
    @Observed var columns = [Column(id: 1, cards: [Card(id: 1)]), Column(id: 2), Column(id: 3)]
    @Observed var groups: [String: [Card]] = [:]
    @Observed var inbox: [Card] = []
    @Observed var drafts: [Card]?

    var places: [[Card]] {
      columns.map(\.cards) + groups.sorted { $0.key < $1.key }.map(\.value) + [inbox, drafts ?? []]
    }
    var cards: [Card] { Array(places.joined()) }
    var snapshot: String { "\(places) \(columns.map(\.id)) \(groups.keys.sorted()) \(drafts == nil)" }

    func move(_ from: Int, _ to: Int) {
      let card = columns[from].cards.removeFirst()
      columns[to].cards.append(card)
    }

    func editEachPlace(_ edit: ([Card]) -> [Card]) {
      columns = columns.map { Column(id: $0.id, cards: edit($0.cards)) }
      (groups, inbox, drafts) = (groups.mapValues(edit), edit(inbox), drafts.map(edit))
    }
  }

  /// The columns' cards after the undo. Redo must then give back what undo found.
  func undoing(_ mine: (Board) -> Void, _ theirs: (Board) -> Void) -> [[String]] {
    let board = Board()
    let history = UndoHistory(of: board)
    history.perform("Mine") { mine(board) }
    history.withoutRecording { theirs(board) }
    let found = board.snapshot
    history.undo()
    let result = board.columns.map { $0.cards.map { "\($0.id)\($0.title)" } }
    history.redo()
    #expect(board.snapshot == found)
    return result
  }

  @Test func aCardThatIMovedKeepsWhatTheyDidToIt() {
    func move(_ board: Board) { board.move(0, 1) }
    #expect(undoing(move) { $0.columns[1].cards[0].title = "x" } == [["1x"], [], []])
    #expect(undoing(move) { $0.move(1, 2) } == [[], [], ["1"]])
    #expect(undoing(move) { $0.columns[1].cards = [] } == [[], [], []])
    #expect(undoing(move) { $0.columns.remove(at: 0) } == [["1"], []])
  }

  @Test func aColumnStaysIfTheyHavePutACardInIt() {
    func add(_ board: Board) { board.columns.append(Column(id: 4)) }
    #expect(undoing(add) { $0.move(0, 3) } == [[], [], [], ["1"]])
    #expect(undoing(add) { $0.move(0, 1) } == [[], ["1"], []])
  }

  @Test func theSameIDElsewhereIsNoConflict() {
    func delete(_ board: Board) { board.columns[0].cards = [] }
    #expect(undoing(delete) { $0.inbox = [Card(id: 1, title: "other")] } == [["1"], [], []])
    #expect(undoing(delete) { $0.columns.remove(at: 2) } == [["1"], []])
    func replace(_ board: Board) { board.columns = [board.columns[1], Column(id: 3, cards: [Card(id: 2)])] }
    #expect(undoing(replace) { $0.columns.remove(at: 0) } == [["1"], []])
  }

  @Test func aMoveThatWasTwoStepsDoesNotDoubleTheCard() {
    let board = Board()
    let history = UndoHistory(of: board)
    board.move(0, 1)
    history.withoutRecording { board.move(1, 2) }
    #expect(!history.canUndo)
    history.undo()
    #expect(board.columns.map(\.cards.count) == [0, 0, 1])
  }

  @Test(arguments: seeds(100)) func aMoveInSeveralStepsKeepsTheirEdits(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let board = Board()
    let history = UndoHistory(of: board)
    var title = ""
    for step in 0..<4 {
      let card = board.cards[0]
      history.perform("Cut") { board.editEachPlace { _ in [] } }
      if random.below(2) == 0 { board.columns.append(Column(id: 10 + step)) }
      if random.below(3) == 0 { board.inbox.append(card) } else { board.columns[random.below(3)].cards.append(card) }
    }
    for step in 0..<40 {
      if random.below(3) == 0, !board.cards.isEmpty {
        title = "\(step)"
        history.withoutRecording { board.editEachPlace { $0.map { Card(id: $0.id, title: title) } } }
      }
      if random.below(5) < 3 { history.undo() } else { history.redo() }
      #expect(board.cards.isEmpty || board.cards == [Card(id: 1, title: title)])
    }
    while history.canUndo { history.undo() }
    #expect(board.columns.map(\.cards) == [[Card(id: 1, title: title)], [], []])
  }

  @Test func whatTheyDoInTheMiddleOfMyStepIsNotMine() {
    func interrupted(by theirs: (Board) -> Void) -> [[Int]] {
      let board = Board()
      board.columns[1].cards = [Card(id: 2)]
      let box = UndoMergingTests.Box(Optional(board.columns))
      let history = UndoHistory(of: box)
      let group = history.begin("Edit")
      board.move(0, 1)
      box.value = board.columns
      theirs(board)
      history.withoutRecording { box.value = board.columns }
      box.value?[0].cards.append(Card(id: 9))
      group.cancel()
      return box.value?.map { $0.cards.map(\.id) } ?? []
    }
    #expect(interrupted { $0.columns[2].cards = [Card(id: 3)] } == [[1], [2], [3]])
    #expect(interrupted { $0.move(1, 2) } == [[1], [], [2]])
    #expect(interrupted { $0.columns[2].cards = [$0.columns[1].cards.removeLast()] } == [[], [2], [1]])
  }

  @Test func redoBringsBackACardWhoseFirstPlaceIsGone() {
    let board = Board()
    let history = UndoHistory(of: board)
    board.move(0, 1)
    history.withoutRecording { _ = board.columns.removeFirst() }
    while history.canUndo { history.undo() }
    history.redo()
    #expect(board.columns.map(\.cards.count) == [1, 0])
  }

  @Test(arguments: seeds(200), [false, true]) func atRandom(seed: UInt64, isAlone: Bool) {
    var (random, serial) = (SeededGenerator(state: seed), 3)
    let board = Board()
    let history = UndoHistory(of: board)
    // The cards that they added and nobody has deleted, those that they deleted, and the titles that they last gave.
    var (mustStay, mustStayAway, titles): (Set<Int>, Set<Int>, [Int: String]) = ([1], [], [:])
    var (done, undone): ([String], [String]) = ([], [])

    func put(_ card: Card) {
      switch random.below(7) {
      case 0...3 where !board.columns.isEmpty: board.columns[random.below(board.columns.count)].cards.append(card)
      case 4: board.groups[["a", "b"][random.below(2)], default: []].insert(card, at: 0)
      case 5: board.drafts = (board.drafts ?? []) + [card]
      default: board.inbox.append(card)
      }
    }
    func edit(isMine: Bool) {
      serial += 1
      var deleted: [Card] = []
      switch (random.below(12), board.cards.randomElement(using: &random)) {
      case (0...3, let card?):
        board.editEachPlace { $0.filter { $0 != card } }
        put(card)
      case (4, let card?):
        board.editEachPlace { $0.filter { $0 != card } }
        deleted = [card]
      case (5, let card?), (6, let card?):
        board.editEachPlace {
          $0.map { $0 == card ? Card(id: card.id, title: isMine ? "m\(serial)" : "\(serial)") : $0 }
        }
        // Undoing my own renaming gives the earlier title, whatever they have written since.
        titles[card.id] = isMine || titles[card.id] == "" ? "" : "\(serial)"
      case (7, _): board.columns.insert(Column(id: serial), at: random.below(board.columns.count + 1))
      case (8, _) where board.columns.count > 1:
        deleted = board.columns.remove(at: random.below(board.columns.count)).cards
      case (9, _): board.columns.reverse()
      default:
        put(Card(id: serial))
        if !isMine { mustStay.insert(serial) }
      }
      mustStay.subtract(deleted.map(\.id))
      if !isMine { mustStayAway.formUnion(deleted.map(\.id)) }
    }
    func check() {
      let ids = board.cards.map(\.id)
      #expect(ids.count == Set(ids).count, "\(board.snapshot)")
      #expect(mustStay.isSubset(of: ids) && mustStayAway.isDisjoint(with: ids), "\(board.snapshot)")
      for card in board.cards { if let title = titles[card.id], title != "" { #expect(card.title == title) } }
    }

    for step in 0..<50 {
      let before = board.snapshot
      switch random.below(10) {
      case 0...3:
        history.perform("\(step)") { for _ in 0...random.below(2) { edit(isMine: true) } }
        if history.undoActionName == "\(step)" { (done, undone) = (done + [before], []) }
      case 4...6 where !isAlone: history.withoutRecording { edit(isMine: false) }
      case 4...7:
        history.undo()
        #expect(!isAlone || board.snapshot == done.last ?? before)
        if done.popLast() != nil { undone.append(before) }
      case 8:
        history.redo()
        #expect(!isAlone || board.snapshot == undone.last ?? before)
        if undone.popLast() != nil { done.append(before) }
      default:
        var earlier: [String] = []
        for _ in 0...random.below(6) where history.canUndo {
          earlier.append(board.snapshot)
          history.undo()
          check()
        }
        for snapshot in earlier.reversed() {
          history.redo()
          #expect(board.snapshot == snapshot)
        }
      }
      check()
    }
  }
}
