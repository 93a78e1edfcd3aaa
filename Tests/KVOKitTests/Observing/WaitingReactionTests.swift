import KVOKit
import Testing

/// A write finds all the observers of paths before it calls the first, so much can happen to one that waits its turn.
struct WaitingReactionTests {
  @Test(arguments: [false, true])
  func oneThatAnEarlierHandlerEndsIsReleasedAtOnceAndNeverCalled(isBatched: Bool) {
    let (account, census) = (Account(), Census())
    var (heard, later): ([String], KeyValueObservation?) = ([], nil)
    let first = account.onChange(of: \.total) { _, _ in
      later = nil
      heard.append("first, with \(census.living) alive")
    }
    later = account.onChange(of: \.total) { [member = census.member()] _, _ in
      member.keep()
      heard.append("second")
    }
    let last = account.onChange(of: \.total) { _, _ in heard.append("last") }
    if isBatched { withBatchedChanges { account.balance = 1 } } else { account.balance = 1 }
    #expect(heard == ["first, with 0 alive", "last"] && later == nil)
    extendLifetime((first, last))
  }

  @Test func oneWhoseObjectAnEarlierHandlerReleasesIsNeverCalled() {
    let (person, census) = (Person("Ann"), Census())
    var (heard, account): ([String], Account?) = ([], Account())
    account?.owner = person
    let first = person.onChange(of: \.name) { _, _ in account = nil }
    let second = account?.onChange(of: \.owner?.name) { [member = census.member()] _, _ in
      member.keep()
      heard.append("second")
    }
    let last = person.onChange(of: \.name.first) { _, _ in heard.append("last") }
    person.name = "Bea"
    #expect(heard == ["last"] && census.living == 0)
    extendLifetime((first, second, last))
  }

  @Test func oneWhosePathAnEarlierHandlerMovesHearsOneChange() {
    let (account, ann) = (Account(), Person("Ann"))
    account.owner = ann
    let first = ann.onChange(of: \.name.first) { _, _ in account.owner = Person("Cy") }
    let second = Transcript(account, \.owner?.name)
    ann.name = "Bea"
    account.owner?.name = "Di"
    #expect(second.take() == ["Ann→Cy", "Cy→Di"])
    extendLifetime(first)
  }

  @Test func oneThatEndsWhileTheWriteIsPostponedIsNeverCalled() {
    let (account, census) = (Account(), Census())
    var (heard, doomed): ([Int], KeyValueObservation?) = ([], nil)
    let first = account.onChange(of: \.balance) { [unowned account] _, new in
      guard new == 1 else { return }
      account.balance = 2
      doomed = nil
    }
    doomed = account.onChange(of: \.total) { [member = census.member()] _, new in
      member.keep()
      heard.append(-new)
    }
    let last = account.onChange(of: \.total) { _, new in heard.append(new) }
    account.balance = 1
    #expect(heard == [2] && census.living == 0 && doomed == nil)
    extendLifetime((first, last))
  }

  @Test func anotherThreadMayEndThemAtAnyMoment() {
    let census = Census()
    for _ in 1...40 {
      let source = FormulaCell()
      let cells = (0..<20).map { offset in FormulaCell { source.stored + offset } }
      let observations = cells.map { cell in
        cell.onChange(of: \.value) { [member = census.member()] old, new in
          member.keep()
          #expect(new == old + 1)
        }
      }
      runTogether(threads: 2) { [shared = Smuggled(value: (source, observations))] thread in
        let (source, observations) = shared.value
        if thread == 0 {
          for value in 1...20 { source.stored = value }
        } else {
          for observation in observations.reversed() { observation.invalidate() }
        }
      }
      #expect(census.living == 0 && cells.map(\.value) == Array(20..<40))
    }
  }

  /// Its feed of edits is ended by the write and by the object's death at once. Only an optimised build could lose it.
  @Test func aLiveCollectionMayDieWhileAnotherThreadAssignsItsSource() {
    final class Total: SharedObservable, @unchecked Sendable {
      let counter: Counter
      @Aggregated(\Total.counter.items, sumOf: \.self) var sum: Int

      init(of counter: Counter) {
        self.counter = counter
      }
    }
    let (counter, finished) = (Counter(), Log<Void>())
    counter.items = [1, 2]
    runTogether(threads: 4) { thread in
      guard thread > 0 else {
        while finished.count < 3 { counter.items = [1, 2] }
        return
      }
      let rounds = _isDebugAssertConfiguration() ? 200 : 20_000
      #expect((0..<rounds).allSatisfy { _ in Total(of: counter).sum == 3 })
      finished.add(())
    }
    #expect(counter.observationInfo.observerCount == 0)
  }

  @Test func severalWritersNeverRunOneOfThemTwiceAtOnceNorLoseItsLastChange() {
    let counter = Counter()
    let logs = (0..<4).map { _ in Log<KeyValueChange<Int>>() }
    let observations = logs.map { log in counter.observe(\.sum, options: [.old, .new]) { log.add($1) } }
    runTogether(threads: 4) { thread in
      for _ in 1...300 { counter.withLock(thread.isMultiple(of: 2) ? \.$count : \.$other) { $0 += 1 } }
    }
    for changes in logs.map(\.entries) {
      #expect(changes.map(\.oldValue) == [0] + changes.dropLast().map(\.newValue) && changes.last?.newValue == 1_200)
    }
    extendLifetime(observations)
  }
}
