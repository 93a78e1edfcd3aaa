import Foundation
import KVOKit
import Synchronization
import Testing

/// One at a time, since each test keeps every core busy.
@Suite(.serialized)
struct ContentionTests {
  @Test func eightWritersAreHeardOnceEachInAnUnbrokenChain() {
    let counter = Counter()
    let chain = Chain(from: 0)
    let observation = counter.observe(\.count, options: [.old, .new]) { chain.hear($1) }
    runTogether(threads: 8) { _ in
      for _ in 0..<25_000 { counter.increment() }
    }
    #expect([chain.heard, chain.last, chain.gaps] == [200_000, 200_000, 0])
    observation.invalidate()
  }

  @Test(arguments: [false, true])
  func anInitialValueJoinsTheChainWhileOthersWrite(isDerived: Bool) {
    let counter = Counter()
    let joined: Log<(Chain, KeyValueObservation)> = Log()
    runTogether(threads: 4) { thread in
      for round in 0..<1_000 {
        counter.increment()
        guard thread < 2, round.isMultiple(of: 100) else { continue }
        let (chain, initials): (Chain, Log<Bool>) = (Chain(), Log())
        let observation = counter.observe(isDerived ? \.sum : \.count, options: [.initial, .old, .new]) {
          if $1.isInitial { initials.add(true) }
          chain.hear($1)
        }
        #expect(initials.count == 1)
        joined.add((chain, observation))
      }
    }
    #expect(joined.entries.map { [$0.0.last, $0.0.gaps] } == Array(repeating: [4_000, 0], count: 20))
  }

  @Test func observersAndObjectsComeAndGoWhileOthersWrite() {
    let (root, census) = (Counter(), Census())
    runTogether(threads: 4) { thread in
      for _ in 0..<1_500 {
        switch thread {
        case 0: root.next = Counter()
        case 1: root.next?.increment()
        default:
          let member: Census.Member = census.member()
          let observations: [KeyValueObservation?] = [
            root.observe(\.next?.sum, options: [.initial, .old]) { _, _ in member.keep() },
            root.next?.observe(\.count) { _, _ in member.keep() },
          ]
          root.next?.increment()
          extendLifetime(observations)
        }
      }
    }
    #expect(census.living == 0)
    #expect(root.observationInfo.observerCount == 0)
  }

  /// In a debug build, the marking thread could be left with the last reference to one, and release it under the lock.
  @Test func cachedValuesDieWhileAnotherThreadMarksThem() {
    let (counter, finished) = (Counter(), Log<Void>())
    runTogether(threads: 2) { thread in
      guard thread == 0 else {
        while finished.count == 0 { counter.increment() }
        return
      }
      for _ in 0..<100 {
        let (least, cells) = (counter.count, (0..<50).map { _ in FormulaCell { counter.count } })
        #expect(cells.allSatisfy { $0.value >= least })
      }
      finished.add(())
    }
    #expect(counter.observationInfo.observerCount == 0)
  }

  @Test func aPathOverSeveralAtomicPropertiesEndsOnTheFinalValue() {
    let counter = Counter()
    let chain = Chain(from: 0)
    let observation = counter.observe(\.sum, options: [.old, .new]) { chain.hear($1) }
    runTogether(threads: 4) { thread in
      for _ in 0..<5_000 { counter.withLock(thread < 2 ? \.$count : \.$other) { $0 += 1 } }
    }
    #expect([chain.last, chain.gaps] == [20_000, 0])
    observation.invalidate()
  }

  @Test func aPathEndsOnTheFinalValueWhenItsLinkIsReplacedDuringWrites() {
    for _ in 0..<200 {
      let (root, replacement) = (Counter(), Counter())
      let seen: Log<Int?> = Log()
      let observation = root.observe(\.next?.count) { seen.add($1.newValue ?? nil) }
      runTogether(threads: 2) { thread in
        if thread == 0 { root.next = replacement } else { replacement.count = 1 }
      }
      #expect(seen.entries.last == 1)
      observation.invalidate()
    }
  }

  @Test func severalThreadsMayAttachToAPlainPropertyAndReadItAtOnce() {
    for _ in 0..<100 {
      let account = Smuggled(value: Account())
      let (observations, calls): (Log<KeyValueObservation>, Log<Int>) = (Log(), Log())
      runTogether(threads: 4) { thread in
        guard thread < 3 else { return #expect(account.value.total == 0) }
        observations.add(
          account.value.observe(thread == 0 ? \.total : \.balance, options: [.initial]) { _, _ in calls.add(thread) })
      }
      account.value.balance = 1
      #expect(calls.entries.sorted() == [0, 0, 1, 1, 2, 2])
      extendLifetime(observations)
    }
  }

  @Test func aPlainPropertyMayBeWrittenWhileAnotherThreadCancels() {
    let (account, census) = (Smuggled(value: Account()), Census())
    let observations: [KeyValueObservation] = (0..<200).map { index in
      account.value.observe(index.isMultiple(of: 2) ? \.balance : \.total) { [member = census.member()] _, _ in
        member.keep()
      }
    }
    runTogether(threads: 2) { thread in
      for observation in observations {
        if thread == 0 { account.value.balance += 1 } else { observation.invalidate() }
      }
    }
    #expect(census.living == 0)
  }

  @Test func handlersMayWriteEachOthersPropertiesFromTwoThreads() {
    let (first, second) = (Counter(), Counter())
    let heard: Log<Int> = Log()
    let observations: [KeyValueObservation] = [(first, second), (second, first)].map { own, other in
      own.observe(\.count) { [weak other] _, change in
        heard.add(0)
        if let value: Int = change.newValue, value > 0 { other?.count = -value }
      }
    }
    runTogether(threads: 2) { thread in
      for value in 1...5_000 { (thread == 0 ? first : second).count = value }
    }
    #expect(heard.count == 20_000)
    extendLifetime(observations)
  }

  @Test func aHandlerMayWaitOnALockThatAWriterHolds() {
    let (counter, lock, chain) = (Counter(), NSLock(), Chain(from: 0))
    let (isHeld, isInHandler) = (DispatchSemaphore(value: 0), DispatchSemaphore(value: 0))
    let observation = counter.observe(\.count, options: [.old, .new]) { _, change in
      if change.newValue == 1 { isInHandler.signal() }
      lock.withLock { chain.hear(change) }
    }
    runTogether(threads: 2) { thread in
      guard thread == 1 else {
        isHeld.wait()
        return counter.increment()
      }
      lock.withLock {
        isHeld.signal()
        isInHandler.wait()
        for _ in 0..<1_000 { counter.increment() }
      }
    }
    #expect(chain.heard == 1_001 && chain.gaps == 0)
    observation.invalidate()
  }

  @Test func aHandlerMayWaitOnTheMainQueueWhileThatWrites() async {
    let (counter, chain) = (Counter(), Chain(from: 0))
    let observation = counter.observe(\.count, options: [.old, .new]) { counter, change in
      chain.hear(change)
      guard change.newValue == 1 else { return }
      DispatchQueue.main.sync { for _ in 0..<1_000 { counter.increment() } }
    }
    await onThread { counter.increment() }
    #expect(chain.heard == 1_001 && chain.gaps == 0)
    observation.invalidate()
  }

  @Test func writersAreSlowedToThePaceOfTheHandler() {
    let counter = Counter()
    let lags: Log<Int> = Log()
    let observation = counter.observe(\.count) { counter, change in
      sched_yield()
      lags.add(counter.count - (change.newValue ?? 0))
    }
    runTogether(threads: 3) { _ in
      for _ in 0..<10_000 { counter.increment() }
    }
    #expect(lags.count == 30_000)
    // The quota is 256. This leaves room for it to be raised once, as it is if the machine stalls the handler.
    #expect(lags.entries.allSatisfy { $0 < 2_200 })
    observation.invalidate()
  }

  @Test func invalidatingDoesNotWaitForARunningHandler() {
    let (counter, census) = (Counter(), Census())
    let (isInHandler, isInvalidated) = (DispatchSemaphore(value: 0), DispatchSemaphore(value: 0))
    let running = counter.observe(\.count) { [member = census.member()] _, _ in
      isInHandler.signal()
      isInvalidated.wait()
      member.keep()
    }
    let waiting = counter.observe(\.count) { [member = census.member()] _, _ in
      member.keep()
      Issue.record("called after it was invalidated")
    }
    runTogether(threads: 2) { thread in
      guard thread == 1 else { return counter.increment() }
      isInHandler.wait()
      running.invalidate()
      waiting.invalidate()
      #expect(!running.isActive && !waiting.isActive)
      isInvalidated.signal()
    }
    #expect(census.living == 0)
  }

  @Test func concurrentEditsOfAnAtomicArrayReplay() {
    let (root, counter) = (Counter(), Counter())
    root.next = counter
    let (direct, nested): (Log<KeyValueChange<[Int]>>, Log<KeyValueChange<[Int]>>) = (Log(), Log())
    let observations: [KeyValueObservation] = [
      counter.observe(\.items, options: [.old, .new]) { direct.add($1) },
      root.observe(\.next!.items, options: [.old, .new]) { nested.add($1) },
    ]
    runTogether(threads: 4) { thread in
      let items = counter.mutableArrayValue(for: \.items)
      for round in 0..<300 {
        items.insert(thread * 1_000 + round, at: 0)
        if round.isMultiple(of: 2) { items.removeLast() }
      }
    }
    #expect(counter.items.count == 600)
    #expect([].replaying(direct.entries) == counter.items)
    #expect([].replaying(nested.entries) == counter.items)
    extendLifetime(observations)
  }

  @Test func controllersSubjectsAndHubsAreSafeOnAnyThread() {
    struct Ping: HubMessage {}
    final class Listener: SubjectObserver, Sendable {
      func update(_ subject: ObservableSubject<Int>, message: Int?) {}
    }
    let (owner, counter, hub) = (Listener(), Counter(), NotificationHub())
    let (controller, subject) = (KVOController(observer: owner), Smuggled(value: ObservableSubject<Int>()))
    let accepted: Log<Bool> = Log()
    runTogether(threads: 4) { _ in
      accepted.add(controller.observe(counter, keyPath: \.other) { _, _, _ in })
      for round in 0..<300 {
        let listener = Listener()
        controller.observe(counter, keyPath: \.count, options: [.initial]) { _, _, _ in }
        hub.addObserver(listener, for: Ping.self, from: counter) { _, _ in }
        subject.value.addObserver(listener, retaining: round.isMultiple(of: 2))
        counter.increment()
        hub.post(Ping(), from: counter)
        subject.value.setChanged()
        subject.value.notifyObservers(round)
        subject.value.removeObserver(listener)
        controller.unobserve(counter, keyPath: \.count)
      }
    }
    #expect(accepted.entries.count { $0 } == 1)
    #expect(counter.observationInfo.observerCount == 1)
    #expect(subject.value.observerCount == 0)
    extendLifetime(controller)
  }
}
