import KVOKit
import Testing

private final class Cell: KeyValueObservable {
  @Observed var value: Int = 0
  @Observed var cells: [Cell] = []
  @Computed({ (cell: Cell) in 2 * cell.value }) var double: Int
  @Computed({ (cell: Cell) in cell.cells.reduce(0) { $0 + $1.value } }) var total: Int
  @Computed({ (cell: Cell) in cell.cells.reduce(0) { $0 + $1.double } / 2 }) var totalOfCached: Int
}

/// Many open brackets that one cached value reads.
struct ManyBracketsTests {
  @Test(arguments: [false, true], 0..<4 as Range<UInt64>)
  func observersHearOnceWhenTheLastCloses(throughCaches: Bool, seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let (sheet, keyPath): (Cell, KeyPath<Cell, Int>) = (Cell(), throughCaches ? \.totalOfCached : \.total)
    sheet.cells = (0..<20).map { _ in Cell() }
    let transcript = Transcript(sheet, keyPath)
    var (seen, expected): ([Int], Int) = ([], 0)
    let effect = trackEffect { seen.append(sheet[keyPath: keyPath]) }
    var open: [Cell] = []
    func openAndWrite(_ cell: Cell) {
      cell.willChangeValue(for: \.value)
      cell.value += 1
      open.append(cell)
      expected += 1
    }
    sheet.cells.forEach(openAndWrite)
    while !open.isEmpty {
      #expect(transcript.take() == [] && seen == [0])
      if random.below(4) == 0 { openAndWrite(sheet.cells[random.below(20)]) }
      if random.below(4) == 0 { #expect(sheet[keyPath: keyPath] == expected) }
      open.remove(at: seed == 0 ? 0 : random.below(open.count)).didChangeValue(for: \.value)
      checkInvariants([sheet])
    }
    #expect(transcript.take() == ["0→\(expected)"] && seen == [0, expected])
    effect.invalidate()
  }
}
