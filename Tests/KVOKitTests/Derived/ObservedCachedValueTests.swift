import KVOKit
import Testing

private class Gauge: KeyValueObservable {
  @Observed var plain = 0
  @ObservedAtomic var shared = 0
  @Observed var addsShared = false
  var duringFormula: () -> Void = {}
  @Computed({ (gauge: Gauge) in
    gauge.duringFormula()
    return gauge.plain + (gauge.addsShared ? gauge.shared : 0)
  }) var reading: Int
}

private final class DoubledGauge: Gauge {
  override var reading: Int { super.reading * 2 }
}

/// An observer of one cached property takes a shorter route than other paths. These are the ways to leave that route.
struct ObservedCachedValueTests {
  @Test func itHearsOnlyTheValuesThatItAskedFor() {
    let gauge = Gauge()
    let transcripts = [[.old, .new], .new, .old, [], [.initial, .new]].map { Transcript(gauge, \.reading, $0) }
    for value in [1, 1, 2] { gauge.plain = value }
    #expect(
      transcripts.map { $0.take().joined(separator: ", ") } == [
        "0→1, 1→2", "_→1, _→2", "0→_, 1→_", "_→_, _→_", "initial _→0, _→1, _→2",
      ])
  }

  @Test func theFormulaMayBeginAndCeaseToReadAnAtomicProperty() {
    let gauge = Gauge()
    let reading = Transcript(gauge, \.reading)
    gauge.plain = 1
    gauge.shared = 10
    gauge.addsShared = true
    gauge.shared = 20
    gauge.addsShared = false
    gauge.shared = 30
    gauge.plain = 2
    #expect(reading.take() == ["0→1", "1→11", "11→21", "21→1", "1→2"])
  }

  @Test func itWaitsForTheBracketOfAnotherInput() {
    let gauge = Gauge()
    let reading = Transcript(gauge, \.reading)
    gauge.withChange(of: \.addsShared) {
      gauge.plain = 1
      #expect(reading.take() == [])
      gauge.plain = 2
    }
    gauge.plain = 3
    #expect(reading.take() == ["0→2", "2→3"])
  }

  @Test func anOverriddenGetterGivesTheValue() {
    let gauge: Gauge = DoubledGauge()
    let reading = Transcript(gauge, \.reading)
    gauge.plain = 1
    gauge.plain = 2
    #expect(reading.take() == ["0→2", "2→4"])
  }

  @Test func oneThatItsFormulaEndsHearsNothingAndIsReleased() {
    let (gauge, census) = (Gauge(), Census())
    var heard: [Int] = []
    let observation = gauge.onChange(of: \.reading) { [member = census.member()] _, new in
      member.keep()
      heard.append(new)
    }
    gauge.plain = 1
    gauge.duringFormula = observation.invalidate
    gauge.plain = 2
    #expect(heard == [1] && census.living == 0 && gauge.reading == 2)
  }

  @Test func aHandlerMayReleaseTheObject() {
    let source = Gauge()
    var cell: FormulaCell? = FormulaCell { source.plain }
    weak let released = cell
    var livesDuringHandler: [Bool] = []
    let observation = cell?.onChange(of: \.value) { _, _ in
      cell = nil
      livesDuringHandler.append(released != nil)
    }
    source.plain = 1
    source.plain = 2
    #expect(livesDuringHandler == [true] && released == nil)
    extendLifetime(observation)
  }

  @Test func itGoesOnAfterItsFeedbackLoopHasBeenStopped() {
    let gauge = Gauge()
    var (isLooping, last) = (true, 0)
    let observation = gauge.onChange(of: \.reading) { [unowned gauge] _, new in
      last = new
      if isLooping { gauge.plain += 1 }
    }
    #expect(Diagnostics.capture { gauge.plain = 1 }.map(\.kind) == [.runawayLoop])
    isLooping = false
    gauge.plain = -1
    #expect(last == -1)
    extendLifetime(observation)
  }
}
