import KVOKit
import Testing

/// Each number is in the source once, so a row that is shown twice or in another's place cannot pass for the right one.
private final class Ledger: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var numbers: [Int] = []
  @ObservedAtomic var isAscending: Bool = true

  @Arranged(\Ledger.numbers, sortedBy: { $1 }) var sorted: [Int]
  @Mapped(\Ledger.sorted, { -$1 }) var negated: [Int]
  @Sectioned(\Ledger.sorted, by: { $1 % 5 }) var sections: [LiveSection<Int, Int>]
  @Arranged(\Ledger.sections, sortedBy: { $1.key }, ascending: { $0.isAscending }) var turned: [LiveSection<Int, Int>]

  var plainSections: [TableView<Int, Int>.Section] { numbers.sorted().grouped { $0 % 5 } }

  /// - Parameter serial: Differs from call to call, and is less than 1,000.
  func write(serial: Int, using random: inout SeededGenerator) {
    let number: Int = random.below(50) * 10_000 + serial * 10 + random.below(5)
    let key: Int = random.below(5)
    switch random.below(8) {
    case 0: isAscending.toggle()
    case 1: mutableArrayValue(for: \.numbers).removeAll { $0 % 5 == key }
    case 2...4: numbers.append(number)
    default: mutableArrayValue(for: \.numbers).append(number)
    }
  }
}

struct SectionArrivalsTests {
  @Test func theFirstChangeInsertsWhatThereIsAlready() {
    let (ledger, heard) = (Ledger(), Log<String>())
    ledger.numbers = [6, 0, 1]
    let observation = ledger.observeSections(of: \.sections) { change, arrivals in
      heard.add("\(change.text) \(arrivals.sections.map(\.elements)) \(arrivals.rows.map(\.element))")
    }
    #expect(heard.take() == ["+s0 +s1 [[0], [1, 6]] []"])
    ledger.numbers += [5, 2]
    #expect(heard.take() == ["+s2 +0.1 [[2]] [5]"])
    observation.invalidate()
  }

  @Test(arguments: [false, true])
  func arrivalsLeaveOutWhatIsWrittenWhileTheHandlerRuns(onAnotherThread: Bool) {
    let (ledger, heard) = (Ledger(), Log<String>())
    ledger.numbers = [20]
    let observation = ledger.observeSections(of: \.sections) { change, arrivals in
      if ledger.numbers.count == 3 {
        if onAnotherThread {
          runTogether(threads: 1) { _ in ledger.numbers += [0, 1] }
        } else {
          ledger.numbers += [0, 1]
        }
        #expect(ledger.sections.map(\.elements) == [[0, 10, 20], [1, 11]])
      }
      heard.add("\(arrivals.sections.map(\.elements)) \(arrivals.rows.map(\.element))")
    }
    ledger.numbers += [10, 11]
    #expect(heard.take() == ["[[20]] []", "[[11]] [10]", "[] [0, 1]"])
    observation.invalidate()
  }

  @Test func aTableKeepsNoElementThatHasLeft() {
    let (census, desk) = (Census(), Desk())
    desk.tickets = [Ticket("stays"), Ticket("leaves", census: census)]
    let observation = desk.observeSections(of: \.byLevel) { _, _ in }
    desk.filtered = []
    desk.mutableArrayValue(for: \.tickets).removeLast()
    #expect(census.living == 0)
    observation.invalidate()
  }

  @Test(arguments: seeds(20))
  func viewsThatStartAndRunWhileThreadsWriteEndOnTheFinalState(seed: UInt64) {
    typealias Update = Smuggled<(SectionChange, SectionArrivals<Int, Int>)>
    let (ledger, observations) = (Ledger(), Log<KeyValueObservation>())
    let tables: [Log<Update>] = (0..<6).map { _ in Log() }
    let (sorted, negated) = (Log<CollectionDifference<Int>>(), Log<CollectionDifference<Int>>())
    observations.add(ledger.observeDifferences(of: \.sorted) { sorted.add($0) })
    observations.add(ledger.observeDifferences(of: \.negated) { negated.add($0) })
    runTogether(threads: 3) { thread in
      var random = SeededGenerator(state: seed * 3 + UInt64(thread))
      for step in 0..<120 {
        ledger.write(serial: thread * 120 + step, using: &random)
        guard thread == 0, step % 20 == 0 else { continue }
        let table: Log<Update> = tables[step / 20]
        observations.add(
          ledger.observeSections(of: step % 40 == 0 ? \.sections : \.turned) { table.add(Update(value: ($0, $1))) })
      }
    }
    for (index, updates) in tables.enumerated() {
      var table = TableView<Int, Int>(showing: [])
      #expect(throws: Never.self) { for update in updates.take() { try table.apply(update.value.0, update.value.1) } }
      let isTurned: Bool = index % 2 == 1 && !ledger.isAscending
      #expect(table.sections == (isTurned ? ledger.plainSections.reversed() : ledger.plainSections))
    }
    #expect([].applying(sorted.take()) == ledger.numbers.sorted())
    #expect([].applying(negated.take()) == ledger.numbers.sorted().map(-))
    checkInvariants([ledger])
    for observation in observations.take() { observation.invalidate() }
  }

  /// The closure stands for a thread that never stops writing, so that every read of the sections is overtaken.
  @Test func aTableThatCannotBeFilledAtOnceIsFilledWhenTheWritesStop() {
    final class Feed: SharedObservable, @unchecked Sendable {
      @ObservedAtomic var numbers: [Int] = [0]
      @Sectioned(\Feed.numbers, by: { $0.key(for: $1) }) var sections: [LiveSection<Int, Int>]

      private func key(for number: Int) -> Int {
        if number < 4_500 { mutableArrayValue(for: \.numbers).append(number + 1) }
        return 0
      }
    }
    let feed = Feed()
    var table = TableView<Int, Int>(showing: [])
    let observation = feed.observeSections(of: \.sections, isolation: nil) { change, arrivals in
      #expect(throws: Never.self) { try table.apply(change, arrivals) }
    }
    #expect(table.sections.map(\.rows) == [feed.numbers])
    observation.invalidate()
  }
}
