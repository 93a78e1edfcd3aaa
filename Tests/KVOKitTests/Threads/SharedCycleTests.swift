import Foundation
import KVOKit
import Testing

struct SharedCycleTests {
  @Test func anObservedCycleThatSeveralThreadsEnterAtOnceSettles() {
    final class Link: SharedObservable, @unchecked Sendable {
      static let count = 3
      /// A cycle that went on past this many runs would never end, so it is cut there.
      static let runLimit = 200
      let runs: Log<Void>
      unowned var next: Link?
      @ObservedAtomic var isJoined = false
      @Computed(\Link.evaluated) var value: Int

      init(runs: Log<Void>) {
        self.runs = runs
      }

      private var evaluated: Int {
        guard isJoined else { return 0 }
        runs.add(())
        // No thread goes on until each is running a formula of its own.
        while runs.count < Self.count { sched_yield() }
        return runs.count < Self.runLimit ? next?.value ?? 0 : 0
      }
    }
    let runs = Log<Void>()
    let links = (0..<Link.count).map { _ in Link(runs: runs) }
    for (link, next) in zip(links, links.dropFirst() + links) { link.next = next }
    let observations = links.map { $0.onChange(of: \.value) { _, _ in } }
    runTogether(threads: Link.count) { thread in _ = Diagnostics.capture { links[thread].isJoined = true } }
    #expect(runs.count < Link.runLimit)
    extendLifetime(observations)
  }
}
