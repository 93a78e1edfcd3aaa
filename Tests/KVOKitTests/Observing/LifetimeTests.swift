import KVOKit
import Testing

struct LifetimeTests {
  @Test func anObservationRetainsNeitherObjectsNorPastValues() {
    var account: Account? = Account()
    account?.owner = Person()
    weak let (weakAccount, firstOwner) = (account, account?.owner)
    let observations: [KeyValueObservation?] = [
      account?.observe(\.owner, options: [.initial, .old, .new]) { _, _ in },
      account?.observe(\.owner?.friend, options: [.initial, .old, .new]) { _, _ in },
      account?.observe(keyPaths: [\.owner, \.total]) { _, _, _ in },
    ]
    account?.owner = Person()
    weak let secondOwner = account?.owner
    #expect(firstOwner == nil)
    #expect(observations.allSatisfy { $0?.isActive == true })
    account = nil
    #expect(weakAccount == nil && secondOwner == nil)
    #expect(observations.allSatisfy { $0?.isActive == false })
  }

  enum Ending: CaseIterable {
    case invalidate, releaseToken, releaseObject
  }

  @Test(arguments: Ending.allCases, 0..<3)
  func endingReleasesTheClosureAtOnce(ending: Ending, form: Int) {
    let census = Census()
    var account: Account? = Account()
    var observation: KeyValueObservation? = account.map { [member = census.member()] account in
      form == 2
        ? account.observe(keyPaths: [\.balance, \.total]) { _, _, _ in member.keep() }
        : account.observe(form == 0 ? \.balance : \.total) { _, _ in member.keep() }
    }
    account?.balance = 1
    #expect(census.living == 1)
    switch ending {
    case .invalidate: observation?.invalidate()
    case .releaseToken: observation = nil
    case .releaseObject: account = nil
    }
    #expect(census.living == 0)
    observation?.invalidate()
  }

  @Test(arguments: [false, true])
  func endingFromItsOwnHandlerReleasesTheClosureWhenTheCallReturns(isDerived: Bool) {
    let (census, account) = (Census(), Account())
    var observation: KeyValueObservation?
    var livingInside: [Int] = []
    observation = account.observe(isDerived ? \.total : \.balance) { [member = census.member()] account, _ in
      observation?.invalidate()
      livingInside.append(census.living + account.observationInfo.observerCount)
      member.keep()
    }
    account.balance = 1
    account.balance = 2
    #expect(livingInside == [1])
    #expect(census.living == 0)
  }

  @Test func aReleasedClosureMayUseTheLibraryFromItsDeinit() {
    let counter = Counter()
    let transcript = Transcript(counter, \.count)
    let observation = counter.observe(\.count) { [farewell = OnDeinit { counter.count = 1 }] _, _ in
      extendLifetime(farewell)
    }
    observation.invalidate()
    #expect(transcript.take() == ["0→1"])
  }

  @Test func aPropertyReturnsToTheUnobservedPathOnTheWriteAfterItsLastObserverLeft() {
    let account = Account()
    func isOnObservedPath(_ name: String) -> Bool {
      account.observationInfo.description.contains("\(name): observed path")
    }
    let observation = account.observe(keyPaths: [\.total, \.progress, \.auditor]) { _, _, _ in }
    let names: [String] = ["balance", "bonus", "progress", "auditor"]
    #expect(names.filter(isOnObservedPath) == names)
    observation.invalidate()
    account.balance = 1
    account.bonus += 1
    account.progress = 1
    account.auditor = nil
    #expect(names.filter(isOnObservedPath) == [])
  }

  @Test func aWeakPropertyTurningNilIsNotAChange() {
    let account = Account()
    var auditor: Person? = Person()
    var calls: Int = 0
    let observation = account.observe(\.auditor) { _, _ in calls += 1 }
    account.auditor = auditor
    auditor = nil
    #expect(account.auditor == nil)
    #expect(calls == 1)
    observation.invalidate()
  }

  @Test func tokensCanBeStoredInASet() {
    let account = Account()
    var observations: Set<KeyValueObservation> = []
    for _ in 0..<3 { account.observe(\.balance) { _, _ in }.store(in: &observations) }
    #expect(account.observationInfo.observerCount == 3)
    observations.removeFirst()
    #expect(account.observationInfo.observerCount == 2)
  }

  @Test func aHandlerThatWritesAndThenStartsAnInitialObserverLeaksNoValue() {
    final class Payload: Sendable {}
    final class Box: KeyValueObservable {
      @ObservedAtomic var payload: Payload?
    }
    weak var payload: Payload?
    do {
      let box = Box()
      let observation = box.observe(\.payload) { box, _ in
        guard box.payload == nil else { return }
        box.payload = Payload()
        box.observe(\.payload, options: [.initial]) { _, _ in }.invalidate()
      }
      box.payload = nil
      payload = box.payload
      #expect(payload != nil)
      observation.invalidate()
    }
    #expect(payload == nil)
  }
}
