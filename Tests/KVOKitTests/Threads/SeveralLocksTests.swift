import Foundation
import KVOKit
import Testing

@Suite(.serialized)
struct SeveralLocksTests {
  @Test func eachPropertyNotifiesOnceAfterAllAreStoredEvenIfTheBodyThrows() {
    let (one, two) = (Counter(), Counter())
    let heard: Log<String> = Log()
    let observations = [
      one.observe(\.count, options: [.old, .new]) { heard.add("count \($1.text) \(two.items)") },
      two.observe(\.items, options: [.old, .new]) { heard.add("items \($1.text)") },
    ]
    let sum = Transcript(one, \.sum)
    let result = withLocks(one, \.$count, two, \.$items, one, \.$other) { count, items, other in
      (count, items, other) = (1, [2], 3)
      return "done"
    }
    #expect(result == "done" && heard.take() == ["count 0→1 [2]", "items []→[2]"] && sum.take() == ["0→4"])
    #expect(throws: Failure.self) {
      try withLocks(two, \.$items, one, \.$count) { _, count in
        count = 5
        throw Failure()
      }
    }
    #expect(heard.take() == ["items [2]→[2]", "count 1→5 [2]"])
    extendLifetime(observations)
  }

  @Test func theStoresMakeOneChangeSet() {
    let (counter, sets) = (Counter(), Log<[String]>())
    let observation = counter.observeProperties { sets.add($0.map { "\($0.key) \($0.change.text)" }) }
    withLocks(counter, \.$count, counter, \.$other) { ($0, $1) = (1, 2) }
    #expect(sets.entries == [["count 0→1", "other 0→2"]])
    observation.invalidate()
  }

  @Test func theReplacedValuesAreReleasedOutsideTheLocks() {
    final class Holder: SharedObservable, @unchecked Sendable {
      @ObservedAtomic var content: OnDeinit?
      @ObservedAtomic var count: Int = 0
    }
    let (holder, seen) = (Holder(), Log<Int>())
    let observation = holder.observe(\.content, options: .old) { _, _ in }
    holder.content = OnDeinit { seen.add(holder.count) }
    withLocks(holder, \.$content, holder, \.$count) { ($0, $1) = (nil, 1) }
    #expect(seen.entries == [1])
    observation.invalidate()
  }

  @Test func namingOnePropertyTwiceStopsTheProgram() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let counter = Counter()
      withLocks(counter, \.$count, counter, \.$other, counter, \.$count) { _, _, _ in }
    }
    #expect(standardError(of: result).contains("withLocks was given Counter.count of one object twice"))
  }

  @Test func aDeadlockOfNestedLocksStopsTheProgram() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let (counter, locked) = (Counter(), [DispatchSemaphore(value: 0), DispatchSemaphore(value: 0)])
      runTogether(threads: 2) { side in
        counter.withLock(side == 0 ? \.$count : \.$other) { value in
          locked[side].signal()
          locked[1 - side].wait()
          value = side == 0 ? counter.withLock(\.$other) { $0 } : counter.count
        }
      }
    }
    let message = standardError(of: result)
    #expect(["Deadlock", "Counter.count", "Counter.other", "withLocks"].allSatisfy(message.contains))
  }

  @Test func nestedLocksInOneOrderAreNoDeadlock() {
    let counter = Counter()
    runTogether(threads: 4) { _ in
      for _ in 0..<1_000 {
        counter.withLock(\.$count) { count in counter.withLock(\.$other) { ($0, count) = ($0 + 1, count + 1) } }
        counter.other += 1
      }
    }
    #expect(counter.count == 4_000 && counter.other == 8_000)
  }

  /// Has another thread make a transfer between the two reads of a sum, once `interruptions` is set.
  private final class Accounts: SharedObservable, @unchecked Sendable {
    @ObservedAtomic var left: Int = 0
    @ObservedAtomic var right: Int = 0
    @Computed({ (accounts: Accounts) in accounts.total }) var cachedTotal: Int
    let interruptions: Log<Bool> = Log()

    var total: Int {
      let first = left
      let script = interruptions.take()
      script.dropFirst().forEach(interruptions.add)
      if script.first == true {
        runTogether(threads: 1) { _ in withLocks(self, \.$left, self, \.$right) { ($0, $1) = ($0 - 1, $1 + 1) } }
      }
      return first + right
    }
  }

  @Test(arguments: 0..<2)
  func aBindingNeverCopiesHalfATransfer(readsBefore: Int) {
    let (accounts, target, copies) = (Accounts(), Counter(), Log<Int?>())
    let observations = [
      accounts.bind(\.total, to: target, \.count), target.observe(\.count, options: .new) { copies.add($1.newValue) },
    ]
    (Array(repeating: false, count: readsBefore) + [true]).forEach(accounts.interruptions.add)
    accounts.left = 5
    #expect(accounts.right == 1 && Set(copies.entries) == [5])
    extendLifetime(observations)
  }

  @Test func aCachedValueNeverGivesHalfATransfer() {
    let accounts = Accounts()
    accounts.interruptions.add(true)
    #expect(accounts.cachedTotal == 0 && accounts.right == 1)
  }

  /// Every kind of write keeps the total of the balances, or adds to a tally that its thread also counts.
  @Test(arguments: seeds(40))
  func randomTransfersAndMutationsLoseNothingAndNeverShowHalfDone(seed: UInt64) {
    struct Holding: Equatable {
      var balance = 100
      var tally = 0
    }
    final class Vault: SharedObservable, @unchecked Sendable {
      @ObservedAtomic var holding = Holding()
      @ObservedAtomic var log: [Int] = []
    }
    final class Bank: SharedObservable, @unchecked Sendable {
      let vaults = [Vault(), Vault(), Vault()]
      @Computed({ (bank: Bank) in bank.total }) var cachedTotal: Int
      var total: Int { vaults.reduce(0) { $0 + $1.holding.balance } }
    }
    let (bank, totals, added) = (Bank(), Log<Int?>(), Log<(tallies: Int, entries: Int)>())
    let chain = Chain(from: 0)
    let observations = [
      bank.observe(\.total) { totals.add($1.newValue) }, bank.observe(\.cachedTotal) { totals.add($1.newValue) },
      bank.vaults[0].observe(\.holding.tally, options: [.old, .new]) { chain.hear($1) },
    ]
    runTogether(threads: 4) { thread in
      var (random, tallies, entries) = (SeededGenerator(state: seed * 4 + UInt64(thread)), 0, 0)
      let diagnostics = Diagnostics.capture {
        for _ in 0..<300 {
          let (vaults, amount) = (bank.vaults.shuffled(using: &random), random.below(10))
          switch random.below(8) {
          case 0, 1:
            withLocks(vaults[0], \.$holding, vaults[1], \.$holding) {
              ($0.balance, $1.balance) = ($0.balance - amount, $1.balance + amount)
            }
          case 2:
            withLocks(vaults[0], \.$holding, vaults[1], \.$holding, vaults[2], \.$holding) {
              totals.add($0.balance + $1.balance + $2.balance)
              ($0.balance, $1.balance, $2.balance) = ($1.balance, $2.balance, $0.balance)
            }
          case 3:
            vaults[0].holding.tally += amount
            tallies += amount
          case 4:
            withBatchedChanges { vaults[0].withLock(\.$holding) { $0.tally += amount } }
            tallies += amount
          case 5:
            vaults[0].log.append(amount)
            entries += 1
          case 6:
            vaults[0].mutableArrayValue(for: \.log).append(amount)
            entries += 1
          default:
            withLocks(vaults[0], \.$log, vaults[1], \.$log) { swap(&$0, &$1) }
          }
        }
      }
      #expect(diagnostics == [])
      added.add((tallies, entries))
    }
    #expect(Set(totals.entries) == [300] && bank.total == 300 && bank.cachedTotal == 300)
    #expect(bank.vaults.reduce(0) { $0 + $1.holding.tally } == added.entries.reduce(0) { $0 + $1.tallies })
    #expect(bank.vaults.reduce(0) { $0 + $1.log.count } == added.entries.reduce(0) { $0 + $1.entries })
    #expect(chain.gaps == 0 && chain.last == bank.vaults[0].holding.tally)
    extendLifetime(observations)
  }
}
