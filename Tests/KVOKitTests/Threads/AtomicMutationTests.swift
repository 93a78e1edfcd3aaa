import Foundation
import KVOKit
import Synchronization
import Testing

private protocol Counting: AnyObject, Sendable {
  var hits: Int { get set }
}

private class Stats: SharedObservable, Counting, @unchecked Sendable {
  @ObservedAtomic var hits: Int = 0
  @ObservedAtomic var log: [Int] = []
  @ObservedAtomic var counts: [Int: Int] = [:]
  @ObservedAtomic var range: (low: Int, high: Int)? = (0, 0)
}

/// Runs `body` in the middle of a mutation in place.
private func mutate<Value>(_ value: inout Value, _ body: (inout Value) throws -> Void) rethrows {
  try body(&value)
}

private func lostUpdates(in body: () -> Void) -> Int {
  Diagnostics.capture(body).count { $0.kind == .lostUpdate }
}

@Suite(.serialized)
struct AtomicMutationTests {
  @Test func noThreadsUpdateIsLost() {
    let stats = Stats()
    let chain = Chain(from: 0)
    let observation = stats.observe(\.hits, options: [.old, .new]) { chain.hear($1) }
    runTogether(threads: 4) { thread in
      for round in 0..<1_000 {
        stats.hits += 1
        (stats as any Counting).hits += 1
        stats.counts[round % 2, default: 0] += 1
        stats.range?.high += 1
        if round.isMultiple(of: 10) { stats.log.append(thread) }
      }
    }
    #expect(stats.hits == 8_000 && chain.heard == 8_000 && chain.gaps == 0)
    #expect(stats.counts == [0: 2_000, 1: 2_000] && stats.range?.high == 4_000 && stats.log.count == 400)
    observation.invalidate()
  }

  @Test func noTasksUpdateIsLost() async {
    let stats = Stats()
    await withTaskGroup { group in
      for _ in 0..<8 {
        group.addTask {
          for round in 0..<1_000 {
            stats.hits += 1
            if round.isMultiple(of: 100) { await Task.yield() }
          }
        }
      }
    }
    #expect(stats.hits == 8_000)
  }

  @Test func aMutationMayReadItsOwnProperty() {
    let stats = Stats()
    stats.log = [1, 2, 3]
    let lost = lostUpdates {
      stats.log.removeAll { $0 == stats.log.count }
      stats.counts[1, default: stats.counts.count + 5] += 1
    }
    #expect(stats.log == [1, 2] && stats.counts == [1: 6] && lost == 0)
  }

  @Test func aReaderDoesNotWaitForAMutation() {
    let stats = Stats()
    let seen: Log<Int> = Log()
    let lost = lostUpdates {
      mutate(&stats.hits) { hits in
        hits = 1
        runTogether(threads: 1) { _ in seen.add(stats.hits) }
      }
    }
    #expect(seen.entries == [0] && stats.hits == 1 && lost == 0)
  }

  @Test func aMutationThatThrowsStoresAndLetsOthersWrite() {
    let stats = Stats()
    let transcript = Transcript(stats, \.hits)
    #expect(throws: Failure.self) {
      try mutate(&stats.hits) { hits in
        hits = 1
        throw Failure()
      }
    }
    runTogether(threads: 1) { _ in stats.hits += 1 }
    #expect(transcript.take() == ["0→1", "1→2"])
  }

  @Test func theHandlersOfWhatAMutationWritesWaitForIt() {
    let counter = Counter()
    let observation = counter.observe(\.other) { counter, _ in counter.count += 10 }
    runTogether(threads: 1) { _ in
      mutate(&counter.count) { count in
        counter.other = 1
        count += 1
      }
    }
    #expect(counter.count == 11)
    observation.invalidate()
  }

  @Test func theyAlsoWaitInATaskAndAcrossAnAwait() async {
    func change(_ value: inout Int, of stats: Stats) async {
      stats.log = [2]
      await Task.yield()
      value += 1
    }
    let stats = Stats()
    let observation = stats.observe(\.log) { stats, _ in stats.hits += 10 }
    mutate(&stats.hits) { hits in
      stats.log = [1]
      hits += 1
    }
    #expect(stats.hits == 11)
    await change(&stats.hits, of: stats)
    #expect(stats.hits == 22)
    observation.invalidate()
  }

  @Test func aWriteFromInsideTheMutationIsReportedEachTime() {
    let stats = Stats()
    let diagnostics = Diagnostics.capture {
      mutate(&stats.hits) { _ in stats.hits = 7 }
      mutate(&stats.hits) { _ in stats.hits += 7 }
    }
    #expect(diagnostics.map(\.kind) == [.lostUpdate, .lostUpdate] && stats.hits == 0)
    #expect(diagnostics.allSatisfy { $0.message.contains("Stats.hits") })
  }

  @Test func ofTwoMutationsThatWaitForEachOtherOneGivesWayAndReportsIt() {
    let (counters, begun) = ([Counter(), Counter()], [DispatchSemaphore(value: 0), DispatchSemaphore(value: 0)])
    let lost: Log<Int> = Log()
    runTogether(threads: 2) { side in
      lost.add(
        lostUpdates {
          mutate(&counters[side].count) { count in
            begun[side].signal()
            begun[1 - side].wait()
            count += 1
            counters[1 - side].count += 1
          }
        })
    }
    #expect(lost.entries.sorted() == [0, 1] && counters[0].count + counters[1].count == 3)
  }

  @Test func aMutationThatWaitsForTheLockOfAWriterIsNoDeadlock() {
    let (counter, isMutating, isLocked) = (Counter(), DispatchSemaphore(value: 0), DispatchSemaphore(value: 0))
    let lost: Log<Int> = Log()
    runTogether(threads: 2) { side in
      guard side == 0 else {
        return counter.withLock(\.$other) { other in
          isLocked.signal()
          isMutating.wait()
          (other, counter.count) = (5, 100)
        }
      }
      lost.add(
        lostUpdates {
          mutate(&counter.count) { count in
            isMutating.signal()
            isLocked.wait()
            count += counter.other
          }
        })
    }
    #expect(counter.count == 5 && lost.entries == [1])
  }

  /// KVOKit cannot see this wait, so the writer goes on only when its patience ends.
  @Test func aMutationThatWaitsForAWritersThreadDoesNotHang() {
    let stats = Stats()
    let lost = lostUpdates {
      mutate(&stats.hits) { hits in
        runTogether(threads: 1) { _ in stats.hits = 100 }
        hits += 1
      }
    }
    #expect(stats.hits == 1 && lost == 1)
  }

  @Test func aWriteAcrossAnAwaitIsReported() async {
    await #expect(processExitsWith: .success) {
      @MainActor func change(_ value: inout Int, meanwhile: @escaping @MainActor () -> Void) async {
        await Task { meanwhile() }.value
        value += 1
      }
      let (stats, kinds) = (Stats(), Log<Diagnostic.Kind>())
      Diagnostics.handler = { kinds.add($0.kind) }
      await change(&stats.hits) { stats.log = [stats.hits] }
      #expect(stats.hits == 1 && stats.log == [0] && kinds.count == 0)
      await change(&stats.hits) { stats.hits = 100 }
      #expect(stats.hits == 2 && kinds.entries == [.lostUpdate])
    }
  }

  @Test func aWriterIsNotStarvedByOneThatMutatesWithoutPause() {
    let counter = Counter()
    runTogether(threads: 2) { side in
      guard side == 0 else {
        while counter.count == 0 {}
        counter.count += 1_000_000
        return
      }
      while counter.count < 1_000_000 {
        mutate(&counter.count) { count in count += (0..<2_000).count { $0 == 0 } }
      }
    }
    #expect(counter.count < 1_100_000)
  }

  @Test func theReplacedValueIsReleasedOutsideTheLock() {
    final class Holder: SharedObservable, @unchecked Sendable {
      @ObservedAtomic var list: [OnDeinit] = []
    }
    let (holder, seen) = (Holder(), Log<Int>())
    holder.list.append(OnDeinit { seen.add(holder.list.count) })
    holder.list.removeAll()
    #expect(seen.entries == [0])
  }
}
