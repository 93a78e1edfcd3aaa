import KVOKit
import Testing

private final class Thermometer: KeyValueObservable {
  var reading: Int = 0
  var offset: Int = 0
  @Observed var calibration: Int = 0
  @Observed var inner: Thermometer?

  var celsius: Int {
    accessValue(for: \.celsius)
    return reading
  }
  var doubled: Int { celsius * 2 }
  var adjusted: Int { calibration + offset }
}

struct AnnouncingTests {
  @Test func aManualPropertyNotifiesOnlyWhenAnnounced() {
    let account = Account()
    let transcript = Transcript(account, \.progress, [.prior, .old, .new])
    account.progress = 1
    account.progress += 1
    #expect(transcript.take() == [])
    account.willChangeValue(for: \.progress)
    account.progress = 3
    account.didChangeValue(for: \.progress)
    #expect(transcript.take() == ["prior 2→_", "2→3"])
  }

  @Test func nestedBracketsAndTheWritesInThemMakeOneNotification() {
    let account = Account()
    let transcripts = [\Account.balance, \.total].map { Transcript(account, $0, [.prior, .old, .new]) }
    account.withChange(of: \.balance) {
      account.balance = 1
      account.withChange(of: \.balance) { account.balance += 1 }
    }
    #expect(transcripts.map { $0.take() } == [["prior 0→_", "0→2"], ["prior 0→_", "0→2"]])
  }

  @Test func bracketsOfDifferentPropertiesMayCross() {
    let account = Account()
    let (balance, bonus, total) = (
      Transcript(account, \.balance), Transcript(account, \.bonus), Transcript(account, \.total)
    )
    account.willChangeValue(for: \.balance)
    account.willChangeValue(for: \.bonus)
    account.balance = 1
    account.didChangeValue(for: \.balance)
    #expect(balance.take() + total.take() == ["0→1"])
    account.bonus = 2
    account.didChangeValue(for: \.bonus)
    #expect(bonus.take() + total.take() == ["0→2", "0→3"])
  }

  @Test func withChangeIsBalancedWhenItThrows() {
    let account = Account()
    let transcript = Transcript(account, \.progress)
    #expect(throws: Failure.self) {
      try account.withChange(of: \.progress) {
        account.progress = 1
        throw Failure()
      }
    }
    #expect(transcript.take() == ["0→1"])
  }

  @Test func aDidWithoutAWillIsReported() {
    let account = Account()
    let transcript = Transcript(account, \.balance)
    let line: Int = #line + 1
    let diagnostics: [Diagnostic] = Diagnostics.capture { account.didChangeValue(for: \.balance) }
    #expect(diagnostics.map(\.kind) == [.unbalancedChange])
    #expect(diagnostics.map(\.line) == [line])
    #expect(diagnostics.first?.message.contains("withChange(of:)") == true)
    #expect(transcript.take() == [])
  }

  @Test func aWillWithoutADidHoldsNotificationsBackAndShowsWhereItWasOpened() {
    let account = Account()
    let transcript = Transcript(account, \.balance)
    account.willChangeValue(for: \.balance, fileID: "App/Sync.swift", line: 12)
    account.balance = 1
    #expect(transcript.take() == [])
    #expect(account.observationInfo.description.contains("change left open at App/Sync.swift:12"))
  }

  @Test(arguments: [false, true])
  func aBracketLeftOpenHoldsBackNoPathThatHasMovedOn(formerDies: Bool) {
    let account = Account()
    var former: Person? = Person("Ada")
    account.owner = former
    let transcript = Transcript(account, \.owner?.name)
    former?.willChangeValue(for: \.name)
    if formerDies { former = nil }
    account.owner = Person("Bob")
    account.owner?.name = "Cy"
    #expect(transcript.take() == ["Ada→Bob", "Bob→Cy"])
    extendLifetime(former)
  }

  @Test func aManualPropertyCanBeSwappedWithAnObservedOne() {
    let account = Account()
    (account.progress, account.balance) = (1, 2)
    var heard: [[Int]] = []
    let observation = trackChanges(of: { account.progress * 10 + account.balance }, { heard.append([$0, $1]) })
    swap(&account.progress, &account.balance)
    account.progress += 1
    account.balance = 0
    #expect(heard == [[12, 21], [31, 30]])
    observation.invalidate()
  }

  @Test func bracketsBalanceWhileNobodyObserves() {
    let (account, thermometer) = (Account(), Thermometer())
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      account.willChangeValue(for: \.balance)
      thermometer.willChangeValue(for: \.celsius)
      account.balance = 1
      thermometer.didChangeValue(for: \.celsius)
      account.didChangeValue(for: \.balance)
    }
    #expect(diagnostics == [])
  }

  @Test func anObserverThatAttachesInsideABracketHearsTheLaterStore() {
    let account = Account()
    let transcript: Transcript = account.withChange(of: \.progress) {
      let transcript = Transcript(account, \.progress)
      account.progress = 1
      return transcript
    }
    #expect(transcript.take() == ["0→1"])
  }

  @Test func stateKeptElsewhereIsObservableThroughAccessValue() {
    let (outer, thermometer) = (Thermometer(), Thermometer())
    outer.inner = thermometer
    let transcripts = [
      Transcript(thermometer, \.celsius), Transcript(thermometer, \.doubled), Transcript(outer, \.inner?.celsius),
    ]
    #expect(thermometer.observationInfo.observerCount == 3)
    thermometer.withChange(of: \.celsius) { thermometer.reading = 20 }
    #expect(transcripts.map { $0.take() } == [["0→20"], ["0→40"], ["0→20"]])
  }

  @Test func announcingAComputedPropertyReachesItsReadersButNotItsInputs() {
    let (outer, thermometer) = (Thermometer(), Thermometer())
    outer.inner = thermometer
    let transcripts = [
      Transcript(thermometer, \.adjusted), Transcript(outer, \.inner?.adjusted), Transcript(thermometer, \.calibration),
    ]
    for offset in 1...2 {
      thermometer.willChangeValue(for: \.adjusted)
      thermometer.offset = offset
      thermometer.didChangeValue(for: \.adjusted)
    }
    #expect(transcripts.map { $0.take() } == [["0→1", "1→2"], ["0→1", "1→2"], bystander("0→0", "0→0")])
  }

  @Test func aSetterThatAnnouncesItselfGivesTheOldValueFromBeforeAllItsWrites() {
    let thermometer = Thermometer()
    let adjusted = Transcript(thermometer, \.adjusted)
    thermometer.withChange(of: \.adjusted) { (thermometer.offset, thermometer.calibration) = (10, 1) }
    #expect(adjusted.take() == ["0→11"])
  }

  @Test func aPathThatTouchesNothingObservableIsReportedWithTheRemedy() {
    let account = Account()
    let line: Int = #line + 2
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      _ = account.observe(\.plain) { _, _ in }
      account.withChange(of: \.plain) { account.plain = 1 }
      _ = trackChanges(of: { account.plain }, { _, _ in })
    }
    #expect(diagnostics.map(\.kind) == [.notObservable, .notObservable, .notObservable])
    #expect(diagnostics.map(\.line) == [line, line + 1, line + 2])
    #expect(diagnostics.allSatisfy { $0.fileID == #fileID && $0.message.contains("@Observed") })
  }

  @Test func theHandlerGetsWhatIsNotCapturedAndTheDefaultWritesToStandardError() async {
    let result = await #expect(processExitsWith: .success, observing: [\.standardErrorContent]) {
      Account().didChangeValue(for: \.balance, fileID: "App/A.swift", line: 1)
      let log: Log<Int> = Log()
      Diagnostics.handler = { log.add($0.line) }
      Account().didChangeValue(for: \.balance, fileID: "App/A.swift", line: 2)
      #expect(log.entries == [2])
    }
    let output: String = standardError(of: result)
    #expect(output.contains("App/A.swift:1: KVOKit unbalancedChange: "))
    #expect(!output.contains("App/A.swift:2"))
  }

  @Test func whatStartsInsideTheBracketOfAComputedPropertyHearsTheRestOfIt() {
    let thermometer = Thermometer()
    var shown: [Int] = []
    thermometer.willChangeValue(for: \.celsius)
    thermometer.reading = 1
    let (transcript, effect) = (Transcript(thermometer, \.celsius), trackEffect { shown.append(thermometer.celsius) })
    thermometer.reading = 2
    thermometer.didChangeValue(for: \.celsius)
    thermometer.withChange(of: \.celsius) { thermometer.reading = 3 }
    #expect(transcript.take() == ["1→2", "2→3"] && shown == [1, 2, 3])
    effect.invalidate()
  }
}
