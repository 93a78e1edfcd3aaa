import KVOKit
import Testing

struct BatchTests {
  @Test func eachObservationFiresOnceWhenTheOutermostBatchEnds() {
    let account = Account()
    let (balance, total) = (Transcript(account, \.balance), Transcript(account, \.total))
    let result: Int = withBatchedChanges {
      account.balance = 1
      withBatchedChanges { account.balance += 1 }
      account.bonus = 10
      #expect(balance.take() + total.take() == [])
      return account.total
    }
    #expect(result == 12)
    #expect(balance.take() == ["0→2"])
    #expect(total.take() == ["0→12"])
  }

  @Test func aBatchThatThrowsStillNotifies() {
    let account = Account()
    let transcript = Transcript(account, \.balance)
    #expect(throws: Failure.self) {
      try withBatchedChanges {
        account.balance = 1
        throw Failure()
      }
    }
    #expect(transcript.take() == ["0→1"])
  }

  @Test(arguments: [false, true])
  func thePriorNotificationComesOnceBeforeTheFirstStore(isDerived: Bool) {
    let account = Account()
    let transcript = Transcript(account, isDerived ? \.total : \.balance, [.prior, .old, .new])
    withBatchedChanges {
      account.balance = 1
      #expect(transcript.take() == ["prior 0→_"])
      account.balance = 2
      account.bonus = 0
    }
    #expect(transcript.take() == ["0→2"])
  }

  @Test func otherChangesThatWaitSendNoPriorNotification() {
    let account = Account()
    let transcript = Transcript(account, \.balance, [.prior, .old, .new])
    let observation = account.observe(\.balance) { account, _ in
      if account.balance == 1 { account.balance = 2 }
    }
    account.balance = 1
    #expect(transcript.take() == ["prior 0→_", "0→1", "1→2"])
    observation.invalidate()
  }

  @Test func oldValuesAreTakenAfterThePriorHandlers() {
    let account = Account()
    let observation = account.observe(\.balance, options: [.prior]) { account, change in
      if change.isPrior { account.balance = 5 }
    }
    let transcripts = [Transcript(account, \.balance), Transcript(account, \.total)]
    account.balance = 7
    #expect(transcripts.map { $0.take() } == [["0→5", "5→7"], ["0→5", "5→7"]])
    observation.invalidate()
  }

  @Test func anObserverThatJoinsABatchHearsOnlyWhatFollows() {
    let account = Account()
    let early = Transcript(account, \.balance)
    let (middle, late): (Transcript, Transcript) = withBatchedChanges {
      account.balance = 1
      let middle = Transcript(account, \.balance)
      account.balance = 2
      return (middle, Transcript(account, \.balance))
    }
    #expect([early, middle, late].map { $0.take() } == [["0→2"], ["1→2"], []])
  }

  @Test func aWaitingChangeOfADeadObjectIsDropped() {
    var account: Account? = Account()
    let transcript: Transcript? = account.map { Transcript($0, \.balance) }
    withBatchedChanges {
      account?.balance = 1
      account = nil
    }
    #expect(transcript?.take() == [])
  }

  @Test func aWaitingChangeOfADyingObjectIsDropped() {
    final class Farewell: KeyValueObservable {
      @Observed var value: Int = 0
      deinit {
        withBatchedChanges { value = 1 }
      }
    }
    var farewell: Farewell? = Farewell()
    let transcript: Transcript? = farewell.map { Transcript($0, \.value) }
    farewell = nil
    #expect(transcript?.take() == [])
  }
}
