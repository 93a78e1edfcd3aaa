import Harness
import KVOKit

private let size: Int = 100_000
private let sectionCount: Int = 100

/// `@Sectioned` and `SortKey`. Each write takes a random card to another section, or to another place.
func sectionWorkloads() -> [Workload] {
  [
    Workload(
      "live: one of 100,000 changes section", checksum: { $0 },
      [
        changeSection("KVOKit", .atMost(0.002, of: "group again")),
        changeSection("KVOKit, 1,000,000", .atMost(3, of: "KVOKit"), count: 10 * size),
        changeSection("KVOKit, 1,000 sections", .atMost(3, of: "KVOKit"), sections: 10 * sectionCount),
        changeSection("KVOKit, a total observed in each", nil, observingTotals: true), groupAgain,
      ]),
    Workload(
      "live: write one of 100,000, three sort keys", checksum: { $0 },
      [
        changePlace("KVOKit", .atMost(2, of: "one sort key"), \.byThreeKeys),
        changePlace("one sort key", nil, \.byOneKey),
        changePlace("sortedBy:", nil, \.byPoints),
      ]),
  ]
}

func sectionFigures() -> [Figure] {
  [
    Figure("live: bytes an element, sections of 100,000") { bytesPerCard(\.sections).rounded() },
    Figure("live: the same, as a percentage of an arranged element", atMost: 100) {
      (100 * bytesPerCard(\.sections) / bytesPerCard(\.byPoints)).rounded()
    },
    Figure("live: bytes an element, mapped list of 100,000") { bytesPerCard(\.identifiers).rounded() },
  ]
}

private final class Card: KeyValueObservable {
  @Observed var lane: Int
  @Observed var priority: Int
  @Observed var points: Int

  init(_ index: Int, sections: Int) {
    (lane, priority, points) = (scramble(index) % sections, scramble(~index) % 4, scramble(index + size))
  }
}

private final class Board: KeyValueObservable {
  @Observed var cards: [Card]
  @Sectioned(\Board.cards, by: { $1.lane }) var sections: [LiveSection<Int, Card>]
  @Mapped(\Board.sections, { Lane($1) }) var lanes: [Lane]
  @Mapped(\Board.cards, { ObjectIdentifier($1) }) var identifiers: [ObjectIdentifier]
  @Arranged(\Board.cards, sortedBy: { $1.points }) var byPoints: [Card]
  @Arranged(\Board.cards, order: { _ in [SortKey(\.points)] }) var byOneKey: [Card]
  /// The first two keys tie often, so that the third has a say.
  @Arranged(\Board.cards, order: { _ in [SortKey(\.priority), SortKey(\.lane, ascending: false), SortKey(\.points)] })
  var byThreeKeys: [Card]
  private var writes: Int = 0

  init(count: Int = size, sections: Int = sectionCount) {
    cards = (0..<count).map { Card($0, sections: sections) }
  }

  /// - Parameter body: Also gets a random number.
  func writeACard(_ body: (Card, Int) -> Void) {
    writes += 1
    body(cards[scramble(writes) % cards.count], scramble(-writes))
  }
}

private final class Lane: KeyValueObservable {
  let section: LiveSection<Int, Card>
  @Aggregated(\Lane.section.elements, sumOf: \.points) var points: Int

  init(_ section: LiveSection<Int, Card>) {
    self.section = section
  }
}

private func changeSection(
  _ title: String, _ target: Contestant.Target?, count: Int = size, sections: Int = sectionCount,
  observingTotals: Bool = false
) -> Contestant {
  Contestant(title, target) {
    let board = Board(count: count, sections: sections)
    var observations: [KeyValueObservation] = [
      board.observeSections(of: \.sections) { change, _ in tally(change.movedRows.count) }
    ]
    if observingTotals { observations += board.lanes.map { $0.observe(\.points) { _, _ in } } }
    // A table view reads every section.
    check(board.sections.reduce(0) { $0 + $1.elements.count } == count, "the sections are wrong")
    return { stopwatch in
      stopwatch.loop { _ in board.writeACard { $0.lane = ($0.lane + 1 + $1 % (sections - 1)) % sections } }
      extendLifetime(observations)
    }
  }
}

private var groupAgain: Contestant {
  Contestant("group again", iterations: 1) {
    let cards: [Card] = Board().cards
    return { stopwatch in
      stopwatch.time {
        let groups: [Int: [Card]] = Dictionary(grouping: cards, by: \.lane)
        tally(groups.keys.sorted().count == sectionCount ? 1 : 0)
      }
    }
  }
}

/// The write is to the first key, and takes the card a quarter to three quarters of the way round the list.
private func changePlace(_ title: String, _ target: Contestant.Target?, _ list: KeyPath<Board, [Card]>) -> Contestant {
  Contestant(title, target) {
    let board = Board()
    let firstKey: ReferenceWritableKeyPath<Card, Int> = list == \Board.byThreeKeys ? \.priority : \.points
    let range: Int = firstKey == \Card.priority ? 4 : keyRange
    let observation: KeyValueObservation = board.observeDifferences(of: list, by: ===) { tally($0.count / 2) }
    return { stopwatch in
      stopwatch.loop { _ in
        board.writeACard { card, random in
          let distance: Int = range / 4 * (1 + random % 3)
          card[keyPath: firstKey] = (card[keyPath: firstKey] + distance) % range
        }
      }
      extendLifetime(observation)
    }
  }
}

/// It includes what each card's key needs in order to be observed.
private func bytesPerCard<Value>(_ keyPath: KeyPath<Board, Value>) -> Double {
  let board = Board()
  let use: heap_use = heapUse { _ = board[keyPath: keyPath] }
  extendLifetime(board)
  return Double(use.live_bytes) / Double(size)
}
