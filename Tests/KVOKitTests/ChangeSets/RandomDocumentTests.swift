import KVOKit
import Testing

@Suite struct RandomDocumentTests {
  @Test(arguments: 0..<24 as Range<UInt64>) func recordsRebuildTheGraphAndUndoReturnsToEveryPoint(seed: UInt64) {
    let census = Census()
    let diagnostics = Diagnostics.capture {
      let editor = RandomEditor(seed: seed, census)
      for _ in 0..<120 { editor.act() }
      editor.finish()
    }
    #expect(census.living == 0 && diagnostics.isEmpty)
  }
}

/// Edits a graph at random, and holds its change sets and its undo history against a plain model of each.
private final class RandomEditor {
  typealias State = [[String: ValueCopy]]

  struct Place: Hashable {
    let id: Int
    let key: String
  }

  struct Step {
    let serial: Int
    var name: String?
    var values: [Place: (before: ValueCopy, after: ValueCopy)] = [:]
  }

  private var random: SeededGenerator
  private let pool: [Part]
  private let history: UndoHistory
  private var observations: [KeyValueObservation] = []
  /// One for each part, in every other run. In the rest, the observers of a part can be counted.
  private var inspectors: [Inspector] = []
  /// What every object should hold.
  private var expected: State
  /// What replaying the records gives.
  private var replayed: State
  /// The objects that have been reachable in the present change set.
  private var covered: Set<Int> = [0]
  private var setCount = 0

  private var (done, undone): ([Step], [Step]) = ([], [])
  private var open = Step(serial: 0)
  private var (isRecording, mayCoalesce, savedSerial, isRestoring) = (true, false, 0, false)

  init(seed: UInt64, _ census: Census) {
    random = SeededGenerator(state: seed)
    pool = (0..<(4 + random.below(9))).map { $0 % 3 == 2 ? SpecialPart($0, census) : Part($0, census) }
    (expected, replayed) = (pool.map(\.state), pool.map(\.state))
    for part in pool { part.ignored = pool[pool.count - 1] }
    history = UndoHistory(of: pool[0], ignoring: [\Part.ignored])
    observations.append(pool[0].observeDeeply(ignoring: [\Part.ignored]) { [unowned self] in replay($0) })
    for part in pool {
      let keyPath: PartialKeyPath<Part> = [\Part.number, \Part.children, \Part.shared][random.below(3)]
      observations.append(
        part.observe(keyPaths: [keyPath]) { [unowned self] part, _, _ in
          let trail = part.mutableArrayValue(for: \.trail)
          write(
            RandomWrite("trail") { if trail.count < 3 { trail.append(part.number) } else { trail.removeAll() } },
            to: part)
        })
      observations.append(part.onChange(of: \.total) { _, _ in })
    }
    if seed % 2 == 1 { inspectors = pool.map(Inspector.init) }
  }

  func finish() {
    while !done.isEmpty { act(restoring: true) { go(back: true) } }
    (observations, inspectors) = ([], [])
    history.withoutRecording { for part in pool { part.breakCycles() } }
  }

  // MARK: - Acting

  func act() {
    switch random.below(20) {
    case 0 where !inspectors.isEmpty: typeIntoInspector()
    case 0...4: act { writeSomething() }
    case 5, 6: act { withBatchedChanges { writeSeveral() } }
    case 7...9: perform()
    case 10: act { unrecorded { withBatchedChanges { writeSeveral() } } }
    case 11:
      let outside = pool.filter { !covered.contains($0.id) }
      guard let part = outside.randomElement(using: &random) else { return }
      act { write(RandomWrite(to: part, among: pool, using: &random), to: part) }
    case 12: act { throwHalfWay() }
    case 13...15: for _ in 0...random.below(4) { act(restoring: true) { go(back: true) } }
    case 16...18: for _ in 0...random.below(4) { act(restoring: true) { go(back: false) } }
    default:
      history.markSaved()
      (savedSerial, mayCoalesce) = (done.last?.serial ?? 0, false)
    }
  }

  private func perform() {
    let (name, coalescing) = (["A", "B"][random.below(2)], random.below(2) == 0)
    act(named: name, coalescing: coalescing) {
      history.perform(name, coalescing: coalescing) {
        writeSeveral()
        if random.below(3) == 0 { unrecorded { writeSeveral() } }
        if random.below(3) == 0 { throwHalfWay() }
        if random.below(2) == 0 { writeSeveral() }
      }
    }
  }

  /// The document is written only by the binding, which in `perform` is after the closure has returned.
  private func typeIntoInspector() {
    let id = covered.sorted()[random.below(covered.count)]
    let (inspector, text, name) = (inspectors[id], "\(random.below(5))", random.below(2) == 0 ? "Type" : nil)
    let typing = RandomWrite("number") { [history] in
      if let name { history.perform(name) { inspector.text = text } } else { inspector.text = text }
    }
    act(named: name) { write(typing, to: pool[id]) }
    #expect("\(pool[id].number)" == text)
  }

  private func throwHalfWay() {
    let (before, step) = (expected, open)
    try? history.perform("Fails") {
      writeSeveral()
      if random.below(3) == 0 { unrecorded { writeSeveral() } }
      (expected, open, isRecording) = (before, step, !step.values.isEmpty)
      throw Failure()
    }
  }

  private func unrecorded(_ body: () -> Void) {
    let former = exchange(&isRecording, with: false)
    history.withoutRecording(body)
    isRecording = former
  }

  private func go(back: Bool) {
    if let step = back ? done.popLast() : undone.popLast() {
      if back { undone.append(step) } else { done.append(step) }
      for (place, values) in step.values { expected[place.id][place.key] = back ? values.before : values.after }
      mayCoalesce = false
    }
    let go = back ? history.undo : history.redo
    if random.below(3) == 0 { withBatchedChanges(go) } else { go() }
  }

  private func writeSeveral() {
    for _ in 0...random.below(4) { writeSomething() }
  }

  private func writeSomething() {
    let part = pool[covered.sorted()[random.below(covered.count)]]
    write(RandomWrite(to: part, among: pool, using: &random), to: part)
    #expect(part.total == part.children.reduce(part.number) { $0 + $1.number })
  }

  private func write(_ write: RandomWrite, to part: Part) {
    let place = Place(id: part.id, key: write.key)
    let isRecorded = isRecording && covered.contains(part.id)
    guard let before = expected[part.id][write.key] else { return }
    #expect(part.state[write.key] == before)
    write.run()
    let after = part.state[write.key] ?? .none
    expected[part.id][write.key] = after
    if isRecorded { open.values[place] = (open.values[place]?.before ?? before, after) }
    if !isRestoring { covered = reachable(from: covered, in: expected) }
  }

  // MARK: - Checking

  /// Runs what makes at most one change set, and then compares everything.
  private func act(named name: String? = nil, coalescing: Bool = false, restoring: Bool = false, _ body: () -> Void) {
    (open, isRecording, isRestoring, setCount) = (Step(serial: open.serial + 1, name: name), !restoring, restoring, 0)
    body()
    if !open.values.isEmpty {
      if coalescing, mayCoalesce, done.last?.name == name {
        done[done.count - 1].values.merge(open.values) { ($0.before, $1.after) }
      } else {
        done.append(open)
      }
      (undone, mayCoalesce) = ([], true)
    }

    let actual = pool.map(\.state)
    #expect(actual == expected && setCount <= 1)
    for id in covered { #expect(replayed[id] == actual[id]) }
    (expected, replayed, covered) = (actual, actual, reachable(from: [0], in: actual))

    #expect(history.canUndo == !done.isEmpty && history.undoActionName == done.last?.name)
    #expect(history.canRedo == !undone.isEmpty && history.redoActionName == undone.last?.name)
    #expect(history.hasUnsavedChanges == (savedSerial != done.last?.serial ?? 0))

    for inspector in inspectors { inspector.check() }
    guard inspectors.isEmpty else { return }
    let part = pool[random.below(pool.count)]
    let totalsThatReadIt = pool.count { $0 === part || $0.children.contains(part) }
    #expect(part.observationInfo.observerCount == 1 + totalsThatReadIt + (covered.contains(part.id) ? 2 : 0))
  }

  private func replay(_ changes: ChangeSet) {
    setCount += 1
    for record in changes {
      // An undo may restore an object before it brings it back, and that is not recorded.
      guard let id = (record.object as? Part)?.id, !isRestoring || covered.contains(id) else { continue }
      let value = replayed[id][record.key]?.applying(record.change)
      #expect(value != nil, "\(record)")
      replayed[id][record.key] = value
    }

    let state = pool.map(\.state)
    let reachable = reachable(from: [0], in: state)
    for part in pool {
      let path = changes.path(to: part)
      #expect(path.map { leads($0[...], from: 0, to: part.id, in: state) } ?? !reachable.contains(part.id))
    }
  }

  private func leads(_ path: ArraySlice<String>, from start: Int, to end: Int, in state: State) -> Bool {
    guard let key = path.first else { return start == end }
    return (state[start][key]?.parts ?? []).contains { steps, id in
      path.dropFirst().starts(with: steps) && leads(path.dropFirst(1 + steps.count), from: id, to: end, in: state)
    }
  }

  private func reachable(from start: Set<Int>, in state: State) -> Set<Int> {
    var (found, unvisited) = (start, Array(start))
    while let id = unvisited.popLast() {
      for (key, value) in state[id] where key != "friend" {
        unvisited += value.parts.map(\.id).filter { found.insert($0).inserted }
      }
    }
    return found
  }
}
