import Dispatch
import KVOKit
import Testing

struct SeveralPathsOnQueueTests {
  private let queue: ManualQueue = ManualQueue()
  private let heard: Log<String> = Log()

  private func observe(_ counter: Counter, _ options: ObservingOptions) -> KeyValueObservation {
    counter.observe(keyPaths: [\.count, \.items], options: options, on: queue) { [heard] keyPath, change in
      heard.add("\(keyPath == \Counter.count ? "count" : "items") \(change.text)")
    }
  }

  @Test func changesWaitForTheQueueAndKeepTheirOrderAcrossPaths() {
    let counter = Counter()
    let observation = observe(counter, [.initial, .new])
    counter.items = [1]
    counter.count = 2
    counter.other = 3
    #expect(heard.entries == [])
    queue.runAll()
    #expect(heard.entries == ["count initial _→0", "items initial _→[]", "items _→[1]", "count _→2"])
    observation.invalidate()
  }

  @Test func invalidatingDropsWhatIsWaitingAndDetachesEveryPath() {
    let counter = Counter()
    let observation = observe(counter, [.new])
    counter.count = 1
    observation.invalidate()
    queue.runAll()
    #expect(heard.entries == [] && counter.observationInfo.observerCount == 0)
  }

  @Test func theDeathOfTheObjectDropsNothing() {
    var counter: Counter? = Counter()
    let observation = counter.map { observe($0, [.new]) }
    counter?.count = 1
    counter = nil
    queue.runAll()
    #expect(heard.entries == ["count _→1"] && observation?.isActive == false)
  }

  @Test func writersOnSeveralThreadsLoseNoChange() {
    let (counter, counts, finished) = (Counter(), Log<Int?>(), DispatchSemaphore(value: 0))
    let observation = counter.observe(keyPaths: [\.count, \.other], on: DispatchQueue(label: "audit")) { path, change in
      if path == \Counter.count { counts.add(change.newValue as? Int) } else { finished.signal() }
    }
    runTogether(threads: 4) { _ in for _ in 0..<100 { counter.increment() } }
    counter.other = 1
    finished.wait()
    #expect(counts.entries == Array(1...400))
    observation.invalidate()
  }
}
