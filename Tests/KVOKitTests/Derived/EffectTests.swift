import KVOKit
import Testing

struct EffectTests {
  @Test func itRunsAtOnceAndAfterEachWriteOrBatch() {
    let account = Account()
    var seen: [Int] = []
    let effect = trackEffect { seen.append(account.total) }
    account.balance = 1
    withBatchedChanges { (account.balance, account.bonus) = (2, 3) }
    effect.invalidate()
    account.balance = 9
    #expect(seen == [0, 1, 5])
  }

  @Test func itDependsOnlyOnWhatItsLastRunRead() {
    let account = Account()
    var runs = 0
    let effect = trackEffect {
      runs += 1
      if account.balance == 0 { _ = account.bonus }
    }
    account.balance = 1
    account.bonus = 1
    #expect(runs == 2)
    effect.invalidate()
  }

  @Test func itDoesNotRunForACachedValueThatStaysEqual() {
    let source = FormulaCell()
    let half = FormulaCell { source.stored / 2 }
    var seen: [Int] = []
    let effect = trackEffect { seen.append(half.value) }
    for number in 1...4 { source.stored = number }
    #expect(seen == [0, 1, 2])
    effect.invalidate()
  }

  @Test func itWaitsForABracketToClose() {
    let account = Account()
    let cached = FormulaCell { account.progress + account.bonus }
    var seen: [Int] = []
    let effects = [
      trackEffect { seen.append(account.progress + account.bonus) }, trackEffect { seen.append(cached.value) },
    ]
    account.withChange(of: \.progress) {
      account.progress = 1
      account.bonus = 10
      account.progress = 2
    }
    #expect(seen == [0, 0, 12, 12])
    extendLifetime(effects)
  }

  @Test func aWriteToItsOwnInputRunsItAgainAndOtherHandlersReadsAreNotItsOwn() {
    let (account, person) = (Account(), Person())
    var runs = 0
    let observation = account.observe(\.balance) { _, _ in _ = person.age }
    let effect = trackEffect {
      runs += 1
      if account.balance < 3 { account.balance += 1 }
    }
    person.age = 1
    #expect((account.balance, runs) == (3, 4))
    extendLifetime((observation, effect))
  }

  @Test func itDoesNotDependOnWhatItOnlyWrites() {
    let (account, order) = (Account(), Order())
    let effect = trackEffect {
      order.items.append(account.balance)
      order.mutableArrayValue(for: \.items).append(account.balance)
    }
    account.balance = 1
    #expect(order.items == [0, 0, 1, 1])
    effect.invalidate()
  }

  @Test func endingItReleasesItsClosureAlsoFromInside() {
    let (account, census) = (Account(), Census())
    var effect: KeyValueObservation?
    effect = trackEffect { [member = census.member()] in
      if account.balance == 1 { effect = nil }
      member.keep()
    }
    #expect(effect?.isActive == true)
    account.balance = 1
    #expect(census.living == 0 && account.observationInfo.observerCount == 0)
  }

  @Test func oneThatReadsNothingObservableIsReported() {
    #expect(Diagnostics.capture { _ = trackEffect {} }.map(\.kind) == [.notObservable])
  }

  @Test func oneThatEndsWhileItsInputsAreBroughtUpToDateDoesNotRun() {
    let source = FormulaCell()
    var (runs, effect): (Int, KeyValueObservation?) = (0, nil)
    let cell = FormulaCell {
      effect?.invalidate()
      return source.stored
    }
    effect = trackEffect { runs += cell.value + 1 }
    source.stored = 1
    #expect(runs == 1 && cell.value == 1)
  }

  @Test func anEffectThatWaitsForABracketRunsAlthoughItsCachedInputHasLeftThatBehind() {
    final class Dial: KeyValueObservable {
      @Observed var label = "a"
      @Observed var usesLevel = true
      @Observed var level = 1
      @Computed({ (dial: Dial) in dial.usesLevel ? dial.level : 0 }) var shown: Int
    }
    let dial = Dial()
    var seen: [String] = []
    let effect = trackEffect { seen.append("\(dial.label)\(dial.shown)") }
    dial.withChange(of: \.level) {
      withBatchedChanges { (dial.label, dial.usesLevel) = ("b", false) }
      #expect(dial.shown == 0)
    }
    #expect(seen == ["a1", "b0"])
    effect.invalidate()
  }

  @Test func anEffectThatFirstReadsACachedValueInsideItsOwnBracketCatchesUp() {
    final class Meter: KeyValueObservable {
      @Observed var level = 0
      @Computed({ (meter: Meter) in 2 * meter.level }) var doubled: Int
    }
    let meter = Meter()
    var seen: [Int] = []
    let effect = trackEffect {
      guard seen.isEmpty else { return seen.append(meter.doubled) }
      meter.withChange(of: \.level) {
        seen.append(meter.doubled)
        meter.level = 1
      }
    }
    #expect(seen == [0, 2])
    effect.invalidate()
  }

  @Test func whatAWaitingRunRemovesIsFreedByTheEndOfTheBatch() {
    let order = Order()
    weak var person: Person?
    var runs: Int = 0
    let effect = withBatchedChanges {
      trackEffect {
        _ = order.people
        runs += 1
        if runs == 1 { order.people = [Person()] }
        if runs == 2 { (person, order.people) = (order.people[0], []) }
      }
    }
    #expect(runs == 3 && person == nil)
    effect.invalidate()
  }
}
