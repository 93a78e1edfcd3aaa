import Foundation
import KVOKit
import Testing

@Suite struct SharedChangeSetTests {
  final class Counter: SharedObservable, @unchecked Sendable {
    @ObservedAtomic var first = 0
    @ObservedAtomic var second = 0
    @ObservedAtomic var parts: [Counter] = []
  }

  @Test func eachThreadMakesItsOwnSetsAndEachPropertyStaysInOrder() {
    let (root, log) = (Counter(), Log<[ChangeRecord]>())
    let observation = root.observeDeeply { log.add(Array($0)) }
    runTogether(threads: 4) { thread in
      var random = SeededGenerator(state: UInt64(thread))
      for _ in 0..<300 {
        withBatchedChanges(origin: thread) {
          for _ in 0..<3 { root.withLock(random.below(2) == 0 ? \.$first : \.$second) { $0 += 1 } }
          if random.below(20) == 0 { sched_yield() }
        }
      }
    }
    let sets = log.take()
    #expect(sets.allSatisfy { Set($0.map { $0.origin as? Int }).count == 1 })
    #expect(sets.joined().compactMap { $0[\Counter.first]?.newValue } == Array(1...root.first))
    #expect(sets.joined().compactMap { $0[\Counter.second]?.newValue } == Array(1...root.second))
    extendLifetime(observation)
  }

  @Test func aSetWaitsOnlyForOneThatWroteTheSamePropertyEarlier() {
    let (root, log) = (Counter(), Log<[String]>())
    let observation = root.observeProperties { log.add($0.map { "\($0.key) \($0.change.text)" }) }
    withBatchedChanges {
      root.first = 1
      runTogether(threads: 1) { _ in (root.second, root.first) = (1, 2) }
      #expect(log.take() == [["second 0→1"]])
      root.first = 3
    }
    #expect(log.take() == [["first 0→1"], ["first 1→2"], ["first 2→3"]])
    extendLifetime(observation)
  }

  @Test func threadsMayAddAndRemoveObjectsWhileOthersStartAndEnd() {
    let (root, log) = (Counter(), Log<Int>())
    let observation = root.observeDeeply { changes in
      for record in changes {
        _ = changes.path(to: record.object)
        if let value = record[\Counter.first]?.newValue { log.add(value) }
      }
    }
    runTogether(threads: 4) { thread in
      for _ in 0..<100 {
        if thread == 0 { _ = root.observeDeeply(ignoring: [\Counter.second]) { _ in } }
        let (part, inner) = (Counter(), Counter())
        part.parts = [inner]
        root.mutableArrayValue(for: \.parts).append(part)
        inner.first = 1
        root.mutableArrayValue(for: \.parts).removeAll { $0 === part }
      }
    }
    #expect(log.take() == Array(repeating: 1, count: 400) && root.parts.isEmpty)
    extendLifetime(observation)
  }
}
