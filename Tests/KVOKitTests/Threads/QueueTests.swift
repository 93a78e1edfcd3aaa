import Dispatch
import KVOKit
import Testing

struct QueueTests {
  private let queue: ManualQueue = ManualQueue()
  private let heard: Log<String> = Log()

  @Test func aConcurrentQueueKeepsTheOrder() async {
    let (counter, chain, done) = (Counter(), Chain(from: 0), Signal())
    let observation = counter.observe(\.count, options: [.old, .new], on: DispatchQueue.global()) { change in
      chain.hear(change)
      if chain.heard == 8_000 { done.fire() }
    }
    await onThread { runTogether(threads: 4) { _ in for _ in 0..<2_000 { counter.increment() } } }
    await done.wait()
    #expect([chain.last, chain.gaps] == [8_000, 0])
    observation.invalidate()
  }

  @Test func aQueueThatNeverRunsDoesNotBlockTheWriter() {
    let counter = Counter()
    let observation = counter.observe(\.count, on: queue) { heard.add($0.text) }
    for _ in 0..<2_000 { counter.increment() }
    #expect(heard.count == 0)
    queue.runAll()
    #expect(heard.entries == (1...2_000).map { "_→\($0)" })
    observation.invalidate()
  }

  @Test func coalescingMergesWaitingChangesButNotTheInitialValue() {
    let order = Order([1])
    let observation = order.observe(\.items, options: [.initial, .prior, .old, .new], on: queue, coalescing: true) {
      heard.add($0.text)
    }
    order.items.append(2)
    order.mutableArrayValue(for: \.items).append(3)
    queue.runAll()
    #expect(heard.entries == ["initial _→[1]", "prior [1]→_", "[1]→[1, 2, 3]"])
    observation.invalidate()
  }

  @Test func onChangeIgnoresMergedChangesThatCancelOut() {
    let account = Account()
    let observation = account.onChange(of: \.balance, on: queue, coalescing: true) { heard.add("\($0)→\($1)") }
    for balance in [1, 0] { account.balance = balance }
    queue.runAll()
    for balance in [1, 2] { account.balance = balance }
    queue.runAll()
    #expect(heard.entries == ["0→2"])
    observation.invalidate()
  }

  @Test func invalidatingDropsWhatIsWaitingAndReleasesTheHandler() {
    let (account, census) = (Account(), Census())
    let observation = account.observe(\.balance, on: queue) { [member = census.member()] in
      member.keep()
      heard.add($0.text)
    }
    account.balance = 1
    observation.invalidate()
    #expect(census.living == 0)
    queue.runAll()
    #expect(heard.entries == [])
  }

  @Test func changesAlreadyOnTheirWayOutliveTheObject() {
    let census = Census()
    var account: Account? = Account()
    let observation: KeyValueObservation? = account?.observe(\.balance, on: queue) { [member = census.member()] in
      member.keep()
      heard.add($0.text)
    }
    account?.balance = 1
    account = nil
    queue.runAll()
    #expect(heard.entries == ["_→1"])
    #expect(census.living == 0 && observation?.isActive == false)
  }

  @MainActor @Test func theMainActorCanBeReachedThroughAnotherEventLoop() {
    let counter = Counter()
    var values: [Int?] = []
    let observation = counter.observeOnMainActor(\.count, on: queue) { values.append($0.newValue) }
    counter.increment()
    queue.runAll()
    #expect(values == [1])
    observation.invalidate()
  }

  @MainActor @Test func theMainActorHearsBackgroundWritesInOrder() async {
    let (counter, done) = (Counter(), Signal())
    var values: [Int?] = []
    let observation = counter.observeOnMainActor(\.count) { change in
      MainActor.assertIsolated()
      values.append(change.newValue)
      if values.count == 500 { done.fire() }
    }
    await onThread { for _ in 0..<500 { counter.increment() } }
    await done.wait()
    #expect(values == Array(1...500))
    observation.invalidate()
  }
}
