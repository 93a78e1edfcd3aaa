import KVOKit
import Testing

private final class Row: KeyValueObservable {
  @Observed var top = 0
  @Observed var reading: Double? = 0
  @Observed var readings: [Double] = []
  @Computed({ (row: Row) in row.top * 2 }) var twice: Int
  var next: Row?
  var negated: Int { -top }
}

private final class Table: KeyValueObservable {
  @Observed var rows: [Row]
  @Observed var position = 0
  var current: Row? { position < rows.count ? rows[position] : nil }
  var firstUntouched: Row? { rows.first { $0.top == 0 } }

  init(rows count: Int) {
    let rows = (0..<count).map { _ in Row() }
    for (row, next) in zip(rows, rows.dropFirst()) { row.next = next }
    self.rows = rows
  }

  deinit {
    for row in rows { row.next = nil }
  }
}

struct FeedbackLoopTests {
  @Test func aLongChainThroughOneHandlerIsNoLoop() {
    let table = Table(rows: 5_000)
    let observation = table.observeElements(of: \.rows, \.top) { row, _ in row.next?.top = row.top + 1 }
    #expect(Diagnostics.capture { table.rows[0].top = 1 } == [])
    #expect(table.rows.last?.top == 5_000)
    observation.invalidate()
  }

  @Test(arguments: [false, true]) func aQueueOfWorkUnderOneReactionIsNoLoop(isEffect: Bool) {
    let table = Table(rows: 1_200)
    var observation: KeyValueObservation?
    let diagnostics = Diagnostics.capture {
      observation =
        isEffect
        ? trackEffect { table.firstUntouched?.top = 1 }
        : table.observe(\.firstUntouched, options: .initial) { table, _ in table.firstUntouched?.top = 1 }
    }
    #expect(diagnostics == [])
    #expect(table.firstUntouched == nil)
    observation?.invalidate()
  }

  @Test(arguments: ["direct", "computed", "cached", "nested", "several", "elements", "expression", "effect"])
  func aRealLoopIsStoppedAndNamesItsProperty(kind: String) {
    let table = Table(rows: 1)
    let row = table.rows[0]
    let observation: KeyValueObservation =
      switch kind {
      case "direct": row.observe(\.top) { row, _ in row.top += 1 }
      case "computed": row.observe(\.negated) { row, _ in row.top += 1 }
      case "cached": row.observe(\.twice) { row, _ in row.top += 1 }
      case "nested": table.observe(\.current?.top) { _, _ in row.top += 1 }
      case "several": row.observe(keyPaths: [\.top, \.negated]) { row, _, _ in row.top += 1 }
      case "elements": table.observeElements(of: \.rows, \.top) { row, _ in row.top += 1 }
      case "expression": trackChanges(of: { row.top }, { _, _ in row.top += 1 })
      default: trackEffect { if row.top > 0 { row.top += 1 } }
      }
    let diagnostics = Diagnostics.capture { row.top = 1 }
    #expect(diagnostics.map(\.kind) == [.runawayLoop])
    #expect(diagnostics.first?.message.contains("Row.top was rewritten") == true)
    #expect(row.top > 1_000)
    observation.invalidate()
  }

  @Test func oneMistakeInManyObjectsIsReportedOnce() {
    let (table, accounts) = (Table(rows: 3), [Account(), Account()])
    let observations = table.rows.map { $0.observe(\.top) { row, _ in row.top += 1 } }
    let diagnostics = Diagnostics.capture {
      for row in table.rows { row.top = 1 }
      for account in accounts { _ = account.observe(\.plain) { _, _ in } }
    }
    #expect(diagnostics.map(\.kind) == [.runawayLoop, .notObservable])
    #expect(diagnostics.last?.message.hasPrefix(isFallback ? "This Int of Account" : "Account.plain touches") == true)
    extendLifetime(observations)
  }

  @Test func aNaNThatReplacesANaNIsNoChange() {
    let row = Row()
    var calls: [String] = []
    let observations = [
      row.onChange(of: \.reading) { _, new in
        calls.append("reading")
        row.reading = new?.rounded()
      },
      trackChanges(of: { Float(row.reading ?? 0) }, { _, _ in calls.append("float") }),
      row.onChange(of: \.readings) { _, _ in calls.append("readings") },
    ]
    row.reading = .nan
    #expect(calls.sorted() == ["float", "reading"])
    calls = []
    row.reading = nil
    row.readings = [.nan, 1]
    row.readings = [.nan, 2]
    #expect(calls.sorted() == ["float", "reading", "readings", "readings"])
    extendLifetime(observations)
  }
}
