import KVOKit
import Testing

private final class Label {
  var text: String = ""
  var number: Int = 0
  var optionalNumber: Int?
  var optionalText: String?
}

private final class Cell<Value>: KeyValueObservable {
  @Observed var value: Value {
    didSet {
      // Unlike a plain property, a wrapped one runs its `didSet` again for this write.
      guard let correct = correct.take() else { return }
      value = correct(value)
      self.correct = correct
    }
  }
  var correct: ((Value) -> Value)?

  init(_ value: Value) {
    self.value = value
  }
}

/// Not `Equatable`.
private struct Opaque {
  var number: Int
}

struct BindingTests {
  @Test func aBindingCopiesAtOnceAndAfterEveryChange() {
    let (account, label) = (Account(), Label())
    account.balance = 1
    let bindings: [KeyValueObservation] = [
      account.bind(\.balance, to: label, \.number), account.bind(\.total, to: label, \.optionalNumber),
      account.bind(\.balance, to: label, \.text) { "\($0) €" }, account.bind(\.owner?.name, to: label, \.optionalText),
    ]
    #expect(label.number == 1 && label.optionalNumber == 1 && label.text == "1 €" && label.optionalText == nil)
    (account.balance, account.owner) = (2, Person("Ada"))
    #expect(label.number == 2 && label.optionalNumber == 2 && label.text == "2 €" && label.optionalText == "Ada")
    account.owner = nil
    #expect(label.optionalText == nil)
    extendLifetime(bindings)
  }

  @Test(arguments: [0, 1])
  func aBindingRetainsNeitherSideAndEndsWithEither(dying: Int) {
    var cells: [Cell<Int>] = [Cell(1), Cell(2)]
    let binding = cells[0].bindBothWays(\.value, to: cells[1], \.value)
    weak let dead = cells.remove(at: dying)
    cells[0].value = 3
    #expect(dead == nil && !binding.isActive)
    #expect(cells[0].observationInfo.observerCount == 0)
  }

  @Test func aLossyConversionIsNotEchoedToTheWriterAndOneThatThrowsChangesNothing() {
    let (model, field): (Cell<Int>, Cell<String>) = (Cell(1), Cell(""))
    func parse(_ text: String) throws -> Int {
      guard let number = Int(text) else { throw Failure() }
      return number
    }
    let binding = model.bindBothWays(\.value, to: field, \.value, transform: { "\($0)" }, reverse: parse)
    let (modelHeard, fieldHeard) = (Transcript(model, \.value), Transcript(field, \.value))
    field.value = "007"
    field.value = "7x"
    withBatchedChanges { field.value = "+8" }
    model.value = 9
    #expect(modelHeard.take() == ["1→7", "7→8", "8→9"])
    #expect(fieldHeard.take() == ["1→007", "007→7x", "7x→+8", "+8→9"])
    binding.invalidate()
  }

  @Test func aCorrectionByDidSetIsCarriedBackEvenIfBothSidesAlwaysRewrite() {
    let (slider, model) = (Cell(Opaque(number: 0)), Cell(Opaque(number: 0)))
    slider.correct = { $0 }
    model.correct = { Opaque(number: min($0.number, 10)) }
    let binding = slider.bindBothWays(\.value, to: model, \.value)
    for number in [15, 5, 20] {
      #expect(Diagnostics.capture { slider.value.number = number } == [])
      #expect([slider.value.number, model.value.number] == [min(number, 10), min(number, 10)])
    }
    binding.invalidate()
  }

  @Test func aCorrectionByASetterOrAnObserverIsCarriedBack() {
    final class Volume: KeyValueObservable {
      @Observed var raw: Int = 0
      var level: Int {
        get { raw }
        set { raw = min(newValue, 10) }
      }
    }
    let (slider, volume) = (Cell(0), Volume())
    let binding = slider.bindBothWays(\.value, to: volume, \.level)
    let floor = volume.observe(\.raw) { volume, _ in if volume.raw < 0 { volume.raw = 0 } }
    slider.value = 15
    #expect([slider.value, volume.level] == [10, 10])
    slider.value = -5
    #expect([slider.value, volume.level] == [0, 0])
    extendLifetime((binding, floor))
  }

  @Test func sidesThatCannotAgreeStillSettle() {
    final class Limits: KeyValueObservable {
      @Observed var low: Int = 0 { didSet { if low > 10 { low = 10 } } }
      @Observed var high: Int = 0 { didSet { if high < 20 { high = 20 } } }
    }
    let limits = Limits()
    let binding = limits.bindBothWays(\.low, to: limits, \.high)
    #expect(Diagnostics.capture { limits.low = 5 } == [])
    #expect([limits.low, limits.high] == [10, 20])
    binding.invalidate()
  }

  @Test(arguments: [2, 3, 100], [false, true])
  func aRingSettlesWithOneWriteForEachMember(size: Int, isTwoWay: Bool) {
    let cells: [Cell<Opaque>] = (0..<size).map { Cell(Opaque(number: $0)) }
    let bindings: [KeyValueObservation] = cells.indices.map { index in
      let next: Cell<Opaque> = cells[(index + 1) % size]
      return isTwoWay
        ? cells[index].bindBothWays(\.value, to: next, \.value) : cells[index].bind(\.value, to: next, \.value)
    }
    let transcripts: [Transcript] = cells.map { Transcript($0, \.value.number, [.new]) }
    for origin in [0, size - 1] {
      #expect(Diagnostics.capture { cells[origin].value = Opaque(number: origin + 7) } == [])
      #expect(transcripts.map { $0.take() } == cells.map { _ in ["_→\(origin + 7)"] })
    }
    extendLifetime(bindings)
  }

  @Test func aCorrectionAtTheEndOfAChainReachesItsStart() {
    let cells: [Cell<Int>] = (0..<200).map { _ in Cell(0) }
    cells.last?.correct = { min($0, 10) }
    let bindings: [KeyValueObservation] = zip(cells, cells.dropFirst()).map {
      $0.bindBothWays(\.value, to: $1, \.value)
    }
    cells[0].value = 15
    #expect(cells.allSatisfy { $0.value == 10 })
    extendLifetime(bindings)
  }

  @Test func aValueComputedFromTwoBoundPropertiesEndsUpToDate() {
    let (source, account, total) = (Cell(0), Account(), Cell(0))
    let bindings: [KeyValueObservation] = [
      source.bind(\.value, to: account, \.balance), source.bind(\.value, to: account, \.bonus),
      account.bind(\.total, to: total, \.value),
    ]
    source.value = 2
    #expect(total.value == 4)
    extendLifetime(bindings)
  }

  @Test func aSideWhoseLinkIsNilCatchesUpWhenItIsSet() {
    final class Form: KeyValueObservable {
      @Observed var person: Person?
      var name: String {
        get { person?.name ?? "" }
        set { person?.name = newValue }
      }
    }
    let (form, field) = (Form(), Cell("stale"))
    let binding = form.bindBothWays(\.name, to: field, \.value)
    field.value = "nowhere to go"
    #expect(field.value == "")
    form.person = Person("Ada")
    #expect(field.value == "Ada")
    field.value = "Bea"
    #expect(form.person?.name == "Bea")
    binding.invalidate()
  }

  @Test func bindingsThatAreMadeInABatchDoNotWriteTheirSource() {
    let (model, slider, field) = (Cell(1), Cell(0), Cell(0))
    let heard = Transcript(model, \.value)
    let bindings = withBatchedChanges { [slider, field].map { model.bindBothWays(\.value, to: $0, \.value) } }
    #expect(heard.take() == [] && [slider.value, field.value] == [1, 1])
    extendLifetime(bindings)
  }

  @Test func anObserverOfOneViewMayWriteAnother() {
    let (model, slider, field) = (Cell(0), Cell(0), Cell(0))
    let clamp = slider.observe(\.value) { slider, _ in if slider.value > 10 { field.value = 10 } }
    let bindings = [slider, field].map { model.bindBothWays(\.value, to: $0, \.value) }
    let heard = Transcript(model, \.value)
    model.value = 50
    #expect(heard.take() == ["0→50", "50→10"] && [slider.value, field.value] == [10, 10])
    extendLifetime((clamp, bindings))
  }

  @Test(arguments: [[10, 5], [5, 10]])
  func twoViewsThatBothCorrectAgreeOnTheStricterLimit(limits: [Int]) {
    let (model, views) = (Cell(0), [Cell(0), Cell(0)])
    for (view, limit) in zip(views, limits) { view.correct = { min($0, limit) } }
    let bindings = views.map { model.bindBothWays(\.value, to: $0, \.value) }
    for isBatched in [false, true] {
      if isBatched { withBatchedChanges { model.value = 50 } } else { model.value = 50 }
      #expect([model.value] + views.map(\.value) == [5, 5, 5])
    }
    extendLifetime(bindings)
  }

  @Test func writesToTwoFieldsOfOneStructAreBothKeptInAnyOrder() {
    let (account, daily, monthly) = (Account(), Cell(0), Cell(0))
    let bindings = [
      account.bindBothWays(\.limits.daily, to: daily, \.value),
      account.bindBothWays(\.limits.monthly, to: monthly, \.value),
    ]
    var (random, expected) = (SeededGenerator(state: 1), Account.Limits())
    for round in 1...200 {
      // Each field is written either through its view or directly.
      let writes = [random.below(2) * 2, random.below(2) * 2 + 1]
      withBatchedChanges {
        for number in 10 * round..<10 * round + 3 {
          switch writes[random.below(2)] {
          case 0: (daily.value, expected.daily) = (number, number)
          case 1: (monthly.value, expected.monthly) = (number, number)
          case 2: (account.limits.daily, expected.daily) = (number, number)
          default: (account.limits.monthly, expected.monthly) = (number, number)
          }
        }
      }
      #expect(account.limits == expected && [daily.value, monthly.value] == [expected.daily, expected.monthly])
    }
    extendLifetime(bindings)
  }

  @Test func theLatestWriteWinsThroughASetterThatSkipsAnEqualValue() {
    final class Model: KeyValueObservable {
      @Observed var raw: Int = 0
      var level: Int {
        get { raw }
        set { if newValue != raw { raw = newValue } }
      }
    }
    let (model, slider, field) = (Model(), Cell(0), Cell(0))
    let bindings = [slider, field].map { model.bindBothWays(\.level, to: $0, \.value) }
    withBatchedChanges { for (view, number) in [(slider, 1), (field, 2), (slider, 0)] { view.value = number } }
    #expect([model.level, slider.value, field.value] == [0, 0, 0])
    extendLifetime(bindings)
  }

  @Test func aWriteOnAnotherThreadBeatsTheWritesBeforeIt() {
    let cells = Smuggled(value: [Cell(0), Cell(0)])
    let binding = cells.value[0].bindBothWays(\.value, to: cells.value[1], \.value)
    for round in 1...4 {
      for number in 0..<1_000 { cells.value[0].value = number }
      runTogether(threads: 1) { _ in cells.value[1].value = -round }
      #expect(cells.value.map(\.value) == [-round, -round])
    }
    binding.invalidate()
  }

  @Test func theLatestWriteToAtomicPropertiesWins() {
    let (one, other) = (Counter(), Counter())
    let binding = one.bindBothWays(\.count, to: other, \.count)
    withBatchedChanges { (one.count, other.count, one.count) = (1, 2, 3) }
    #expect([one.count, other.count] == [3, 3])
    // A count of stores that is one byte long would miss these.
    withBatchedChanges { for number in 1...256 { other.count = number } }
    #expect([one.count, other.count] == [256, 256])
    binding.invalidate()
  }

  @Test func aOneWayBindingOverwritesWhatItsBatchWroteToTheTarget() {
    let (source, target) = (Cell(0), Cell(0))
    let binding = source.bind(\.value, to: target, \.value)
    withBatchedChanges { (source.value, target.value) = (1, 2) }
    #expect(target.value == 1)
    binding.invalidate()
  }

  @Test func aChainOfAtomicPropertiesEndsOnTheFinalValue() {
    let counters = [Counter(), Counter(), Counter()]
    let bindings = zip(counters, counters.dropFirst()).map { $0.bind(\.count, to: $1, \.count) }
    runTogether(threads: 4) { _ in for _ in 0..<250 { counters[0].increment() } }
    #expect(counters.map(\.count) == [1_000, 1_000, 1_000])
    extendLifetime(bindings)
  }
}
