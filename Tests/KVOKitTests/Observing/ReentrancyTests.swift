import KVOKit
import Testing

struct ReentrancyTests {
  @Test func aWriteToThePropertyBeingDeliveredWaitsItsTurn() {
    let account = Account()
    var events: [String] = []
    let clamp = account.observe(\.balance) { account, change in
      events.append("enter")
      if change.newValue == 15 { account.balance = 10 }
      events.append("leave with \(account.balance)")
    }
    let later = Transcript(account, \.balance)
    account.balance = 15
    #expect(events == ["enter", "leave with 10", "enter", "leave with 10"])
    #expect(later.take() == ["0→15", "15→10"])
    clamp.invalidate()
  }

  @Test(arguments: [false, true])
  func aWriteInTheInitialCallbackWaitsItsTurn(isDerived: Bool) {
    let account = Account()
    var heard: [String] = []
    let observation = account.observe(isDerived ? \.total : \.balance, options: [.initial, .old, .new]) {
      account, change in
      if change.isInitial { account.balance = 1 }
      heard.append(change.text)
    }
    #expect(heard == ["initial _→0", "0→1"])
    observation.invalidate()
  }

  @Test func aHandlerOfSeveralPathsIsNotReenteredThroughAnother() {
    let account = Account()
    var events: [String] = []
    let observation = account.observe(keyPaths: [\.balance, \.bonus]) { account, keyPath, _ in
      events.append("enter")
      if keyPath == \Account.balance { account.bonus = 1 }
      events.append("leave")
    }
    account.balance = 1
    #expect(events == ["enter", "leave", "enter", "leave"])
    observation.invalidate()
  }

  @Test func aWriteToAnotherPropertyIsDeliveredAtOnce() {
    let account = Account()
    let bonus = Transcript(account, \.bonus)
    var heardInside: [String] = []
    let observation = account.observe(\.balance) { account, _ in
      account.bonus = 1
      heardInside = bonus.take()
    }
    account.balance = 1
    #expect(heardInside == ["0→1"])
    observation.invalidate()
  }

  @Test func aVeryLongChainNeedsNoDeepStackAndIsNoLoop() {
    let length: Int = isThorough ? 100_000 : 10_000
    let people: [Person] = (0...length).map { _ in Person() }
    let tally = Account()
    let tallied = Transcript(tally, \.balance, [])
    let observations: [KeyValueObservation] = zip(people, people.dropFirst()).map { person, next in
      person.observe(\.age) { person, _ in
        next.age = person.age + 1
        if person.age.isMultiple(of: 20) { tally.balance += 1 }
      }
    }
    #expect(Diagnostics.capture { people[0].age = 1 } == [])
    #expect(people.last?.age == length + 1)
    #expect(tallied.take().count == length / 20)
    extendLifetime(observations)
  }

  @Test(arguments: [false, true])
  func changesWaitUntilAMutationInPlaceEnds(observesFirst: Bool) {
    let account = Account()
    (account.balance, account.bonus) = (1, 2)
    var seen: [[Int]] = []
    let observation = account.observe(observesFirst ? \.balance : \.bonus) { account, _ in
      seen.append([account.balance, account.bonus])
    }
    swap(&account.balance, &account.bonus)
    #expect(seen == [[2, 1]])
    observation.invalidate()
  }

  @Test func aSwapIsOneChangeOfAPathOverBoth() {
    let account = Account()
    (account.balance, account.bonus) = (1, 2)
    let total = Transcript(account, \.total)
    swap(&account.balance, &account.bonus)
    #expect(total.take() == ["3→3"])
  }

  @Test func writesInTheClosureOfARemovalWaitUntilItEnds() {
    let (order, account) = (Order([1, 2, 3]), Account())
    var seen: [[Int]] = []
    let observation = account.observe(\.balance) { _, _ in seen.append(order.items) }
    order.items.removeAll { item in
      if item == 2 { account.balance += 1 }
      return item == 2
    }
    order.mutableArrayValue(for: \.items).removeAll { item in
      if item == 1 { account.balance += 1 }
      return item == 1
    }
    #expect(seen == [[1, 3], [3]])
    observation.invalidate()
  }

  @Test(arguments: 28...34)
  func aPriorHandlerMayEndItselfAndCauseAnotherWriteAtAnyDepth(depth: Int) {
    let (account, people): (Account, [Person]) = (Account(), (0..<depth).map { _ in Person() })
    var observations: [KeyValueObservation] = people.indices.map { index in
      people[index].observe(\.age) { _, _ in
        if index + 1 < depth { people[index + 1].age = 1 } else { account.balance += 1 }
      }
    }
    observations.append(account.observe(\.bonus) { account, _ in account.balance = 10 })
    observations.append(
      account.observe(\.balance, options: [.prior]) { account, _ in
        observations.removeLast().invalidate()
        account.bonus = 1
      })
    people[0].age = 1
    #expect(account.bonus == 1 && account.balance >= 10)
    observations = []
  }

  @Test func aMutationThatThrowsNotifiesAndHoldsNothingBack() {
    func fail(_ value: inout Int) throws {
      value += 1
      throw Failure()
    }
    let account = Account()
    let transcript = Transcript(account, \.balance)
    try? fail(&account.balance)
    try? fail(&account.bonus)
    try? fail(&account.progress)
    account.balance = 5
    #expect(transcript.take() == ["0→1", "1→5"])
  }

  @Test func aMutationAcrossASuspensionHoldsBackNoOtherTask() async {
    func change(_ value: inout Int) async {
      await Task {
        let account = Account()
        let transcript = Transcript(account, \.balance)
        account.balance = 1
        #expect(transcript.take() == ["0→1"])
      }.value
      value += 1
    }
    let account = Account()
    let (balance, bonus) = (Transcript(account, \.balance), Transcript(account, \.bonus))
    for round in 0..<200 {
      await change(&account.balance)
      account.bonus = round
      #expect(balance.take() == ["\(round)→\(round + 1)"])
      #expect(bonus.take().count == 1)
    }
  }

  enum Overlap: CaseIterable {
    case assignment, mutation, batch, cancellation
  }

  @Test(arguments: Overlap.allCases)
  func anotherTasksWriteDuringASuspendedMutationMergesWithIt(overlap: Overlap) async {
    nonisolated(unsafe) let account = Account()
    nonisolated(unsafe) var heard: [String] = []
    let observation = account.observe(\.balance, options: [.old, .new]) { heard.append($1.text) }
    let interfere: @Sendable () -> Void = {
      switch overlap {
      case .assignment: account.balance = 1
      case .mutation: account.balance += 1
      case .batch: withBatchedChanges { account.balance += 1 }
      case .cancellation:
        observation.invalidate()
        account.balance = 1
      }
    }
    func change(_ value: inout Int) async {
      await Task(operation: interfere).value
      value += 100
    }
    await change(&account.balance)
    #expect(heard == (overlap == .cancellation ? [] : ["0→101"]))

    let total = Transcript(account, \.total)
    account.balance = 7
    #expect(total.take() == ["101→7"])
  }

  // MARK: - Feedback loops

  @Test(arguments: [false, true])
  func aLoopIsStoppedAfterAThousandRoundsAndNamesItsHandler(isDerived: Bool) {
    let account = Account()
    var isLooping: Bool = true
    let line: Int = #line + 1
    let observation = account.observe(isDerived ? \.total : \.balance) { account, _ in
      if isLooping { account.balance += 1 }
    }
    let total = Transcript(account, \.total)
    let diagnostics: [Diagnostic] = Diagnostics.capture { account.balance = 0 }
    #expect(diagnostics.map(\.kind) == [.runawayLoop])
    #expect(diagnostics.map(\.line) == [line])
    #expect(account.balance == 1_001)

    isLooping = false
    _ = total.take()
    #expect(Diagnostics.capture { account.balance = 5 } == [])
    #expect(total.take() == ["1001→5"])
    observation.invalidate()
  }

  @Test func aLoopThatSettlesInAThousandRoundsIsLeftAlone() {
    let account = Account()
    let observation = account.observe(\.balance) { account, _ in
      if account.balance < 1_000 { account.balance += 1 }
    }
    #expect(Diagnostics.capture { account.balance = 0 } == [])
    observation.invalidate()
  }

  @Test func aLoopThatFansOutIsStoppedByTheNumberOfWaitingChanges() {
    let account = Account()
    var calls: Int = 0
    let observation = account.observe(\.balance) { account, _ in
      calls += 1
      for _ in 0..<101 { account.balance &+= 1 }
    }
    #expect(Diagnostics.capture { account.balance = 0 }.map(\.kind) == [.runawayLoop])
    #expect(calls == 1_000)
    observation.invalidate()
  }

  @Test(arguments: [0, 100])
  func aLongRingIsStoppedWhereverItBegins(lead: Int) {
    let people: [Person] = (0..<lead + 50).map { _ in Person() }
    let observations: [KeyValueObservation] = people.indices.map { index in
      people[index].observe(\.age) { _, _ in people[index + 1 < people.count ? index + 1 : lead].age += 1 }
    }
    #expect(Diagnostics.capture { people[0].age = 1 }.map(\.kind) == [.runawayLoop])
    extendLifetime(observations)
  }

  @Test func aLoopThroughSeveralPathsOfOneHandlerIsStopped() {
    let account = Account()
    let observation = account.observe(keyPaths: [\.balance, \.bonus]) { account, _, _ in account.bonus += 1 }
    #expect(Diagnostics.capture { account.balance = 1 }.map(\.kind) == [.runawayLoop])
    observation.invalidate()
  }
}
