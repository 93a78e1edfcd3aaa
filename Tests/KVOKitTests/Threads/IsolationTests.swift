import Foundation
import KVOKit
import Testing

/// Writes on another thread while the caller keeps its actor busy, so that nothing can have moved there on return.
private func writeElsewhere(_ write: @escaping @Sendable () -> Void) {
  runTogether(threads: 1) { _ in write() }
}

/// Waits for all that is on its way to the caller's actor, by sending one more change after it.
private func arrival(isolation: isolated (any Actor)? = #isolation) async {
  let (counter, arrived) = (Counter(), Signal())
  let observation = counter.observe(\.count, isolation: isolation) { _, _ in arrived.fire() }
  writeElsewhere { counter.count = 1 }
  await arrived.wait()
  observation.invalidate()
}

@MainActor
private final class Row: KeyValueObservable {
  @ObservedAtomic var stars: Int = 0
}

/// All its code traps if it runs off the main actor.
@MainActor
private final class Screen: KeyValueObservable {
  let counter = Counter()
  @ObservedAtomic var level: Int = 0
  @ObservedAtomic var numbers: [Int] = []
  @Observed var showsCounter: Bool = false
  @Observed var field: Int = 0
  @Observed var rows: [Row] = []
  @Computed({ (screen: Screen) in screen.showsCounter ? screen.doubled : 0 }) var cached: Int
  @Sectioned(\Screen.numbers, by: { screen, number in number + screen.doubled }) var sections: [LiveSection<Int, Int>]
  var heard: [String] = []
  lazy var kvo: KVOController<Screen> = KVOController(observer: self)

  var shown: Int = 0 {
    didSet { hear("shown \(shown)") }
  }

  var doubled: Int {
    MainActor.preconditionIsolated()
    return counter.count * 2
  }

  var counters: [Counter] { doubled > 0 ? [counter] : [] }

  func hear(_ text: String) {
    MainActor.preconditionIsolated()
    heard.append(text)
  }

  func take() -> [String] { exchange(&heard, with: []) }
  func reload() { hear("reload") }
  func show(_ change: KeyValueChange<Int>) { hear(change.text) }

  /// What a worker can do to the atomic properties of a main-actor object.
  func setter<Value: Sendable>(of keyPath: ReferenceWritableKeyPath<Screen, Value>) -> @Sendable (Value) -> Void {
    nonisolated(unsafe) let keyPath = keyPath
    return { self[keyPath: keyPath] = $0 }
  }
}

private final class Holder {
  var counter: Counter? = Counter()
}

extension Counter {
  fileprivate var announced: Int { count + 1 }
}

private actor Ledger {
  private(set) var heard: [Int] = []
  private var observations: [KeyValueObservation] = []

  func follow(_ counter: Counter) -> KeyValueObservation {
    let observation = counter.observe(\.count, isolation: self) { [weak self] _, change in
      self?.assumeIsolated { $0.heard.append(change.newValue ?? -1) }
    }
    observations.append(observation)
    return observation
  }

  func hearWrites(to counter: Counter) async -> [[Int]] {
    let effect = trackEffect {
      self.preconditionIsolated()
      self.heard.append(counter.count)
    }
    counter.count = 1
    writeElsewhere { counter.count = 2 }
    let before = heard
    await arrival()
    effect.invalidate()
    return [before, heard]
  }

  /// Answers each change of one counter by writing to another, and stops at the limit.
  func answer(_ source: Counter, to target: Counter, limit: Int, done: Signal) {
    let answer: (Int, Int) -> Void = { _, count in
      if count < limit { target.count = count + 1 } else { done.fire() }
    }
    observations.append(trackChanges(of: { source.count }, answer))
  }
}

@MainActor
struct IsolationTests {
  @Test func everyKindOfObserverWaitsForItsActor() async {
    let screen = Screen()
    let counter = screen.counter
    screen.showsCounter = true
    let observations = [
      counter.bind(\.count, to: screen, \.shown),
      counter.bind(\.count, to: screen, \.field) { screen.doubled + $0 },
      trackEffect { screen.hear("effect \(counter.count)") },
      trackChanges(of: { screen.doubled }, { screen.hear("expression \($1)") }),
      screen.onChange(of: \.counter.count) { screen.hear("path \($1)") },
      screen.observe(\.doubled) { $0.hear("getter \($1.text)") },
      screen.observe(\.cached) { $0.hear("formula \($1.text)") },
      screen.observe(keyPaths: [\.doubled, \.field]) { screen, _, change in screen.hear("several \(change.text)") },
      screen.observeDeeply { if $0.contains(where: { $0.key == "field" }) { screen.hear("set") } },
    ]
    screen.kvo.observe(counter, keyPath: \.count, action: Screen.reload)
    screen.kvo.observe(screen, keyPath: \.doubled) { screen, _, change in screen.hear("block \(change.text)") }
    _ = screen.take()

    writeElsewhere { counter.count = 4 }
    #expect(screen.take() == [] && screen.field == 0)
    await arrival()
    #expect(
      screen.take() == [
        "shown 4", "several _→12", "set", "effect 4", "expression 8", "path 4", "getter _→8", "formula _→8",
        "several _→8", "reload", "block _→8",
      ])

    counter.count = 5
    #expect(screen.take().count == 11)
    extendLifetime(observations)
  }

  @Test func theAtomicPropertiesOfAMainActorObjectAreHeardThereInOrder() async {
    let screen = Screen()
    let (setLevel, setNumbers) = (screen.setter(of: \.level), screen.setter(of: \.numbers))
    let observations = [
      screen.onChange(of: \.level) { screen.hear("level \($1)") },
      screen.observeDifferences(of: \.numbers) { screen.hear("inserted \($0.insertions.count)") },
    ]
    writeElsewhere {
      setLevel(1)
      setNumbers([7, 8])
      setLevel(2)
    }
    await arrival()
    #expect(screen.take() == ["level 1", "inserted 2", "level 2"])
    extendLifetime(observations)
  }

  @Test func sectionsAreWorkedOutOnTheActor() async {
    let screen = Screen()
    let setNumbers = screen.setter(of: \.numbers)
    let observation = screen.observeSections(of: \.sections) { screen.hear("\($0.insertedSections)") }
    writeElsewhere {
      setNumbers([7])
      setNumbers([7, 8])
    }
    await arrival()
    #expect(screen.take() == ["[0, 1]"])
    observation.invalidate()
  }

  @Test func changeSetsMoveWithTheirOrigin() async {
    let screen = Screen()
    let setLevel = screen.setter(of: \.level)
    let observation = screen.observeProperties { changes in
      for record in changes { screen.hear("\(record.change.text) \(record.origin ?? "none")") }
    }
    writeElsewhere {
      withBatchedChanges(origin: "sync") { setLevel(1) }
      setLevel(2)
    }
    #expect(screen.take() == [])
    await arrival()
    #expect(screen.take() == ["0→1 sync", "1→2 none"])
    observation.invalidate()
  }

  @Test func aWriteOnTheActorWaitsOnlyBehindEarlierChanges() async {
    let screen = Screen()
    let counter = screen.counter
    screen.kvo.observe(counter, keyPath: \.count, options: [.old, .new], action: Screen.show)
    screen.kvo.observe(counter, keyPath: \.other, action: Screen.reload)
    writeElsewhere { counter.count = 1 }
    counter.count = 2
    counter.other = 1
    #expect(screen.take() == ["reload"])
    await arrival()
    counter.count = 3
    #expect(screen.take() == ["0→1", "1→2", "2→3"])
  }

  @Test func aCallbackOfTheMainQueueIsOnTheMainActor() async {
    let screen = Screen()
    let counter = screen.counter
    screen.kvo.observe(counter, keyPath: \.count, action: Screen.reload)
    let heard = await withCheckedContinuation { continuation in
      DispatchQueue.main.async {
        counter.count = 1
        continuation.resume(returning: screen.take())
      }
    }
    #expect(heard == ["reload"])
  }

  @Test func aFormulaThatHasJustGainedAnAtomicInputStaysOnTheActor() async {
    let screen = Screen()
    let counter = screen.counter
    let observation = screen.observe(\.cached) { $0.hear($1.text) }
    withBatchedChanges {
      screen.showsCounter = true
      _ = screen.cached
      writeElsewhere { counter.count = 1 }
    }
    await arrival()
    #expect(screen.take() == ["_→2"])
    observation.invalidate()
  }

  @Test func aBindingCopiesOnceForAllTheChangesThatWait() async {
    let screen = Screen()
    let counter = screen.counter
    let bindings = [counter.bind(\.count, to: screen, \.shown), counter.bindBothWays(\.count, to: screen, \.field)]
    writeElsewhere { for _ in 0..<100 { counter.count += 1 } }
    await arrival()
    #expect(screen.take() == ["shown 0", "shown 100"] && screen.field == 100)
    screen.field = 7
    #expect(counter.count == 7 && screen.take() == ["shown 7"])
    extendLifetime(bindings)
  }

  @Test func anElementIsHeardIfItWasAMemberWhenAnotherThreadWroteIt() async {
    let (screen, row) = (Screen(), Row())
    screen.rows = [row]
    let observation = screen.observeElements(of: \.rows, \.stars) { screen.hear($1.text) }
    nonisolated(unsafe) let stars = \Row.stars
    writeElsewhere { row[keyPath: stars] = 1 }
    screen.rows = []
    await arrival()
    row.stars = 2
    #expect(screen.take() == ["_→1"])
    observation.invalidate()
  }

  @Test func theGettersOfAQueuedObserverOrASequenceStayOnTheActor() async {
    let (screen, queued) = (Screen(), Signal())
    let counter = screen.counter
    let values = screen.values(of: \.doubled)
    let observation = screen.observe(\.doubled, on: DispatchQueue.global()) { if $0.newValue == 6 { queued.fire() } }
    writeElsewhere { counter.count = 3 }
    await queued.wait()
    var iterator = values.makeAsyncIterator()
    let (first, second) = (await iterator.next(isolation: #isolation), await iterator.next(isolation: #isolation))
    #expect(first == 0 && second == 6)
    observation.invalidate()
  }

  @Test func anotherEventLoopOnTheMainThreadRunsTheGettersToo() {
    struct Loop: DeliveryQueue {
      let work: Log<@Sendable () -> Void> = Log()
      func schedule(_ work: @escaping @Sendable () -> Void) { self.work.add(work) }
    }
    let (screen, loop) = (Screen(), Loop())
    let counter = screen.counter
    let observation = screen.observeOnMainActor(\.doubled, on: loop) { screen.hear($0.text) }
    writeElsewhere { counter.count = 3 }
    while loop.work.count > 0 { for work in loop.work.take() { work() } }
    #expect(screen.take() == ["_→6"])
    observation.invalidate()
  }

  @Test func invalidatingDropsWhatIsOnItsWayAndReleasesTheHandler() async {
    let (screen, census) = (Screen(), Census())
    let counter = screen.counter
    let observations = [
      counter.bind(\.count, to: screen, \.shown) { [member = census.member()] in withExtendedLifetime(member) { 1 } + $0
      },
      trackEffect { [member = census.member()] in withExtendedLifetime(member) { screen.hear("\(counter.count)") } },
    ]
    _ = screen.take()
    writeElsewhere { counter.count = 1 }
    for observation in observations { observation.invalidate() }
    #expect(census.living == 0)
    await arrival()
    #expect(screen.take() == [])
  }

  @Test func aChangeOutlivesItsObjectsLastOwner() async {
    let screen = Screen()
    let owner: Log<Counter> = Log()
    owner.add(Counter())
    let observation = owner.entries[0].observe(\.count, isolation: MainActor.shared) { _, change in screen.show(change)
    }
    writeElsewhere { owner.take()[0].count = 1 }
    await arrival()
    #expect(screen.take() == ["_→1"] && !observation.isActive)
  }

  @Test func sendableFormsRunOnTheWritersThread() {
    final class Auditor: SharedObservable {
      let heard: Log<String> = Log()
      func note() { heard.add("action") }
    }
    let (source, target, auditor) = (Counter(), Counter(), Auditor())
    let (heard, controller) = (auditor.heard, KVOController(observer: auditor))
    let observations = [
      source.observe(\.count) { _, _ in heard.add("observe") },
      trackEffect(on: .anyThread) { if source.count > 0 { heard.add("effect") } },
      trackChanges(of: { source.count }, on: .anyThread, { _, _ in heard.add("expression") }),
      source.bind(\.count, to: target, \.count),
      source.bind(\.count, to: target, \.items, on: .anyThread) { [$0] },
      source.bindBothWays(\.count, to: source, \.other),
      source.bindBothWays(\.count, to: target, \.other, on: .anyThread, transform: { -$0 }, reverse: { -$0 }),
    ]
    controller.observe(source, keyPath: \.count, on: .anyThread, action: Auditor.note)
    writeElsewhere { source.count = 1 }
    #expect(heard.entries == ["observe", "effect", "expression", "action"])
    #expect(target.count == 1 && target.items == [1] && source.other == 1 && target.other == -1)
    extendLifetime((observations, controller))
  }

  @Test func anActorOfTheUsersKeepsItsCodeToo() async {
    #expect(await Ledger().hearWrites(to: Counter()) == [[0, 1], [0, 1, 2]])
  }

  @Test func anObservationDoesNotKeepItsActorAliveAndEndsAfterIt() async {
    let counter = Counter()
    var ledger: Ledger? = Ledger()
    let isAlive = { [weak ledger] in ledger != nil }
    let observation = await ledger?.follow(counter)
    ledger = nil
    #expect(!isAlive())
    counter.count = 1
    #expect(observation?.isActive == false)
  }

  @Test func aFeedbackLoopBetweenTwoActorsIsStopped() async {
    await #expect(processExitsWith: .success) {
      let (ledgers, counters, done) = ([Ledger(), Ledger()], [Counter(), Counter()], Signal())
      Diagnostics.handler = { if $0.kind == .runawayLoop { done.fire() } }
      for side in 0..<2 { await ledgers[side].answer(counters[side], to: counters[1 - side], limit: 9_000, done: done) }
      counters[0].count = 1
      await done.wait()
      #expect((1_000..<3_000).contains(counters[0].count))
      extendLifetime(ledgers)
    }
  }

  /// Workers and the actor write in every way, while observers come and go.
  @Test(arguments: seeds(40))
  func randomWritesReachTheActorInOrderAndSettle(seed: UInt64) async {
    let (screen, chain, workersDone) = (Screen(), Chain(from: 0), Signal())
    let counter = screen.counter
    var (sums, items, latest): ([Int], [KeyValueChange<[Int]>], [String: Int]) = ([], [], [:])
    screen.showsCounter = true
    let observations = [
      counter.observe(\.count, options: [.old, .new], isolation: MainActor.shared) { _, change in
        MainActor.preconditionIsolated()
        chain.hear(change)
      },
      screen.observe(\.counter.items, options: [.old, .new]) { items.append($1) },
      trackChanges(of: { counter.sum }, { sums.append($1) }),
      screen.onChange(of: \.cached) { latest["cached"] = $1 },
      trackEffect { latest["effect"] = screen.doubled },
      counter.bind(\.count, to: screen, \.shown),
      counter.bind(\.sum, to: screen, \.field),
    ]
    @Sendable func write(_ random: inout SeededGenerator) {
      switch random.below(6) {
      case 0: counter.count += 1
      case 1: counter.increment()
      case 2: withLocks(counter, \.$count, counter, \.$other) { ($0, $1) = ($0 + 5, $1 - 5) }
      case 3: withBatchedChanges { for _ in 0..<2 { counter.count += 1 } }
      case 4: counter.mutableArrayValue(for: \.items).append(random.below(9))
      default: counter.items.append(random.below(9))
      }
    }
    Thread.detachNewThread {
      runTogether(threads: 3) { thread in
        var random = SeededGenerator(state: seed * 4 + UInt64(thread))
        for _ in 0..<150 { write(&random) }
      }
      workersDone.fire()
    }
    var random = SeededGenerator(state: seed * 4 + 3)
    for _ in 0..<60 {
      let visitor = random.below(2) == 0 ? screen.observe(\.doubled) { _, _ in } : screen.observe(\.cached) { _, _ in }
      if random.below(4) == 0 { screen.showsCounter.toggle() }
      write(&random)
      await Task.yield()
      visitor.invalidate()
    }
    screen.showsCounter = true
    await workersDone.wait()
    await arrival()

    #expect(chain.gaps == 0 && chain.last == counter.count)
    #expect(sums == sums.sorted() && sums.last == counter.sum)
    #expect([Int]().replaying(items) == counter.items)
    #expect(latest == ["cached": screen.doubled, "effect": screen.doubled])
    #expect(screen.shown == counter.count && screen.field == counter.sum)
    extendLifetime(observations)
  }

  @MainActor @Test func theLastChangeOfAPathArrivesAlthoughItsWriterLetsTheObjectDie() async {
    let holder = Smuggled(value: Holder())
    var heard: [Int] = []
    let observation = holder.value.counter?.observe(\.count.magnitude, isolation: MainActor.shared) { _, change in
      heard.append(Int(change.newValue ?? 0))
    }
    weak let counter: Counter? = holder.value.counter
    writeElsewhere { holder.value.counter.take()?.count = 100 }
    await arrival()
    #expect(heard == [100] && counter == nil)
    extendLifetime(observation)
  }

  @MainActor @Test func anotherThreadsAnnouncementIsHeardOnTheActor() async {
    let (screen, counter) = (Screen(), Counter())
    let observation = counter.observe(\.announced, isolation: MainActor.shared) { _, _ in screen.hear("announced") }
    writeElsewhere { counter.withChange(of: \.announced) {} }
    #expect(screen.take() == [])
    await arrival()
    #expect(screen.take() == ["announced"])
    observation.invalidate()
  }

  @MainActor @Test func theElementsOfAnIsolatedCollectionAreFoundOnTheActor() async {
    let screen = Screen()
    let observation = screen.observeElements(of: \.counters, \.count, options: .initial) { _, _ in screen.hear("joined")
    }
    writeElsewhere { [counter = screen.counter] in counter.count = 1 }
    await arrival()
    #expect(screen.take() == ["joined"])
    observation.invalidate()
  }
}
