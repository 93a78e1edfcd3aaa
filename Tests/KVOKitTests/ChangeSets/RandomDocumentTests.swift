import KVOKit
import Testing

@Suite struct RandomDocumentTests {
  @Test(arguments: seeds(40)) func recordsRebuildTheGraphAndUndoReturnsToEveryPoint(seed: UInt64) {
    let census = Census()
    let diagnostics = Diagnostics.capture {
      let editor = RandomEditor(seed: seed, census)
      for _ in 0..<100 { editor.act() }
      editor.finish()
    }
    #expect(census.living == 0 && diagnostics.isEmpty)
  }
}

/// Edits a graph at random, and holds its change sets against a plain model. In two runs of three nobody else edits what
/// the history covers, and every undo and redo must then give exactly the document that was there before.
private final class RandomEditor {
  typealias State = [[String: ValueCopy]]
  typealias Document = [Int: [String: ValueCopy]]

  private var random: SeededGenerator
  private let pool: [Part]
  private let history: UndoHistory
  private var observations: [KeyValueObservation] = []
  /// One for each part, in every other run. In the rest, the observers of a part can be counted.
  private var inspectors: [Inspector] = []
  /// What replaying the records gives.
  private var replayed: State
  /// The objects that have been reachable in the present change set.
  private var covered: Set<Int> = [0]
  private var setCount = 0

  private let isAlone: Bool
  /// Whether an unrelated edit comes before each action, which makes undo look for conflicts where there are none.
  private let hasNoise: Bool
  private var (done, undone): ([Document], [Document]) = ([], [])
  private var (isRestoring, isFailing) = (false, false)

  init(seed: UInt64, _ census: Census) {
    random = SeededGenerator(state: seed)
    (isAlone, hasNoise) = (seed % 3 != 0, seed % 3 == 1)
    pool = (0..<(4 + random.below(9))).map { $0 % 3 == 2 ? SpecialPart($0, census) : Part($0, census) }
    replayed = pool.map(\.state)
    for part in pool { part.ignored = pool[pool.count - 1] }
    history = UndoHistory(of: pool[0], ignoring: [\Part.ignored])
    observations.append(pool[0].observeDeeply(ignoring: [\Part.ignored]) { [unowned self] in replay($0) })
    for part in pool {
      let keyPath: PartialKeyPath<Part> = [\Part.number, \Part.children, \Part.shared][random.below(3)]
      observations.append(
        part.observe(keyPaths: [keyPath]) { [unowned self] part, _, _ in
          guard !isAlone || !(isRestoring || isFailing) else { return }
          let trail = part.mutableArrayValue(for: \.trail)
          if trail.count < 3 { trail.append(part.number) } else { trail.removeAll() }
        })
      observations.append(part.onChange(of: \.total) { _, _ in })
    }
    if seed % 2 == 1 { inspectors = pool.map(Inspector.init) }
  }

  func finish() {
    while history.canUndo { go(back: true) }
    (observations, inspectors) = ([], [])
    history.withoutRecording { for part in pool { part.breakCycles() } }
  }

  // MARK: - Acting

  func act() {
    if hasNoise {
      history.withoutRecording { pool[0].noise.append(0) }
    }
    switch random.below(19) {
    case 0 where !inspectors.isEmpty: typeIntoInspector()
    case 0...4: edit { writeSomething() }
    case 5, 6: edit { withBatchedChanges { writeSeveral() } }
    case 7...9: edit { perform() }
    case 10: edit { withBatchedChanges { writeUnrecorded() } }
    case 11:
      guard let part = pool.filter({ !covered.contains($0.id) }).randomElement(using: &random) else { return }
      edit { write(to: part) }
    case 12:
      isFailing = true
      edit { throwHalfWay() }
      isFailing = false
    case 13...15: for _ in 0...random.below(4) { go(back: true) }
    default: for _ in 0...random.below(4) { go(back: false) }
    }
  }

  private func perform() {
    history.perform(["A", "B"][random.below(2)], coalescing: random.below(2) == 0) {
      writeSeveral()
      if random.below(3) == 0 { writeUnrecorded() }
      if random.below(3) == 0 { throwHalfWay() }
      if random.below(2) == 0 { writeSeveral() }
    }
  }

  /// The document is written only by the binding, which in `perform` is after the closure has returned.
  private func typeIntoInspector() {
    let id = covered.sorted()[random.below(covered.count)]
    let (inspector, text, isNamed) = (inspectors[id], "\(random.below(5))", random.below(2) == 0)
    edit { if isNamed { history.perform("Type") { inspector.text = text } } else { inspector.text = text } }
    #expect("\(pool[id].number)" == text)
  }

  private func throwHalfWay() {
    let before = pool.map(\.state)
    try? history.perform("Fails") {
      writeSeveral()
      if random.below(3) == 0 { history.withoutRecording { writeSeveral() } }
      throw Failure()
    }
    #expect(!isAlone || pool.map(\.state) == before)
  }

  private func writeUnrecorded() {
    if !isAlone { history.withoutRecording { writeSeveral() } }
  }

  private func writeSeveral() {
    for _ in 0...random.below(4) { writeSomething() }
  }

  private func writeSomething() {
    let part = pool[covered.sorted()[random.below(covered.count)]]
    write(to: part)
    #expect(part.total == part.children.reduce(part.number) { $0 + $1.number })
  }

  private func write(to part: Part) {
    RandomWrite(to: part, among: pool, using: &random).run()
    var unvisited = covered.contains(part.id) ? [part] : []
    while let state = unvisited.popLast()?.state {
      let ids = state.filter { $0.key != "friend" }.values.flatMap(\.parts).map(\.id)
      unvisited += ids.filter { covered.insert($0).inserted }.map { pool[$0] }
    }
  }

  // MARK: - Checking

  /// As of the last check.
  private var document: Document {
    Dictionary(uniqueKeysWithValues: covered.map { ($0, replayed[$0]) })
  }

  private func edit(_ body: () -> Void) {
    let before = document
    if isAlone { history.markSaved() }
    check(after: body)
    guard isAlone else { return }
    if history.hasUnsavedChanges { (done, undone) = (done + [before], []) } else { #expect(document == before) }
    #expect(history.canUndo == !done.isEmpty && history.canRedo == !undone.isEmpty)
  }

  private func go(back: Bool) {
    let (before, go) = (document, back ? history.undo : history.redo)
    isRestoring = true
    check { if random.below(3) == 0 { withBatchedChanges(go) } else { go() } }
    isRestoring = false
    guard isAlone else { return }
    let expected = back ? done.popLast() : undone.popLast()
    let (now, wanted) = (document, expected ?? before)
    let wrong = wanted.flatMap { id, values in values.filter { now[id]?[$0] != $1 }.map { "\(id).\($0.key)" } }
    #expect(wrong == [])
    if expected != nil { if back { undone.append(before) } else { done.append(before) } }
  }

  /// Runs what makes at most one change set, and then compares everything.
  private func check(after body: () -> Void) {
    setCount = 0
    body()
    let actual = pool.map(\.state)
    covered = reachable(from: [0], in: actual)
    #expect(setCount <= 1)
    for id in covered { #expect(replayed[id] == actual[id]) }
    replayed = actual
    checkInvariants(pool)

    for inspector in inspectors { inspector.check() }
    guard inspectors.isEmpty else { return }
    let part = pool[random.below(pool.count)]
    let totalsThatReadIt = pool.count { $0 === part || $0.children.contains(part) }
    #expect(part.observationInfo.observerCount == 1 + totalsThatReadIt + (covered.contains(part.id) ? 2 : 0))
  }

  private func replay(_ changes: ChangeSet) {
    setCount += 1
    for record in changes {
      guard let id = (record.object as? Part)?.id, record.key != "noise" else { continue }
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
