import KVOKit
import Testing

/// A number that is either stored or worked out from others, and counts how often that is done.
final class FormulaCell: KeyValueObservable {
  @Observed var stored: Int
  @Computed(\FormulaCell.evaluated) var value: Int
  var formula: (() -> Int)?
  var evaluations = 0

  init(_ stored: Int = 0) {
    self.stored = stored
  }

  convenience init(_ formula: @escaping () -> Int) {
    self.init()
    self.formula = formula
  }

  private var evaluated: Int {
    evaluations += 1
    return formula?() ?? stored
  }
}

/// Each test counts the formulas that one write runs, which must be the fewest possible.
struct GraphShapeTests {
  private let source = FormulaCell()

  /// The evaluations among `cells` that `write` causes while `observed` are observed, and the calls of the observers.
  private func cost(of cells: [FormulaCell], observing observed: [FormulaCell], write: (() -> Void)? = nil) -> [Int] {
    var calls = 0
    let observations = observed.map { $0.observe(\.value, options: [.old, .new]) { _, _ in calls += 1 } }
    for cell in cells { cell.evaluations = 0 }
    if let write { write() } else { source.stored += 1 }
    extendLifetime(observations)
    return [cells.reduce(0) { $0 + $1.evaluations }, calls]
  }

  private func chain(of length: Int) -> [FormulaCell] {
    let first = FormulaCell { [source] in source.stored + 1 }
    return Array(
      sequence(first: first) { previous in FormulaCell { [unowned previous] in previous.value + 1 } }.prefix(length))
  }

  private func sum(of cells: some Collection<FormulaCell>) -> FormulaCell {
    FormulaCell { cells.reduce(0) { $0 &+ $1.value } }
  }

  @Test func chain() {
    let cells = chain(of: 50)
    #expect(cost(of: cells, observing: [cells[49]]) == [50, 1] && cells[49].value == 51)
  }

  @Test func broad() {
    let chains = (0..<50).map { _ in chain(of: 2) }
    #expect(cost(of: chains.flatMap { $0 }, observing: chains.map { $0[1] }) == [100, 50])
  }

  @Test func diamond() {
    let sides = (0..<5).flatMap { _ in chain(of: 1) }
    let total = sum(of: sides)
    #expect(cost(of: sides + [total], observing: [total, total]) == [6, 2] && total.value == 10)
  }

  @Test func ladder() {
    var cells = [source]
    for _ in 0..<20 {
      let sides = [sum(of: cells.suffix(1)), sum(of: cells.suffix(1))]
      cells += sides + [sum(of: sides)]
    }
    #expect(cost(of: Array(cells.dropFirst()), observing: [cells[60]]) == [60, 1] && cells[60].value == 1 << 20)
  }

  @Test func triangle() {
    let steps = chain(of: 10)
    let total = sum(of: steps)
    #expect(cost(of: steps + [total], observing: [total]) == [11, 1] && total.value == 65)
  }

  @Test func unstableBranch() {
    let (even, odd) = (FormulaCell { [source] in source.stored * 2 }, FormulaCell { [source] in -source.stored })
    let choice = FormulaCell { [source] in source.stored.isMultiple(of: 2) ? even.value : odd.value }
    for round in 1...4 {
      #expect(cost(of: [even, odd, choice], observing: [choice]) == [2, 1])
      #expect((round.isMultiple(of: 2) ? odd : even).evaluations == 0)
    }
  }

  @Test func avoidableWork() {
    let first = FormulaCell { [source] in source.stored }
    let constant = FormulaCell { first.value * 0 }
    let costly = sum(of: [constant])
    #expect(cost(of: [first, constant, costly], observing: [costly]) == [2, 0])
  }

  @Test func grid() {
    let sources = (0..<100).map { FormulaCell($0) }
    var layers = [sources]
    for _ in 0..<6 {
      layers.append((0..<100).map { column in sum(of: (0..<4).map { layers.last![(column + $0) % 100] }) })
    }
    let cost = cost(of: layers.dropFirst().flatMap { $0 }, observing: layers[6]) { sources[50].stored += 1 }
    #expect(cost == [69, 19])
  }

  @Test func aBatchRunsEachFormulaOnce() {
    let cells = chain(of: 5)
    let cost = cost(of: cells, observing: [cells[4]]) {
      withBatchedChanges { for _ in 0..<10 { source.stored += 1 } }
    }
    #expect(cost == [5, 1])
  }

  @Test func nothingRunsUntilItIsNeeded() {
    let cells = chain(of: 5)
    _ = cells[4].value
    #expect(cost(of: cells, observing: []) == [0, 0])
    #expect(cost(of: cells, observing: []) { _ = (cells[2].value, cells[2].value) } == [3, 0])
  }

  @Test(arguments: [(isThorough ? 100_000 : 10_000, false), (5_000, true)])
  func aLongChainNeedsNoDeepStack(length: Int, alsoReadsSource: Bool) async {
    await onSmallStack {
      let source = FormulaCell()
      var cells = [FormulaCell { source.stored }]
      for _ in 1..<length {
        unowned let previous = cells[cells.count - 1]
        cells.append(FormulaCell { (alsoReadsSource ? source.stored * 0 : 0) + previous.value + 1 })
        _ = cells.last?.value
      }
      let end = Transcript(cells[length - 1], \.value)
      source.stored = 1
      #expect(end.take() == ["\(length - 1)→\(length)"])
    }
  }
}
