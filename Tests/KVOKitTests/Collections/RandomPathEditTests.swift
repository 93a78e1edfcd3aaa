import KVOKit
import Testing

private final class Shelf: KeyValueObservable {
  @Observed var stored: [Int] = []
  @ObservedAtomic var atomic: [Int] = []
  @ObservedManually var manual: [Int] = []
  @Observed var limit: Int = 0

  @Arranged(\Shelf.stored, where: { shelf, number in number % 5 != shelf.limit }, sortedBy: { _, number in -number })
  var arranged: [Int]
  @Mapped(\Shelf.arranged, { _, number in number }) var mapped: [Int]

  var computed: [Int] {
    get { stored }
    set { stored = newValue }
  }

  var accessed: [Int] {
    get {
      accessValue(for: \.accessed)
      return stored
    }
    set { stored = newValue }
  }
}

/// Has a link of every kind to one of its shelves.
private final class Room: KeyValueObservable {
  let shelves: [Shelf]
  @Observed var stored: Shelf
  @ObservedWeak var weak: Shelf?
  @ObservedAtomic var atomic: Smuggled<Shelf>
  @Observed var list: [Shelf]
  @Computed(\Room.stored) var cached: Shelf

  init(_ shelves: [Shelf]) {
    self.shelves = shelves
    stored = shelves[0]
    atomic = Smuggled(value: shelves[0])
    list = shelves
    weak = shelves[0]
  }
}

/// What an observer knows of an array from its notifications alone.
private final class Replica {
  let read: () -> [Int]
  /// Whether a batch must reach the observer as one call.
  let hearsBatchOnce: Bool
  var elements: [Int]?
  var calls: Int = 0
  var observation: KeyValueObservation?

  init(hearsBatchOnce: Bool, read: @escaping () -> [Int]) {
    (self.hearsBatchOnce, self.read, elements) = (hearsBatchOnce, read, read())
  }
}

/// Writes to arrays in every way, nested at random in batches, brackets, mutations and handlers.
private final class Program {
  private typealias ArrayPath = ReferenceWritableKeyPath<Shelf, [Int]>

  private var random: SeededGenerator
  private let room: Room = Room([Shelf(), Shelf()])
  private let history: UndoHistory
  private let written: [ArrayPath]
  private let observed: [KeyPath<Shelf, [Int]>]
  private var replicas: [Replica] = []
  private var lastNumber: Int = 0
  private var handlerStepsLeft: Int = 0

  init(seed: UInt64) {
    random = SeededGenerator(state: seed)
    history = UndoHistory(of: room)
    let families: [[ArrayPath]] = [
      [\.stored], [\.stored, \.computed], [\.stored, \.accessed], [\.atomic], [\.manual],
    ]
    written = families[Int(seed % 5)]
    observed = written + (written[0] == \.stored ? [\.arranged, \.mapped] : [])
    for _ in 0..<4 { addReplica() }
  }

  func runTurn() {
    for replica in replicas { replica.calls = 0 }
    if random.below(4) == 0 {
      handlerStepsLeft = 0
      withBatchedChanges { takeSteps(depth: 1) }
      #expect(replicas.allSatisfy { $0.calls <= 1 || !$0.hearsBatchOnce })
    } else {
      handlerStepsLeft = random.below(3)
      takeStep(depth: 0)
    }
    for replica in replicas { #expect(replica.elements == replica.read()) }
  }

  func checkLiveCollectionsAndGraph() {
    for shelf in room.shelves {
      #expect(shelf.mapped == shelf.stored.filter { $0 % 5 != shelf.limit }.sorted(by: >))
    }
    checkInvariants([room] + room.shelves)
  }

  // MARK: - Writing

  private func takeSteps(depth: Int) {
    for _ in 0...random.below(4) { takeStep(depth: depth) }
  }

  private func takeStep(depth: Int) {
    let (shelf, path): (Shelf, ArrayPath) = (room.shelves[random.below(5) / 4], pick(from: written))
    lastNumber += 1
    switch random.below(depth < 3 ? 19 : 14) {
    case 0..<5 where path != \.manual: edit(shelf.mutableArrayValue(for: path))
    case 0..<7 where path == \.manual: shelf.withChange(of: path) { shelf.manual.append(lastNumber) }
    case 5: shelf[keyPath: path].append(lastNumber)
    case 6: shelf[keyPath: path] = shelf[keyPath: path].dropFirst() + [lastNumber]
    case 7 where path != \.atomic: announceInsertion(into: path, of: shelf)
    case 8: relink(to: pick(from: room.shelves))
    case 9: shelf.limit = random.below(5)
    case 10: _ = shelf[keyPath: pick(from: observed)]
    case 11: if random.below(3) == 0 { history.redo() } else { history.undo() }
    case 12: addReplica()
    case 13 where replicas.count > 3: replicas.remove(at: random.below(replicas.count)).observation?.invalidate()
    case 14: withBatchedChanges { takeSteps(depth: depth + 1) }
    case 15, 16: mutate(&Account().balance) { takeSteps(depth: depth + 1) }
    case 17 where path != \.atomic: shelf.withChange(of: path) { takeSteps(depth: depth + 1) }
    case 18:
      try? history.perform("Failing") {
        takeSteps(depth: depth + 1)
        throw Failure()
      }
    default: break
    }
  }

  /// Makes the notifications of `body` wait, without merging them as a batch would.
  private func mutate(_: inout Int, _ body: () -> Void) {
    body()
  }

  private func edit(_ proxy: ArrayProxy<Shelf, Int>) {
    switch proxy.isEmpty ? 0 : random.below(6) {
    case 0, 1: proxy.insert(lastNumber, at: random.below(proxy.count + 1))
    case 2: proxy[random.below(proxy.count)] = lastNumber
    case 3: proxy.move(from: random.below(proxy.count), to: random.below(proxy.count))
    case 4: proxy.replaceSubrange(0..<min(2, proxy.count), with: [lastNumber])
    default: proxy.removeAll { $0.isMultiple(of: 3) }
    }
  }

  private func announceInsertion(into path: ArrayPath, of shelf: Shelf) {
    let index: Int = random.below(shelf[keyPath: path].count + 1)
    // The handlers of the array behind a computed one run inside the bracket, and must not make the announcement wrong.
    let stepsLeft: Int = exchange(&handlerStepsLeft, with: 0)
    shelf.willChange(.insertion, valuesAt: RangeSet(index..<index + 1), for: path)
    shelf[keyPath: path].insert(lastNumber, at: index)
    handlerStepsLeft = stepsLeft
    shelf.didChange(.insertion, valuesAt: RangeSet(index..<index + 1), for: path)
  }

  private func relink(to shelf: Shelf) {
    switch random.below(4) {
    case 0: room.stored = shelf
    case 1: room.weak = shelf
    case 2: room.atomic = Smuggled(value: shelf)
    default: room.mutableArrayValue(for: \.list)[0] = shelf
    }
  }

  // MARK: - Observing

  private func addReplica() {
    let end: KeyPath<Shelf, [Int]> = pick(from: observed)
    guard random.below(4) > 0 else { return addReplica(of: end, from: room.shelves[0], endingIn: end) }
    let link: KeyPath<Room, Shelf> = pick(from: [\.stored, \.weak!, \.atomic.value, \.list[0], \.cached])
    addReplica(of: link.appending(path: end), from: room, endingIn: end)
  }

  private func addReplica<Root: KeyValueObservable>(
    of path: KeyPath<Root, [Int]>, from root: Root, endingIn end: KeyPath<Shelf, [Int]>
  ) {
    let takesDifferences: Bool = random.below(3) == 0
    // A live collection's move is two edits.
    let isOneCall: Bool = end != \.atomic && (takesDifferences || written.contains { $0 == end })
    let replica = Replica(hearsBatchOnce: isOneCall) { root[keyPath: path] }
    replicas.append(replica)
    if takesDifferences {
      replica.observation = root.observeDifferences(of: path) { [unowned self, unowned replica] difference in
        update(replica, to: replica.elements?.applying(difference))
      }
    } else {
      let options: ObservingOptions = random.below(3) == 0 ? [.old, .new, .prior] : [.old, .new]
      replica.observation = root.observe(path, options: options) { [unowned self, unowned replica] _, change in
        if !change.isPrior { update(replica, to: replica.elements?.replaying([change])) }
      }
    }
  }

  private func update(_ replica: Replica, to elements: [Int]?) {
    replica.elements = elements
    replica.calls += 1
    guard handlerStepsLeft > 0, random.below(2) == 0 else { return }
    handlerStepsLeft -= 1
    takeStep(depth: 1)
  }

  private func pick<Choice>(from choices: [Choice]) -> Choice {
    choices[random.below(choices.count)]
  }
}

@Suite struct RandomPathEditTests {
  @Test(arguments: seeds(600)) func theNotificationsOfAnyPathReplayToItsArray(seed: UInt64) {
    let program = Program(seed: seed)
    for _ in 0..<25 { program.runTurn() }
    program.checkLiveCollectionsAndGraph()
  }
}
