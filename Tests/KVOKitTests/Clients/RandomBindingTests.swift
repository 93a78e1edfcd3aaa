import KVOKit
import Testing

/// Not `Equatable`, so that nothing can settle by comparing values.
private struct Opaque {
  var number: Int
}

private struct Pair {
  var bound: Opaque = Opaque(number: 1)
  var sibling: Int = 0
}

private final class Node: KeyValueObservable {
  /// Which of the properties is the bound one.
  var path: ReferenceWritableKeyPath<Node, Opaque> = \.stored
  var refusesEvenNumbers: Bool = false
  @Observed var stored: Opaque = Opaque(number: 1) {
    didSet { if refusesEvenNumbers, stored.number.isMultiple(of: 2) { stored.number += 1 } }
  }
  @Observed var pair: Pair = Pair() {
    didSet { if refusesEvenNumbers, pair.bound.number.isMultiple(of: 2) { pair.bound.number += 1 } }
  }
  @ObservedAtomic var atomic: Opaque = Opaque(number: 1) {
    didSet { if refusesEvenNumbers, atomic.number.isMultiple(of: 2) { atomic.number += 1 } }
  }

  var number: Int { self[keyPath: path].number }
}

/// Nodes, the bindings between them, and what each node must hold once they have settled.
private final class Network {
  enum Shape: CaseIterable {
    case chain, star, tree, ring, oneWayRing, mesh, oneWayTree, oneWayMesh
  }

  var random: SeededGenerator
  private(set) var nodes: [Node] = []
  private var tokens: [KeyValueObservation] = []
  private var targets: [[Int]] = []
  private var expected: [Int] = []
  private var lastNumber: Int = 1
  private var observerWritesLeft: Int = 0
  private var notifications: Int = 0

  private let paths: [ReferenceWritableKeyPath<Node, Opaque>]

  init(_ shape: Shape, seed: UInt64, isMixed: Bool) {
    paths = isMixed ? [\.stored, \.atomic] + (isFallback ? [] : [\.pair.bound]) : [\.stored]
    random = SeededGenerator(state: seed)
    // Some are longer than handlers may nest, so that their notifications wait.
    let size = random.below(8) == 0 ? 40 : 2 + random.below(6)
    for _ in 0..<size { addNode() }
    let isBatched = random.below(2) == 0
    if isBatched { withBatchedChanges { connect(as: shape) } } else { connect(as: shape) }
  }

  private func connect(as shape: Shape) {
    let isTwoWay = ![.oneWayRing, .oneWayTree, .oneWayMesh].contains(shape)
    var links: [(Int, Int)] = nodes.indices.dropFirst().map { index in
      switch shape {
      case .star: (0, index)
      case .chain, .ring, .oneWayRing, .oneWayMesh: (index - 1, index)
      case .tree, .mesh, .oneWayTree: (random.below(index), index)
      }
    }
    if [.ring, .oneWayRing, .oneWayMesh].contains(shape) { links.append((nodes.count - 1, 0)) }
    for (from, to) in links.shuffled(using: &random) { bind(from, to, isTwoWay: isTwoWay) }
    guard shape == .mesh || shape == .oneWayMesh else { return }
    for _ in 0..<3 { bind(anyNode(), anyNode(), isTwoWay: random.below(2) == 0) }
  }

  func anyNode() -> Int { random.below(nodes.count) }

  /// Adds a node with an observer, which is attached before its bindings and sometimes writes to another node.
  @discardableResult
  func addNode() -> Int {
    nodes.append(Node())
    nodes[nodes.count - 1].path = paths[random.below(paths.count)]
    targets.append([])
    expected.append(1)
    addObserver(to: nodes.count - 1)
    return nodes.count - 1
  }

  func addObserver(to index: Int) {
    let observer = nodes[index].observe(nodes[index].path) { [unowned self] _, _ in
      notifications += 1
      guard observerWritesLeft > 0, random.below(3) == 0 else { return }
      observerWritesLeft -= 1
      write()
    }
    tokens.append(observer)
  }

  func bind(_ from: Int, _ to: Int, isTwoWay: Bool) {
    let (source, target) = (nodes[from], nodes[to])
    tokens.append(
      isTwoWay
        ? source.bindBothWays(source.path, to: target, target.path) : source.bind(source.path, to: target, target.path))
    expect(expected[from], downstreamOf: to)
    targets[from].append(to)
    if isTwoWay { targets[to].append(from) }
  }

  /// Writes a number that no node has held yet. A node that no binding reads takes any value, so it is left alone.
  func write() {
    let index = nodes.indices.filter { !targets[$0].isEmpty }.randomElement(using: &random)!
    lastNumber += 10
    // A `didSet` that corrects an outside write makes another one, after the observers' writes, so that is avoided.
    let number = nodes[index].refusesEvenNumbers ? lastNumber : lastNumber + random.below(2)
    let isRefused = nodes.contains { $0.refusesEvenNumbers } && number.isMultiple(of: 2)
    expect(isRefused ? number + 1 : number, downstreamOf: index)
    nodes[index][keyPath: nodes[index].path] = Opaque(number: number)
    // This must change nothing, whichever writes are on their way.
    if paths.count > 1 { nodes[anyNode()].pair.sibling += 1 }
  }

  private func expect(_ number: Int, downstreamOf start: Int) {
    var (waiting, seen) = ([start], Set([start]))
    while let index = waiting.popLast() {
      expected[index] = number
      waiting += targets[index].filter { seen.insert($0).inserted }
    }
  }

  /// Runs `action`, during which observers may write, and returns whether all settled quickly on the right values.
  func settles(observerWrites: Int, after action: () -> Void) -> Bool {
    (observerWritesLeft, notifications) = (observerWrites, 0)
    let diagnostics = Diagnostics.capture(action)
    observerWritesLeft = 0
    #expect(diagnostics == [] && notifications <= 40 * nodes.count)
    #expect(nodes.map(\.number) == expected)
    checkInvariants(nodes)
    return diagnostics == [] && nodes.map(\.number) == expected
  }
}

struct RandomBindingTests {
  @Test(arguments: Network.Shape.allCases, [false, true])
  fileprivate func everyNetworkSettlesOnTheLatestWrite(shape: Network.Shape, isMixed: Bool) throws {
    for seed in seeds(40) {
      let network = Network(shape, seed: seed, isMixed: isMixed)
      for _ in 0..<3 { network.addObserver(to: network.anyNode()) }
      // A correction cannot go back up a one-way tree, so there the order of arrival would decide what is right.
      if shape != .oneWayTree, seed.isMultiple(of: 2) {
        for _ in 0..<2 { network.nodes[network.anyNode()].refusesEvenNumbers = true }
      }
      let size = network.nodes.count
      for step in 0..<10 {
        let isBatch = network.random.below(2) == 0
        let bindsInBatch = isBatch && network.random.below(3) == 0
        let hasSettled = network.settles(observerWrites: bindsInBatch ? 0 : network.random.below(4)) {
          guard isBatch else { return network.write() }
          withBatchedChanges {
            for _ in 0...network.random.below(4) {
              network.write()
              guard bindsInBatch, network.random.below(2) == 0 else { continue }
              let (source, isTwoWay) = (network.random.below(size), network.random.below(2) == 0)
              network.bind(source, network.addNode(), isTwoWay: isTwoWay)
            }
          }
        }
        try #require(hasSettled, "seed \(seed), step \(step)")
      }
    }
  }
}
