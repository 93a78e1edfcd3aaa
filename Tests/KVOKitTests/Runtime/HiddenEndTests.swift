import KVOKit
import Testing

private protocol Gauge: KeyValueObservable {
  var level: Int { get }
  var shown: Int { get }
  var padded: Int { get }
  var readings: [Int] { get set }
  var sortedReadings: [Int] { get set }
}

private class Tank: Gauge, @unchecked Sendable {
  @ObservedManually var level: Int = 0
  @Observed var reserve: Int = 5
  @ObservedAtomic var readings: [Int] = []
  @Computed({ (tank: Tank) in tank.reserve * 2 }) var capacity: Int
  var showsReserve: Bool = false
  var padding: Int = 0

  var shown: Int { showsReserve ? reserve : level }
  var padded: Int { capacity + padding }
  var sortedReadings: [Int] {
    get { readings }
    set { readings = newValue.sorted() }
  }
}

private final class FuelTank: Tank, @unchecked Sendable {}

/// A protocol's requirement does not say which property it ends in, and in the fallback hardly any path does.
struct HiddenEndTests {
  private let tank: FuelTank = FuelTank()

  private func paths<Root: Gauge>(of _: Root) -> (
    level: KeyPath<Root, Int>, shown: KeyPath<Root, Int>, padded: KeyPath<Root, Int>,
    readings: ReferenceWritableKeyPath<Root, [Int]>, sortedReadings: ReferenceWritableKeyPath<Root, [Int]>
  ) {
    (\.level, \.shown, \.padded, \.readings, \.sortedReadings)
  }

  @Test func everySpellingOfAPropertyHearsEveryOtherOnce() {
    let requirement: KeyPath<FuelTank, Int> = paths(of: tank).level
    let heard = [Transcript(tank, requirement), Transcript(tank, \.level), Transcript(tank as Tank, \.level)]
    let diagnostics = Diagnostics.capture {
      tank.withChange(of: requirement) { tank.level = 1 }
      tank.willChangeValue(for: requirement)
      tank.level = 2
      (tank as Tank).didChangeValue(for: \.level)
      tank.willChangeValue(for: \.level)
      tank.level = 3
      tank.didChangeValue(for: requirement)
    }
    #expect(diagnostics == [])
    for transcript in heard { #expect(transcript.take() == ["0→1", "1→2", "2→3"]) }
  }

  @Test func aBracketClosesWhereItOpenedAlthoughTheGetterNowReadsAnotherProperty() {
    let shown = Transcript(tank, \.shown)
    let diagnostics = Diagnostics.capture {
      tank.willChangeValue(for: paths(of: tank).shown)
      tank.showsReserve = true
      tank.didChangeValue(for: paths(of: tank).shown)
    }
    tank.reserve = 6
    #expect(diagnostics == [] && shown.take() == ["0→5", "5→6"])
    #expect(!tank.observationInfo.description.contains("left open"))
  }

  @Test func anAnnouncementIsHeardAlthoughTheCachedValueBehindItStaysEqual() {
    let (padded, capacity) = (Transcript(tank, \.padded), Transcript(tank, \.capacity))
    tank.withChange(of: paths(of: tank).padded) { tank.padding = 1 }
    #expect(padded.take() == ["10→11"])
    #expect(capacity.take().allSatisfy { $0 == "10→10" })
  }

  @Test func threadsThatEditAnAtomicCollectionLoseNothing() {
    let heard: Log<KeyValueChange<[Int]>> = Log()
    let observation = tank.observe(\.readings, options: [.old, .new]) { heard.add($1) }
    let spellings = Smuggled(value: [paths(of: tank).readings, \FuelTank.readings])
    runTogether(threads: 3) { [tank] thread in
      for number in 0..<300 {
        if thread == 2 {
          tank.withLock(\.$readings) { $0.append(number) }
        } else {
          tank.mutableArrayValue(for: spellings.value[thread]).append(number)
        }
      }
    }
    #expect(tank.readings.count == 900 && [].replaying(heard.entries) == tank.readings)
    observation.invalidate()
  }

  @Test func anEditOfAComputedPropertyOverAnAtomicOneRunsItsSetter() {
    let readings = Transcript(tank, \.readings)
    tank.mutableArrayValue(for: paths(of: tank).sortedReadings).append(contentsOf: [2, 1])
    #expect(readings.take() == ["[]→[1, 2]"])
  }
}
