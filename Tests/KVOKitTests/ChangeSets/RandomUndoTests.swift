import KVOKit
import Testing

@Suite struct RandomUndoTests {
  @Test(arguments: seeds(200)) func aloneEveryUndoGivesTheEarlierSnapshot(seed: UInt64) {
    let editors = Editors(seed: seed)
    let (board, history) = (editors.board, editors.history)
    var (done, undone): ([String], [String]) = ([], [])
    var saved = board.snapshot
    for _ in 0..<60 {
      let before = board.snapshot
      switch editors.random.below(10) {
      case 0...4:
        let name = editors.editAsMe()
        #expect(history.undoActionName == name || board.snapshot == before)
        if history.undoActionName == name { (done, undone) = (done + [before], []) }
      case 5...7:
        history.undo()
        #expect(board.snapshot == done.last ?? before)
        if done.popLast() != nil { undone.append(before) }
      case 8:
        history.redo()
        #expect(board.snapshot == undone.last ?? before)
        if undone.popLast() != nil { done.append(before) }
      default: history.saving { saved = board.snapshot }
      }
      #expect(history.canUndo == !done.isEmpty && history.canRedo == !undone.isEmpty)
      #expect(history.hasUnsavedChanges || board.snapshot == saved)
      editors.check()
    }
  }

  @Test(arguments: seeds(200)) func withAnotherEditorNoCardIsLostDoubledOrBroughtBack(seed: UInt64) {
    let editors = Editors(seed: seed)
    let (board, history) = (editors.board, editors.history)
    var saved = board.snapshot
    for _ in 0..<60 {
      switch editors.random.below(12) {
      case 0...2: _ = editors.editAsMe()
      case 3: editors.moveInTwoSteps()
      case 4...6: editors.editAsOther()
      case 7, 8: history.undo()
      case 9: history.redo()
      case 10: history.saving { saved = board.snapshot }
      default:
        var earlier: [String] = []
        for _ in 0...editors.random.below(6) where history.canUndo {
          earlier.append(board.snapshot)
          history.undo()
          editors.check()
        }
        for snapshot in earlier.reversed() {
          history.redo()
          #expect(board.snapshot == snapshot)
        }
      }
      #expect(history.hasUnsavedChanges || board.snapshot == saved)
      editors.check()
    }
  }

  @Test(arguments: seeds(200)) func undoingEverythingLeavesJustTheOtherEditorsWork(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let root = Topic()
    root.numbers = Array(0..<5)
    let (history, proxy) = (UndoHistory(of: root), root.mutableArrayValue(for: \.numbers))
    var (theirs, next) = (Set(0..<5), 5)
    var pairsInOrder: [(Int, Int)] = [(0, 1), (1, 2), (2, 3), (3, 4)]
    for _ in 0..<40 {
      let (isMine, usesProxy) = (random.below(2) == 0, random.below(2) == 0)
      let (index, inserts) = (random.below(root.numbers.count + 1), random.below(3) > 0)
      func edit() {
        if inserts || index == root.numbers.count {
          if usesProxy { proxy.insert(next, at: index) } else { root.numbers.insert(next, at: index) }
          next += 1
          guard !isMine else { return }
          theirs.insert(next - 1)
          pairsInOrder += zip(root.numbers, root.numbers.dropFirst())
        } else {
          let removed = usesProxy ? proxy.remove(at: index) : root.numbers.remove(at: index)
          if !isMine { theirs.remove(removed) }
        }
      }
      if isMine { edit() } else { history.withoutRecording(edit) }
      if random.below(5) == 0 { [history.undo, history.redo][random.below(2)]() }
      checkInvariants([root])
    }
    while history.canUndo { history.undo() }
    #expect(root.numbers.sorted() == theirs.sorted())
    for (first, second) in pairsInOrder {
      if let one = root.numbers.firstIndex(of: first), let other = root.numbers.firstIndex(of: second) {
        #expect(one < other)
      }
    }
  }
}

/// Two people who edit one board in every way that Swift offers. Each card is in one place.
private final class Editors {
  let board = Kanban()
  let history: UndoHistory
  var random: SeededGenerator
  private var serial = 0
  private var isMe = false
  /// The cards that were there at the start or that the other added, and that nobody has deleted.
  private var mustStay: Set<KanbanCard> = []
  private var mustStayAway: Set<KanbanCard> = []
  /// An undo may stop between the move of such a card and the write of its link.
  private var movedInSteps: Set<KanbanCard> = []

  init(seed: UInt64) {
    random = SeededGenerator(state: seed)
    (board.columns, board.lanes) = ([KanbanColumn(), KanbanColumn()], [.init(id: -1), .init(id: -2)])
    history = UndoHistory(of: board, restoringAlso: [\Kanban.selection])
    history.withoutRecording { for _ in 0..<6 { addCard() } }
    history.markSaved()
  }

  func check() {
    let cards = board.cards
    checkInvariants([board, board.archive] + board.columns + cards)
    for card in cards where !movedInSteps.contains(card) {
      #expect(card.column === holder(of: card), "\(card) in \(board.snapshot)")
    }
    #expect(cards.count == Set(cards).count, "\(board.snapshot)")
    #expect(mustStay.isSubset(of: cards) && mustStayAway.isDisjoint(with: cards), "\(board.snapshot)")
  }

  /// Returns the name of the step, if it makes one.
  func editAsMe() -> String {
    (isMe, serial) = (true, serial + 1)
    let (name, before, kept) = ("\(serial)", board.snapshot, mustStay)
    board.selection = Set(board.cards.prefix(random.below(3)))
    switch random.below(8) {
    case 0:
      let card = board.cards.randomElement(using: &random)
      for letter in "ab" { history.perform(name, coalescing: true) { card?.title.append(letter) } }
    case 1, 2:
      let (group, cancels) = (history.begin(name), random.below(2) == 0)
      for _ in 0..<3 { edit() }
      guard cancels else {
        group.end()
        break
      }
      group.cancel()
      mustStay = kept
      #expect(board.snapshot == before)
    case 3:
      try? history.perform(name) {
        for _ in 0..<3 { edit() }
        throw Failure()
      }
      mustStay = kept
      #expect(board.snapshot == before)
    default: history.perform(name) { for _ in 0...random.below(2) { edit() } }
    }
    return name
  }

  /// Between the two, the card is out of the document.
  func moveInTwoSteps() {
    guard let card = board.cards.randomElement(using: &random) else { return }
    take(card)
    put(card)
    mustStay.remove(card)
    movedInSteps.insert(card)
  }

  func editAsOther() {
    isMe = false
    history.withoutRecording { if random.below(2) == 0 { edit() } else { withBatchedChanges(edit) } }
  }

  private func edit() {
    serial += 1
    guard let card = board.cards.randomElement(using: &random) else { return addCard() }
    switch random.below(14) {
    case 0...2: addCard()
    case 3...7:
      take(card)
      put(card)
    // Clearing a single value is not told apart from clearing a selection, which must not keep an undo from working.
    case 8 where isMe || card !== board.cover:
      take(card)
      didDelete([card])
    case 9: card.title = ["x", "y", ""][random.below(3)]
    case 10:
      if random.below(2) == 0 { board.columns.append(KanbanColumn()) } else { board.lanes.append(.init(id: serial)) }
    case 11 where board.columns.count > 1: didDelete(board.columns.remove(at: random.below(board.columns.count)).cards)
    case 12 where board.lanes.count > 1: didDelete(board.lanes.remove(at: random.below(board.lanes.count)).cards)
    default:
      switch random.below(3) {
      case 0: board.columns.first?.cards.shuffle(using: &random)
      case 1: board.lanes.reverse()
      default: board.columns.last?.mutableArrayValue(for: \.cards).sort { $0.id < $1.id }
      }
    }
  }

  private func addCard() {
    serial += 1
    let card = KanbanCard(serial)
    put(card)
    if !isMe { mustStay.insert(card) }
  }

  private func didDelete(_ cards: [KanbanCard]) {
    mustStay.subtract(cards)
    if !isMe { mustStayAway.formUnion(cards) }
  }

  private func put(_ card: KanbanCard) {
    func insert(into cards: inout [KanbanCard]) { cards.insert(card, at: random.below(cards.count + 1)) }
    switch random.below(14) {
    case 0 where !board.columns.isEmpty: insert(into: &board.columns[random.below(board.columns.count)].cards)
    case 1 where !board.columns.isEmpty: board.columns.last?.mutableArrayValue(for: \.cards).insert(card, at: 0)
    case 2 where !board.lanes.isEmpty, 3 where !board.lanes.isEmpty:
      insert(into: &board.lanes[random.below(board.lanes.count)].cards)
    case 4: insert(into: &board.grid[random.below(2)])
    case 5, 10: insert(into: &board.groups[["a", "c", "d"][random.below(3)], default: []])
    case 6: if random.below(2) == 0 { board.pile.insert(card) } else { board.mutableSetValue(for: \.pile).insert(card) }
    case 7: board.desks[(0...).first { board.desks[$0] == nil } ?? 0] = card
    case 8 where board.cover == nil: board.cover = card
    case 9: board.mutableArrayValue(for: \.inbox).append(card)
    case 11: board.tray = .filled(board.trayCards + [card])
    case 12: board.drafts = [card] + (board.drafts ?? [])
    default: board.archive.cards += [card]
    }
    card.column = holder(of: card)
  }

  private func holder(of card: KanbanCard) -> KanbanColumn? {
    (board.columns + [board.archive]).first { $0.cards.contains(card) }
  }

  private func take(_ card: KanbanCard) {
    func without(_ cards: [KanbanCard]) -> [KanbanCard] { cards.filter { $0 !== card } }
    for column in board.columns + [board.archive] where column.cards.contains(card) {
      if random.below(2) == 0 {
        column.cards = without(column.cards)
      } else {
        column.mutableArrayValue(for: \.cards).removeAll { $0 === card }
      }
    }
    board.lanes = board.lanes.map { Kanban.Lane(id: $0.id, cards: without($0.cards)) }
    (board.grid, board.groups, board.inbox) = (
      board.grid.map(without), board.groups.mapValues(without), without(board.inbox)
    )
    if board.trayCards.contains(card) { board.tray = .filled(without(board.trayCards)) }
    board.drafts = board.drafts.map(without)
    board.pile.remove(card)
    for (desk, other) in board.desks where other === card { board.mutableDictionaryValue(for: \.desks)[desk] = nil }
    if board.cover === card { board.cover = nil }
  }
}
