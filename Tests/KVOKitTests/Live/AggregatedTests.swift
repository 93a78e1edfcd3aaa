import KVOKit
import Testing

struct AggregatedTests {
  private final class Reading: KeyValueObservable {
    @Observed var value: Double = 0.25
    @Observed var deadline: Int?
  }

  private final class Meter: KeyValueObservable {
    @Observed var readings: [Reading] = []
    @Observed var counts: [Int] = []
    @Aggregated(\Meter.readings, sumOf: \.value) var total: Double
    @Aggregated(\Meter.readings, minOf: \.value) var least: Double?
    @Aggregated(\Meter.readings, maxOf: \.value) var greatest: Double?
    @Aggregated(\Meter.readings, minOf: \.deadline) var nextDeadline: Int?
    @Aggregated(\Meter.counts, sumOf: { $0 }) var count: Int
  }

  private let meter: Meter = Meter()

  @Test(arguments: [1e300, .infinity, -.infinity, .nan])
  func aSumRecoversFromAnyTermThatHasGone(term: Double) {
    meter.readings = (0..<9).map { _ in Reading() }
    meter.readings[4].value = term
    #expect(meter.total == term || (meter.total.isNaN && term.isNaN))
    meter.readings[4].value = 1
    #expect(meter.total == 3)
    meter.readings[8].value = term
    _ = meter.total
    meter.mutableArrayValue(for: \.readings).removeLast()
    #expect(meter.total == 2.75)
  }

  @Test func extremesPassOverNaNAndNilAndAreNilWithoutTerms() {
    #expect(meter.least == nil && meter.greatest == nil && meter.total == 0)
    meter.readings = (0..<3).map { _ in Reading() }
    #expect(meter.nextDeadline == nil)
    (meter.readings[0].value, meter.readings[2].value, meter.readings[1].deadline) = (.nan, 7, 3)
    #expect(meter.least == 0.25 && meter.greatest == 7 && meter.nextDeadline == 3)
    meter.readings.removeLast(2)
    #expect(meter.least?.isNaN == true && meter.nextDeadline == nil)
  }

  @Test func anEqualResultIsNoChangeEvenIfItWasReadInBetween() {
    meter.readings = [Reading(), Reading()]
    let transcript = Transcript(meter, \.total)
    withBatchedChanges {
      meter.readings[0].value = 0.5
      #expect(meter.total == 0.75)
      meter.readings[1].value = 0
    }
    meter.readings[1].value = 1
    #expect(transcript.take() == ["0.5→1.5"])
  }

  @Test func termsThatChangePlacesDoNotOverflow() {
    meter.counts = [0, .max]
    #expect(meter.count == .max)
    meter.mutableArrayValue(for: \.counts).swapAt(0, 1)
    #expect(meter.count == .max)
  }

  private final class Ledger<Amount: AdditiveArithmetic>: KeyValueObservable {
    @Observed var amounts: [Amount] = []
    @Aggregated(\Ledger<Amount>.amounts, sumOf: { $0 }) var total: Amount
  }

  @Test(arguments: seeds(20))
  func aSumOfIntegersIsRightWheneverTheTotalFits(seed: UInt64) {
    func check<Amount: FixedWidthInteger>(_: Amount.Type) {
      var random = SeededGenerator(state: seed)
      let ledger = Ledger<Amount>()
      let amounts = ledger.mutableArrayValue(for: \.amounts)
      for _ in 0..<300 {
        if amounts.count > random.below(8) {
          amounts.remove(at: random.below(amounts.count))
        } else {
          amounts.append(.random(in: .min ... .max, using: &random))
        }
        checkInvariants([ledger])
        if let total = Amount(exactly: amounts.reduce(Int128(0)) { $0 + Int128($1) }) { #expect(ledger.total == total) }
      }
    }
    check(Int8.self)
    check(UInt8.self)
    check(Int.self)
  }

  @Test func aTotalThatDoesNotFitStopsTheProgramAndNamesTheProperty() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let ledger = Ledger<Int8>()
      ledger.amounts = [100, 100, 100]
      _ = ledger.total
    }
    #expect(standardError(of: result).contains("Ledger<Int8>.total does not fit in Int8"))
  }

  @Test func theSumStaysRightAsTheCollectionGrowsAndShrinks() {
    let counts = meter.mutableArrayValue(for: \.counts)
    for number in 1...70 {
      counts.append(number)
      #expect(meter.count == number * (number + 1) / 2)
    }
    while !counts.isEmpty {
      counts.remove(at: counts.count / 3)
      #expect(meter.count == counts.reduce(0, +))
    }
  }
}
