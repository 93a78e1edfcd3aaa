import KVOKit
import Testing

/// Other people's edits survive undo and redo.
@Suite struct UndoMergingTests {
  struct Row: Identifiable, Equatable {
    let id: Int
    var text = ""
  }

  final class Box<Value>: KeyValueObservable {
    @Observed var value: Value
    init(_ value: Value) { self.value = value }
  }

  func describe(_ value: Any) -> String {
    (value as? [String: Int]).map { "\($0.sorted { $0.key < $1.key })" } ?? show(value)
  }

  /// The value after undoing my edit, which came before theirs. Redo must then give back what undo found.
  func undoing<Value>(_ start: Value, mine: (inout Value) -> Void, theirs: (inout Value) -> Void) -> Value {
    let box = Box(start)
    let history = UndoHistory(of: box)
    mine(&box.value)
    history.withoutRecording { theirs(&box.value) }
    let found = describe(box.value)
    history.undo()
    let result = box.value
    history.redo()
    #expect(describe(box.value) == found)
    return result
  }

  @Test func inAnArrayOnlyTheStepsOwnEditIsTakenBack() {
    #expect(
      undoing([1]) {
        $0.append(2)
      } theirs: {
        $0 = [0, 1, 2, 3]
      } == [0, 1, 3])
    #expect(
      undoing([1, 2, 3]) {
        $0.remove(at: 1)
      } theirs: {
        $0 = [0, 3, 4]
      } == [0, 2, 3, 4])
    #expect(
      undoing([1, 2, 3]) {
        $0[1] = 9
      } theirs: {
        $0.insert(0, at: 0)
      } == [0, 1, 2, 3])
    #expect(
      undoing([1, 2, 3]) {
        $0 = [2, 3, 1]
      } theirs: {
        $0.append(4)
      } == [1, 2, 3, 4])
    #expect(
      undoing([1, 2, 3]) {
        $0 = [2, 3, 1]
      } theirs: {
        $0.removeLast()
      } == [2, 3])
    #expect(
      undoing([3, 1]) {
        $0.append(2)
      } theirs: {
        $0.sort()
      } == [1, 3])
    #expect(
      undoing([1]) {
        $0.append(5)
      } theirs: {
        $0.insert(5, at: 0)
      } == [5, 1])
  }

  @Test func elementsWithAnIDAreToldApartByIt() {
    let rows = [Row(id: 1), Row(id: 2)]
    #expect(
      undoing(rows) {
        $0[0].text = "mine"
      } theirs: {
        $0.reverse()
      } == rows.reversed())
    #expect(
      undoing(rows) {
        $0[0].text = "mine"
      } theirs: {
        $0[0].text = "theirs"
      } == rows)
    #expect(
      undoing(rows) {
        $0[0].text = "mine"
      } theirs: {
        $0.removeFirst()
      } == [rows[1]])
    #expect(
      undoing(rows) {
        $0.removeFirst()
      } theirs: {
        $0.append(rows[0])
      } == rows.reversed())
    let edited = Row(id: 2, text: "theirs")
    #expect(
      undoing(rows) {
        $0.reverse()
      } theirs: {
        $0[0] = edited
      } == [rows[0], edited])
  }

  @Test func anElementWithNeitherIDNorEqualityIsKnownByItsPlace() {
    struct Point { var x = 0, y = 0 }
    let points = undoing([Point()]) {
      $0[0].x = 1
    } theirs: {
      $0 = [Point(x: 1, y: 2), Point(x: 7)]
    }
    #expect(points.map { [$0.x, $0.y] } == [[0, 0], [7, 0]])
  }

  @Test func soItIsInSetsAndDictionaries() {
    #expect(
      undoing([1, 2] as Set) {
        $0 = [2, 3]
      } theirs: {
        $0 = [3, 4]
      } == [1, 4])
    let start = ["a": 1, "b": 2]
    #expect(
      undoing(start) {
        $0["c"] = 3
      } theirs: {
        $0["d"] = 4
      } == ["a": 1, "b": 2, "d": 4])
    #expect(
      undoing(start) {
        $0["a"] = 3
      } theirs: {
        $0["a"] = 4
      } == start)
    #expect(
      undoing(start) {
        $0["a"] = 3
      } theirs: {
        $0["a"] = nil
      } == ["b": 2])
    #expect(
      undoing(start) {
        $0["a"] = nil
      } theirs: {
        $0["a"] = 4
      } == ["a": 4, "b": 2])
  }

  @Test func andInCollectionsInsideOtherValues() {
    struct Sheet { var name = "", rows: [Row] = [] }
    #expect(
      undoing(["a": [1]]) {
        $0["a"]?.append(2)
      } theirs: {
        $0["a"]?.append(3)
      } == ["a": [1, 3]])
    #expect(
      undoing([[1]]) {
        $0[0].append(2)
      } theirs: {
        $0[0].append(3)
      } == [[1, 3]])
    #expect(
      undoing([1] as [Int]?) {
        $0?.append(2)
      } theirs: {
        $0?.append(3)
      } == [1, 3])
    let sheet = undoing(Sheet()) {
      $0.rows = [Row(id: 1)]
    } theirs: {
      $0 = Sheet(name: "a", rows: $0.rows + [Row(id: 2)])
    }
    #expect(sheet.name == "a" && sheet.rows == [Row(id: 2)])
  }

  @Test func aSingleValueThatBothWroteGetsTheStepsValue() {
    struct Matrix: Equatable { var width = 1, cells = [0] }
    let long = String(repeating: "é", count: 500)
    #expect(
      undoing(1) {
        $0 = 2
      } theirs: {
        $0 = 3
      } == 1)
    #expect(
      undoing(long) {
        $0 += "mine"
      } theirs: {
        $0 = "è" + $0.dropFirst()
      } == long)
    #expect(
      undoing(Matrix()) {
        $0.cells[0] = 1
      } theirs: {
        $0 = Matrix(width: 2, cells: [2, 2])
      } == Matrix())
  }

  @Test func whatOthersRemovedAndInsertedAgainIsTheirs() {
    let (array, set) = (Box([1]), Box(Set([1])))
    let root = Box((array, set))
    let history = UndoHistory(of: root)
    func add() { (array.value, set.value) = ([1, 2], [1, 2]) }
    history.perform("Add", add)
    history.withoutRecording { (array.value, set.value) = ([1], [1]) }
    history.withoutRecording(add)
    history.undo()
    #expect(array.value == [1, 2] && set.value == [1, 2])
    extendLifetime(root)
  }

  // MARK: - Objects

  let board = Kanban()
  let card = KanbanCard(1)
  let todo = KanbanColumn()
  let doing = KanbanColumn()
  let done = KanbanColumn()

  func start() -> UndoHistory {
    (todo.cards, board.columns) = ([card], [todo, doing, done])
    return UndoHistory(of: board)
  }

  @Test(arguments: [false, true]) func aStepOfWhichNothingIsLeftIsPassedOver(isDeleted: Bool) {
    let history = start()
    history.perform("Add") { board.lanes = [.init(id: 1)] }
    history.perform("Start") { doing.cards.append(todo.cards.removeFirst()) }
    history.withoutRecording { (doing.cards, done.cards) = ([], isDeleted ? [] : [card]) }
    #expect(history.undoActionName == "Add")
    history.undo()
    #expect(board.lanes.isEmpty && board.cards == done.cards && !history.canUndo && history.redoActionName == "Add")
  }

  @Test(arguments: [false, true], 0..<3) func soAreBothHalvesOfAMoveThatWasTwoWrites(addsFirst: Bool, theirs: Int) {
    let history = start()
    if addsFirst { (doing.cards, todo.cards) = ([card], []) } else { (todo.cards, doing.cards) = ([], [card]) }
    history.withoutRecording {
      if theirs == 2 { board.columns.remove(at: 1) } else { doing.cards = [] }
      if theirs == 0 { done.cards = [card] }
    }
    #expect(!history.canUndo)
    history.undo()
    #expect(board.cards == (theirs == 0 ? [card] : []))
  }

  @Test func aStepCountsAgainIfItsObjectComesBack() {
    let history = start()
    card.title = "Tea"
    history.withoutRecording { todo.cards = [] }
    #expect(!history.canUndo)
    history.withoutRecording { done.cards = [card] }
    history.undo()
    #expect(card.title == "")
  }

  @Test func aCardIsNotMovedBackIntoAColumnThatHasGone() {
    let history = start()
    history.perform("Start") { doing.cards.append(todo.cards.removeFirst()) }
    history.withoutRecording { board.columns = [doing] }
    history.undo()
    #expect(doing.cards == [card] && todo.cards == [])
  }

  func move(to column: KanbanColumn) {
    card.column?.cards = []
    column.cards.append(card)
    card.column = column
  }

  @Test(arguments: [false, true], [false, true]) func aLinkToTheParentStaysWithTheCard(isOneStep: Bool, theyMove: Bool)
  {
    card.column = todo
    let history = start()
    if isOneStep { history.perform("Start") { move(to: doing) } } else { move(to: doing) }
    history.withoutRecording { if theyMove { move(to: done) } else { board.lanes = [.init(id: 1)] } }
    #expect(history.canUndo == !theyMove)
    while history.canUndo { history.undo() }
    #expect(card.column === (theyMove ? done : todo) && card.column?.cards == [card] && board.cards == [card])
  }

  @Test func itDoesNotGoBackToAColumnThatHasGone() {
    card.column = todo
    let history = start()
    history.perform("Start") { move(to: doing) }
    history.withoutRecording { board.columns = [doing] }
    history.undo()
    #expect(card.column === doing && doing.cards == [card])
  }

  @Test func anyOtherWeakLinkIsASingleValue() {
    let history = start()
    card.column = doing
    history.withoutRecording { (card.column, board.lanes) = (todo, [.init(id: 1)]) }
    history.undo()
    #expect(card.column == nil)
  }

  @Test func aColumnStaysIfSomeoneElseHasPutACardInIt() {
    let (history, column) = (start(), KanbanColumn())
    board.columns.append(column)
    history.withoutRecording { column.cards.append(todo.cards.removeFirst()) }
    history.undo()
    #expect(board.cards == [card])
  }

  @Test func anObjectThatIsSharedOnPurposeIsNoConflict() {
    let (history, column) = (start(), KanbanColumn())
    doing.cards = [card]
    doing.cards = []
    board.columns.append(column)
    history.withoutRecording { (done.cards, column.cards) = ([card], [card]) }
    history.undo()
    history.undo()
    #expect(board.columns.map(\.cards) == [[card], [card], [card]])
  }

  @Test func aDeletedCardThatSomeoneElsePutBackIsNotDoubled() {
    let history = start()
    todo.cards = []
    history.withoutRecording { done.cards = [card] }
    history.undo()
    #expect(board.cards == [card])
  }

  @Test func othersEditsOfADeletedObjectSurviveItsReturn() {
    let history = start()
    todo.cards = []
    history.withoutRecording { card.title = "Theirs" }
    history.undo()
    #expect(todo.cards == [card] && card.title == "Theirs" && history.hasUnsavedChanges)
  }
}
