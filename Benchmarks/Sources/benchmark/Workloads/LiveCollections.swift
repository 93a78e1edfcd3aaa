import Harness
import KVOKit

private let size: Int = 100_000

/// `@Arranged` and `@Aggregated`, against working the result out again from rows that nobody observes. Half of the rows pass the
/// filter, and each write takes a random one of those to a random place.
func liveCollectionWorkloads(_ peers: Peers) -> [Workload] {
  [
    Workload(
      "live: write one of 100,000, arranged", checksum: { $0 },
      [
        Contestant("KVOKit", .atMost(0.1, of: "GTK"), prepare: writeUnderArrangement),
        peers.gtk?.contestant("write_under_arrangement", size: size),
      ]),
    Workload(
      "live: the same, against starting over", checksum: { $0 },
      [
        Contestant("KVOKit", .atMost(0.001, of: "filter and sort"), prepare: writeUnderArrangement), filterAndSort,
        bareFilterAndSort,
      ]),
    aggregate("sum", \.total) { $0.reduce(0) { $0 + $1.key } },
    aggregate("maximum", \.greatest) { $0.lazy.map(\.key).max() },
    Workload(
      "live: first arrangement of 100,000", checksum: { $0 },
      [
        Contestant("KVOKit", .atMost(5, of: "filter and sort"), iterations: 1) { stopwatch in
          let table = Table(count: size)
          stopwatch.time { tally(table.visible.count == size / 2 ? 1 : 0) }
        },
        filterAndSort, bareFilterAndSort,
      ]),
    Workload(
      "live: changed filter over 100,000", checksum: { $0 },
      [
        Contestant("KVOKit", .atMost(5, of: "filter and sort"), iterations: 1, prepare: changeFilter), filterAndSort,
        bareFilterAndSort,
      ]),
  ]
}

func liveCollectionFigures() -> [Figure] {
  [size, 10 * size].flatMap { count in
    [
      Figure("live: bytes an element, arrangement of \(count.formatted())") { bytesPerRow(of: count, \.visible) },
      Figure("live: bytes an element, sum of \(count.formatted())") { bytesPerRow(of: count, \.total) },
    ]
  }
}

private final class Row: KeyValueObservable {
  @Observed var key: Int
  @Observed var isOpen: Bool

  init(_ index: Int) {
    (key, isOpen) = (scramble(index), index.isMultiple(of: 2))
  }
}

private final class Table: KeyValueObservable {
  @Observed var rows: [Row]
  @Observed var showsOpen: Bool = true
  @Arranged(\Table.rows, where: { $1.isOpen == $0.showsOpen }, sortedBy: { $1.key }) var visible: [Row]
  @Aggregated(\Table.rows, sumOf: \.key) var total: Int
  @Aggregated(\Table.rows, maxOf: \.key) var greatest: Int?
  private var writes: Int = 0

  init(count: Int) {
    rows = (0..<count).map(Row.init)
  }

  /// The key moves by at least an eighth of its range, so that the row always changes places.
  func moveARow() {
    writes += 1
    let row: Row = rows[scramble(writes) % (rows.count / 2) * 2]
    row.key = (row.key + keyRange / 8 + scramble(-writes) * 3 / 4) % keyRange
  }
}

let keyRange: Int = 1 << 30

/// A number below `keyRange`. One multiplication would leave a pattern that the processor learns as it sorts.
func scramble(_ number: Int) -> Int {
  let mixed: UInt = UInt(bitPattern: number) &* 0x9E37_79B9_7F4A_7C15
  return Int(((mixed ^ mixed >> 31) &* 0xBF58_476D_1CE4_E5B9) >> 34)
}

private var filterAndSort: Contestant {
  Contestant("filter and sort", iterations: 1) {
    let rows: [Row] = (0..<size).map(Row.init)
    return { stopwatch in
      stopwatch.time { tally(rows.filter(\.isOpen).sorted { $0.key < $1.key }.count == size / 2 ? 1 : 0) }
    }
  }
}

/// The same over a class that cannot be observed, whose properties the optimiser reads directly.
private var bareFilterAndSort: Contestant {
  final class BareRow {
    var key: Int
    var isOpen: Bool

    init(_ row: Row) {
      (key, isOpen) = (row.key, row.isOpen)
    }
  }
  return Contestant("the same without @Observed", iterations: 1) {
    let rows: [BareRow] = (0..<size).map { BareRow(Row($0)) }
    return { stopwatch in
      stopwatch.time { tally(rows.filter(\.isOpen).sorted { $0.key < $1.key }.count == size / 2 ? 1 : 0) }
    }
  }
}

private func writeUnderArrangement() -> (Stopwatch) -> Void {
  let table = Table(count: size)
  let observation: KeyValueObservation = table.observeDifferences(of: \.visible, by: ===) { tally($0.count / 2) }
  return { stopwatch in
    stopwatch.loop { _ in table.moveARow() }
    extendLifetime(observation)
  }
}

/// Every row that was shown goes, and every other one comes.
private func changeFilter() -> (Stopwatch) -> Void {
  let table = Table(count: size)
  let observation: KeyValueObservation = table.observe(\.visible) { tally($1.newValue?.count == size / 2 ? 1 : 0) }
  return { stopwatch in
    stopwatch.time { table.showsOpen.toggle() }
    extendLifetime(observation)
  }
}

private func aggregate<Value: Equatable>(
  _ name: String, _ keyPath: KeyPath<Table, Value>, plain: @escaping ([Row]) -> Value
) -> Workload {
  func live(_ title: String, _ target: Contestant.Target, count: Int) -> Contestant {
    Contestant(title, target) {
      let table = Table(count: count)
      let observation: KeyValueObservation = table.observe(keyPath) { _, _ in }
      check(table[keyPath: keyPath] == plain((0..<count).map(Row.init)), "the \(name) is wrong")
      return { stopwatch in
        stopwatch.loop { _ in
          table.moveARow()
          tally(1)
        }
        extendLifetime(observation)
      }
    }
  }
  let again = Contestant("plain") {
    let rows: [Row] = (0..<size).map(Row.init)
    let expected: Value = plain(rows)
    return { stopwatch in stopwatch.loop { _ in tally(plain(rows) == expected ? 1 : 0) } }
  }
  return Workload(
    "live: write one of 100,000, \(name)", checksum: { $0 },
    [
      live("KVOKit", .atMost(0.01, of: "plain"), count: size),
      live("KVOKit, 1,000,000", .atMost(3, of: "KVOKit"), count: 10 * size), again,
    ])
}

/// It includes what each row's properties need in order to be observed.
private func bytesPerRow<Value>(of count: Int, _ keyPath: KeyPath<Table, Value>) -> Double {
  let table = Table(count: count)
  let use: heap_use = heapUse { _ = table[keyPath: keyPath] }
  extendLifetime(table)
  return (Double(use.live_bytes) / Double(count)).rounded()
}
