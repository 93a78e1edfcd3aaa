import KVOKit
import Testing

struct AtomicTests {
  @Test func thereAreNoPriorNotificationsAndBatchesDoNotMerge() {
    let counter = Counter()
    let transcript = Transcript(counter, \.count, [.prior, .old, .new])
    let sum = Transcript(counter, \.sum, [.prior, .old, .new])
    withBatchedChanges {
      counter.count = 1
      counter.count += 1
    }
    #expect(transcript.take() == ["0→1", "1→2"])
    #expect(sum.take() == ["0→2"])
  }

  @Test func withLockReturnsItsResultAndNotifiesEvenIfItThrows() {
    let counter = Counter()
    let transcript = Transcript(counter, \.count)
    #expect(counter.withLock(\.$count) { exchange(&$0, with: 5) } == 0)
    #expect(throws: Failure.self) {
      try counter.withLock(\.$count) { count in
        count = 6
        throw Failure()
      }
    }
    #expect(transcript.take() == ["0→5", "5→6"])
  }

  @Test func writesMadeUnderTheLockWaitUntilItIsReleased() {
    let counter = Counter()
    let seen: Log<Int> = Log()
    let observation = counter.observe(\.other) { counter, _ in seen.add(counter.count) }
    counter.withLock(\.$count) { count in
      counter.other = 1
      count = 9
    }
    #expect(seen.entries == [9])
    observation.invalidate()
  }

  @Test func handlersAndDeinitsRunOutsideTheLock() {
    final class Holder: SharedObservable, @unchecked Sendable {
      @ObservedAtomic var content: OnDeinit?
      @ObservedAtomic var list: [OnDeinit] = []
    }
    let holder = Holder()
    let seen: Log<Bool> = Log()
    holder.content = OnDeinit { seen.add(holder.content == nil) }
    holder.list = [OnDeinit { seen.add(holder.list.isEmpty) }]
    let observation = holder.observe(\.content) { holder, _ in seen.add(holder.content == nil) }
    holder.content = nil
    holder.mutableArrayValue(for: \.list).removeAll()
    #expect(seen.entries == [true, true, true])
    observation.invalidate()
  }

  @Test func aHandlerMayWriteItsOwnPropertyAndALoopIsStopped() {
    let counter = Counter()
    let chain = Chain(from: 0)
    let observation = counter.observe(\.count, options: [.old, .new]) { counter, change in
      chain.hear(change)
      counter.increment()
    }
    #expect(Diagnostics.capture { counter.increment() }.map(\.kind) == [.runawayLoop])
    #expect(chain.heard == 1_001 && chain.gaps == 0)
    observation.invalidate()
  }

  @Test func aBracketNotifiesOnlyIfNoWriteInsideItDid() {
    let counter = Counter()
    let transcript = Transcript(counter, \.count)
    counter.withChange(of: \.count) { counter.count = 1 }
    counter.withChange(of: \.count) {}
    #expect(transcript.take() == ["0→1", "1→1"])
  }

  @Test func usingAPropertyInsideItsOwnLockSaysSoInsteadOfHanging() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let counter = Counter()
      counter.withLock(\.$count) { $0 = counter.count + 1 }
    }
    #expect(standardError(of: result).contains("Use the closure's argument"))
  }
}
