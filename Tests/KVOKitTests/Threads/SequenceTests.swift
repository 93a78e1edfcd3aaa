import KVOKit
import Testing

struct SequenceTests {
  private func collect<Element>(_ sequence: ObservationSequence<Element>) async -> [Element] {
    await sequence.reduce(into: []) { $0.append($1) }
  }

  @Test func valuesAreTheFirstAndThenTheLatestUntilTheObjectDies() async {
    var counter: Counter? = Counter()
    let values: ObservationSequence<Int> = counter!.values(of: \.count)
    for _ in 0..<5 { counter?.increment() }
    counter = nil
    #expect(await collect(values) == [0, 5])
  }

  @Test func valuesOfACollectionAreWholeEvenAfterAnEdit() async {
    var order: Order? = Order([1])
    let values: ObservationSequence<[Int]> = order!.values(of: \.items)
    order?.mutableArrayValue(for: \.items).append(2)
    order = nil
    #expect(await collect(values) == [[1], [1, 2]])
  }

  @Test(arguments: [
    (BufferingPolicy.unbounded, [0, 1, 2, 3, 4]), (.bufferingOldest(2), [0, 1, 2]), (.bufferingNewest(2), [0, 3, 4]),
    (.bufferingNewest(-1), [0, 4]),
  ])
  func changesAreBufferedByThePolicy(policy: BufferingPolicy, expected: [Int]) async {
    var counter: Counter? = Counter()
    let changes = counter!.changes(of: \.count, options: [.initial, .new], bufferingPolicy: policy)
    for _ in 0..<4 { counter?.increment() }
    counter = nil
    #expect(await collect(changes).map(\.newValue) == expected)
  }

  @Test func eachConsumerOfItsOwnSequenceHearsEveryChange() async {
    let counter = Counter()
    let consumers: [Task<[Int?], Never>] = (0..<3).map { _ in
      let changes = counter.changes(of: \.count)
      return Task { await changes.prefix(2_000).reduce(into: []) { $0.append($1.newValue) } }
    }
    await onThread { runTogether(threads: 2) { _ in for _ in 0..<1_000 { counter.increment() } } }
    for consumer in consumers { #expect(await consumer.value == Array(1...2_000)) }
  }

  @Test func loopsOverOneSequenceShareOutItsElements() async {
    var counter: Counter? = Counter()
    let changes = counter!.changes(of: \.count)
    var (first, second) = (changes.makeAsyncIterator(), changes.makeAsyncIterator())
    for _ in 0..<2 { counter?.increment() }
    counter = nil
    #expect(await [first.next()?.newValue, second.next()?.newValue, first.next()?.newValue] == [1, 2, nil])
  }

  @Test func leavingTheLoopEndsTheSubscriptionThoughTheSequenceIsKept() async {
    let counter = Counter()
    let values: ObservationSequence<Int> = counter.values(of: \.count)
    #expect(counter.observationInfo.observerCount == 1)
    for await _ in values { break }
    #expect(counter.observationInfo.observerCount == 0)
    #expect(await collect(values) == [])
  }

  @Test func cancellingTheTaskEndsTheLoopAndTheSubscription() async {
    let (counter, started) = (Counter(), Signal())
    let values: ObservationSequence<Int> = counter.values(of: \.count)
    let task = Task { for await _ in values { started.fire() } }
    await started.wait()
    task.cancel()
    await task.value
    #expect(counter.observationInfo.observerCount == 0)
  }

  @Test func aWaitingLoopEndsWhenItsObjectDies() async {
    let (root, started) = (Counter(), Signal())
    root.next = Counter()
    let values: ObservationSequence<Int> = root.next!.values(of: \.sum)
    let task = Task { await values.reduce(0) { count, _ in (started.fire(), count + 1).1 } }
    await started.wait()
    root.next = nil
    #expect(await task.value == 1)
  }

  @Test func aPathWithNoPropertyOfItsOwnObjectEndsAtTheNextChange() async {
    final class Front: KeyValueObservable {
      let back: Counter

      init(_ back: Counter) { self.back = back }
    }
    let counter = Counter()
    let values: ObservationSequence<Int> = Front(counter).values(of: \.back.count)
    counter.increment()
    #expect(await collect(values) == [0])
  }

  @Test func aSequenceThatIsDroppedUnusedUnsubscribes() {
    let counter = Counter()
    _ = counter.changes(of: \.count)
    #expect(counter.observationInfo.observerCount == 0)
  }
}
