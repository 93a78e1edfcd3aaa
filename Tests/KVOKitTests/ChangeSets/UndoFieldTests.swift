import KVOKit
import Testing

/// The properties of a struct are fields of their own, for coalescing and for merging.
@Suite struct UndoFieldTests {
  typealias Box = UndoMergingTests.Box

  struct Row: Identifiable, Equatable, MergeableByProperty {
    let id: Int
    var payee = "", memo = ""
  }

  struct Section: Identifiable {
    let id: Int
    var title = ""
    var rows = [Row(id: 5), Row(id: 6)]
  }

  final class Ledger: KeyValueObservable {
    @Observed var one = Row(id: 0)
    @Observed var optional: Row? = Row(id: 1)
    @Observed var rows = [Row(id: 2), Row(id: 3)]
    @Observed var keyed = ["a": Row(id: 4), "b": Row(id: 7)]
    @Observed var sections = [Section(id: 0)]
    @Observed var pair = (first: "", second: "")

    static var fields: [ReferenceWritableKeyPath<Ledger, String>] {
      let rows: [ReferenceWritableKeyPath<Ledger, Row>] = [
        \.one, \.optional!, \.rows[0], \.rows[1], \.keyed["a"]!, \.keyed["b"]!, \.sections[0].rows[0],
        \.sections[0].rows[1],
      ]
      return rows.flatMap { [$0.appending(path: \.payee), $0.appending(path: \.memo)] }
        + [\.sections[0].title, \.pair.first, \.pair.second]
    }

    var texts: [String] { Self.fields.map { self[keyPath: $0] } }
  }

  @Test(arguments: seeds(100), [false, true]) func eachRunOfTypingInOneFieldIsAStep(seed: UInt64, isAlone: Bool) {
    var random = SeededGenerator(state: seed)
    let (ledger, fields) = (Ledger(), Ledger.fields)
    let history = UndoHistory(of: ledger)
    let theirs = isAlone ? [] : fields.indices.filter { _ in random.below(3) == 0 }.dropFirst()
    let mine = fields.indices.filter { !theirs.contains($0) }
    var (expected, field) = (ledger.texts, mine[0])
    var steps: [(field: Int, before: String)] = []
    func letThemType() {
      guard let field = theirs.randomElement(using: &random) else { return }
      history.withoutRecording { ledger[keyPath: fields[field]] += "t" }
      expected[field] += "t"
    }

    for _ in 0..<30 {
      if random.below(3) == 0 { field = mine[random.below(mine.count)] }
      if steps.last?.field != field { steps.append((field, expected[field])) }
      history.perform("Typing", coalescing: true) { ledger[keyPath: fields[field]] += "m" }
      expected[field] += "m"
      letThemType()
    }
    for step in steps.reversed() {
      history.undo()
      expected[step.field] = step.before
      #expect(ledger.texts == expected)
      letThemType()
    }
    #expect(!history.canUndo)
  }

  @Test func aFieldThatIsEmptiedAgainStaysInItsStep() {
    let box = Box(Row(id: 0))
    let history = UndoHistory(of: box)
    for memo in ["a", "", "b"] {
      history.perform("Typing", coalescing: true) { box.value = Row(id: 0, payee: "edited", memo: memo) }
    }
    history.undo()
    #expect(box.value == Row(id: 0) && !history.canUndo)
  }

  @Test func theirWriteInTheMiddleOfAGroupOrAPerformStays() {
    let box = Box(Row(id: 0))
    let history = UndoHistory(of: box)
    func edit() {
      box.value.memo += "a"
      history.withoutRecording { box.value.payee += "t" }
      box.value.memo += "b"
    }
    let group = history.begin("Edit")
    edit()
    group.cancel()
    #expect(box.value == Row(id: 0, payee: "t"))
    history.perform("Edit", edit)
    history.undo()
    #expect(box.value == Row(id: 0, payee: "tt"))
  }

  struct Interval: Equatable {
    private(set) var start: Int, end: Int
  }

  @Test func aStructThatMayHaveARuleIsNeverMixed() {
    let undoing = UndoNestedMergingTests()
    let (first, mine, theirs) = (Interval(start: 5, end: 9), Interval(start: 0, end: 9), Interval(start: 0, end: 2))
    #expect(undoing.undoing(first, mine: mine, theirs: theirs) == first)
    #expect(undoing.undoing("f"..<"k", mine: "a"..<"k", theirs: "a"..<"c") == "f"..<"k")

    struct Holder: Equatable {
      var row: Row, length: Int
    }
    let start = Holder(row: Row(id: 0), length: 0)
    let edited = Holder(row: Row(id: 0, memo: "a"), length: 1)
    #expect(
      undoing.undoing(start, mine: edited, theirs: Holder(row: Row(id: 0, payee: "b", memo: "a"), length: 2)) == start)
  }
}
