import KVOKit
import Testing

private final class Node: KeyValueObservable {
  @Observed var value: Int = 0
  @Observed var left: Node?
  @Observed var right: Node?
  private let life: Census.Member

  var preferred: Node? { value.isMultiple(of: 2) ? left : right }
  var diamond: Int? { value + (left?.value ?? 0) + (right?.value ?? 0) + (left?.right?.value ?? 0) }
  var optionalValue: Int? { value }

  init(_ census: Census) {
    life = census.member()
  }
}

/// Random operations on a random graph, with every observer checked against what polling its path gives.
private final class Simulation {
  private final class Watcher {
    let poll: () -> Int?
    var observation: KeyValueObservation?
    var last: Int?
    var calls: Int = 0
    var isRunning: Bool = false
    var isCancelled: Bool = false

    init(poll: @escaping () -> Int?) {
      (self.poll, last) = (poll, poll())
    }
  }

  private let derivedPaths: [KeyPath<Node, Int?>] = [
    \.optionalValue, \.left?.value, \.left?.right?.value, \.right?.right?.right?.value, \.preferred?.value,
    \.preferred?.preferred?.diamond, \.diamond,
  ]
  private let census: Census
  private var random: SeededGenerator
  private var nodes: [Node]
  private var watchers: [Watcher] = []
  /// How many more operations handlers may perform in this step, so that every step ends.
  private var handlerBudget: Int = 0
  private var writes: Int = 0

  init(seed: UInt64, census: Census) {
    self.census = census
    random = SeededGenerator(state: seed)
    nodes = (0..<5).map { _ in Node(census) }
  }

  func step() {
    (handlerBudget, writes) = (random.below(3) == 0 ? 8 : 0, 0)
    for watcher in watchers { watcher.calls = 0 }
    let isBatch: Bool = random.below(5) == 0
    let isQuiet: Bool = handlerBudget == 0
    if isBatch {
      withBatchedChanges { for _ in 0..<4 { operate() } }
    } else {
      operate()
    }
    for watcher in watchers {
      #expect(watcher.last == watcher.poll(), "the last new value is what is stored")
      #expect(watcher.calls <= (isQuiet ? min(writes, 1) : writes), "at most one call for each write or batch")
    }
  }

  func finish() {
    for node in nodes { (node.left, node.right) = (nil, nil) }
    for watcher in watchers { watcher.observation = nil }
    #expect(nodes.map(\.observationInfo.observerCount) == nodes.map { _ in 0 })
  }

  private func operate() {
    let node: Node = nodes[random.below(nodes.count)]
    let other: Node? = random.below(5) == 0 ? nil : nodes[random.below(nodes.count)]
    let choice: Int = random.below(12)
    if choice < 9 { writes += 1 }
    switch choice {
    case 0...2: node.value = random.below(50)
    case 3: node.value += 1
    case 4: node.withChange(of: \.value) { node.value = random.below(50) }
    case 5, 6: node.left = other
    case 7: node.right = other
    case 8: node.right = Node(census)
    case 9 where !watchers.isEmpty:
      let watcher: Watcher = watchers.remove(at: random.below(watchers.count))
      watcher.isCancelled = true
      watcher.observation = nil
    default: subscribe(to: node)
    }
  }

  private func subscribe(to node: Node) {
    var options: ObservingOptions = [.old, .new]
    if random.below(2) == 0 { options.insert(.initial) }
    if random.below(4) == 0 { options.insert(.prior) }
    let path: KeyPath<Node, Int?>? = random.below(3) == 0 ? nil : derivedPaths[random.below(derivedPaths.count)]
    let watcher = Watcher { path.map { node[keyPath: $0] } ?? node.value }
    let life: Census.Member = census.member()

    func hear<Value>(_ change: KeyValueChange<Value>, old: Int??, new: Int??) {
      life.keep()
      #expect(!watcher.isRunning && !watcher.isCancelled)
      watcher.isRunning = true
      if change.isPrior {
        #expect(old == .some(watcher.poll()), "a prior notification has the value that is still stored")
      } else if !change.isInitial {
        #expect(old == .some(watcher.last), "each old value is the previous new one")
        watcher.calls += 1
      }
      if !change.isPrior { watcher.last = new ?? nil }
      if handlerBudget > 0, random.below(2) == 0 {
        handlerBudget -= 1
        operate()
      }
      watcher.isRunning = false
    }
    watcher.observation =
      path.map { node.observe($0, options: options) { hear($1, old: $1.oldValue, new: $1.newValue) } }
      ?? node.observe(\.value, options: options) { hear($1, old: $1.oldValue.map { $0 }, new: $1.newValue.map { $0 }) }
    watchers.append(watcher)
  }
}

struct RandomGraphTests {
  @Test(arguments: 0..<60 as Range<UInt64>)
  func observersAgreeWithPollingAndNothingIsKept(seed: UInt64) {
    let census = Census()
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      let simulation = Simulation(seed: seed, census: census)
      for _ in 0..<200 { simulation.step() }
      simulation.finish()
    }
    #expect(diagnostics == [])
    #expect(census.living == 0)
  }
}
