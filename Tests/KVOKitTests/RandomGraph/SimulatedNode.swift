import KVOKit

/// An object with one property of each kind.
final class SimulatedNode: KeyValueObservable, CustomStringConvertible {
  @Observed var value: Int = 0
  @Observed var left: SimulatedNode?
  @Observed var right: SimulatedNode?
  @ObservedWeak var peer: SimulatedNode?
  @ObservedManually var manual: Int = 0
  @ObservedAtomic var atomic: Int = 0
  @Observed var items: [Int] = [0, 1]
  @ObservedAtomic var atomicItems: [Int] = [0, 1]
  @Observed var tags: Set<Int> = []
  @Observed var children: [SimulatedNode] = []
  /// The target of at most one one-way binding.
  @Observed var mirror: Int = 0
  /// One end of at most one two-way binding.
  @Observed var twin: Int = 0

  @Computed({ (node: SimulatedNode) in node.evaluate("diamond") { node.diamond } }) var cachedDiamond: Int
  @Computed({ (node: SimulatedNode) in node.evaluate("mixture") { node.mixture / 2 } }) var cachedMixture: Int
  @Computed({ (node: SimulatedNode) in node.evaluate("evenItems") { node.evenItems } }) var cachedEvenItems: [Int]
  @Computed(\SimulatedNode.preferred) var cachedPreferred: SimulatedNode?
  /// Reads other cached values, and not always the same ones.
  @Computed({ (node: SimulatedNode) in
    node.evaluate("layered") {
      (node.cachedPreferred?.cachedDiamond ?? node.cachedEvenItems.count) + node.cachedMixture
    }
  }) var cachedLayered: Int

  @Arranged(
    \SimulatedNode.leftOrSelf.items, where: { node, item in item >= node.manual / 4 },
    sortedBy: { _, item in item / 3 },
    ascending: { $0.atomic.isMultiple(of: 2) })
  var arrangedItems: [Int]
  @Arranged(\SimulatedNode.children, where: { $1.peer !== $0 }, sortedBy: { $1.cachedDiamond })
  var arrangedChildren: [SimulatedNode]
  @Aggregated(\SimulatedNode.arrangedChildren, sumOf: \.mixture) var aggregatedMixture: Int
  @Aggregated(\SimulatedNode.atomicItems, sumOf: { $0 }) var aggregatedItems: Int
  @Aggregated(\SimulatedNode.tags, countWhere: { $0 < 3 }) var aggregatedTags: Int

  /// How often each formula has run.
  var evaluations: [String: Int] = [:]
  let description: String
  private let life: Census.Member

  var preferred: SimulatedNode? { value.isMultiple(of: 2) ? left : right }
  var leftOrSelf: SimulatedNode { left ?? self }
  var diamond: Int { value + (left?.value ?? 0) + (right?.value ?? 0) + (left?.right?.value ?? 0) }
  var mixture: Int { value + manual + atomic + (peer?.manual ?? 0) }
  var childTotal: Int { children.reduce(0) { $0 + $1.value } }
  var evenItems: [Int] { items.filter { $0.isMultiple(of: 2) } }

  var halfMixture: Int { mixture / 2 }
  var layered: Int { (preferred?.diamond ?? evenItems.count) + halfMixture }

  var largeItems: [Int] {
    leftOrSelf.items.filter { $0 >= manual / 4 }.stablySorted(ascending: atomic.isMultiple(of: 2)) { $0 / 3 }
  }
  var childMixture: Int { children.filter { $0.peer !== self }.reduce(0) { $0 + $1.mixture } }
  var itemTotal: Int { atomicItems.reduce(0, +) }
  var lowTags: Int { tags.count { $0 < 3 } }

  private func evaluate<Value>(_ name: String, _ formula: () -> Value) -> Value {
    evaluations[name, default: 0] += 1
    return formula()
  }

  init(_ name: String, _ census: Census) {
    (description, life) = (name, census.member())
  }
}

extension [Int] {
  /// Differs for arrays in another order.
  fileprivate var digest: Int { reduce(0) { $0 &* 31 &+ $1 } }
}

/// One stored property of one node.
struct SimulatedProperty: Hashable {
  let node: String
  let keyPath: AnyKeyPath

  var isAtomic: Bool { keyPath == \SimulatedNode.atomic || keyPath == \SimulatedNode.atomicItems }
  var isBound: Bool { keyPath == \SimulatedNode.mirror || keyPath == \SimulatedNode.twin }

  init(_ node: SimulatedNode, _ keyPath: AnyKeyPath) {
    (self.node, self.keyPath) = (node.description, keyPath)
  }
}

/// Notes the properties that a path reads, without the help of the library's own tracking.
final class ReadLog {
  private(set) var properties: [SimulatedProperty] = []

  @discardableResult
  func callAsFunction<Value>(_ node: SimulatedNode?, _ keyPath: KeyPath<SimulatedNode, Value>) -> Value? {
    guard let node else { return nil }
    properties.append(SimulatedProperty(node, keyPath))
    return node[keyPath: keyPath]
  }

  func link(_ node: SimulatedNode?, _ keyPaths: KeyPath<SimulatedNode, SimulatedNode?>...) -> SimulatedNode? {
    keyPaths.reduce(node) { self($0, $1) ?? nil }
  }

  fileprivate func preferred(of node: SimulatedNode?) -> SimulatedNode? {
    link(node, self(node, \.value)?.isMultiple(of: 2) == true ? \.left : \.right)
  }

  fileprivate func diamond(of node: SimulatedNode?) {
    for corner in [node, link(node, \.left), link(node, \.right), link(node, \.left, \.right)] { self(corner, \.value) }
  }
}

/// A key path, with a second account of what it reads.
struct SimulatedPath<Value: Equatable> {
  let name: String
  let keyPath: KeyPath<SimulatedNode, Value>
  let form: Forecast.Form
  let trace: (ReadLog, SimulatedNode) -> Void

  static func stored(_ name: String, _ keyPath: KeyPath<SimulatedNode, Value>) -> Self {
    Self(name: name, keyPath: keyPath, form: .stored) { read, node in read(node, keyPath) }
  }

  /// - Parameter trace: Must read the property at the path's end last.
  static func nested(
    _ name: String, _ keyPath: KeyPath<SimulatedNode, Value>, trace: @escaping (ReadLog, SimulatedNode) -> Void
  ) -> Self {
    Self(name: name, keyPath: keyPath, form: .nested, trace: trace)
  }

  static func computed(
    _ name: String, _ keyPath: KeyPath<SimulatedNode, Value>, trace: @escaping (ReadLog, SimulatedNode) -> Void
  ) -> Self {
    Self(name: name, keyPath: keyPath, form: .computed, trace: trace)
  }

  func reads(from node: SimulatedNode) -> [SimulatedProperty] {
    let log = ReadLog()
    trace(log, node)
    return log.properties
  }
}

struct SimulatedPaths {
  /// The source of a one-way binding is one of these, so that bindings form no loop.
  let numbers: [SimulatedPath<Int>] = [
    .stored("value", \.value), .stored("manual", \.manual), .stored("atomic", \.atomic),
    .computed("diamond", \.diamond) { read, node in read.diamond(of: node) },
    .computed("items.count", \.items.count) { read, node in read(node, \.items) },
    .computed("tags.count", \.tags.count) { read, node in read(node, \.tags) },
    .computed("childTotal", \.childTotal) { read, node in
      for child in read(node, \.children) ?? [] { read(child, \.value) }
    },
    .computed("mixture", \.mixture) { read, node in
      for keyPath in [\SimulatedNode.value, \.manual, \.atomic] { read(node, keyPath) }
      read(read.link(node, \.peer), \.manual)
    },
  ]

  /// Each cached value, and its formula as a plain getter.
  let cachedNumbers: [(name: String, cached: KeyPath<SimulatedNode, Int>, plain: KeyPath<SimulatedNode, Int>)] = [
    ("cachedDiamond", \.cachedDiamond, \.diamond), ("cachedMixture", \.cachedMixture, \.halfMixture),
    ("cachedLayered", \.cachedLayered, \.layered),
    ("cachedEvenItems.count", \.cachedEvenItems.count, \.evenItems.count),
    ("aggregatedMixture", \.aggregatedMixture, \.childMixture), ("aggregatedItems", \.aggregatedItems, \.itemTotal),
    ("aggregatedTags", \.aggregatedTags, \.lowTags),
    ("arrangedItems.digest", \.arrangedItems.digest, \.largeItems.digest),
  ]

  let boundNumbers: [SimulatedPath<Int>] = [.stored("mirror", \.mirror), .stored("twin", \.twin)]

  let optionals: [SimulatedPath<Int?>] = [
    .nested("left.value", \.left?.value) { read, node in read(read.link(node, \.left), \.value) },
    .nested("left.manual", \.left?.manual) { read, node in read(read.link(node, \.left), \.manual) },
    .nested("right.atomic", \.right?.atomic) { read, node in read(read.link(node, \.right), \.atomic) },
    .nested("peer.value", \.peer?.value) { read, node in read(read.link(node, \.peer), \.value) },
    .nested("left.peer.right.value", \.left?.peer?.right?.value) { read, node in
      read(read.link(node, \.left, \.peer, \.right), \.value)
    },
    .nested("right.right.right.value", \.right?.right?.right?.value) { read, node in
      read(read.link(node, \.right, \.right, \.right), \.value)
    },
    .nested("preferred.value", \.preferred?.value) { read, node in read(read.preferred(of: node), \.value) },
    .computed("preferred.preferred.diamond", \.preferred?.preferred?.diamond) { read, node in
      read.diamond(of: read.preferred(of: read.preferred(of: node)))
    },
  ]

  let arrays: [SimulatedPath<[Int]>] = [
    .stored("items", \.items), .stored("atomicItems", \.atomicItems),
    .nested("leftOrSelf.items", \.leftOrSelf.items) { read, node in read(read.link(node, \.left) ?? node, \.items) },
    .computed("evenItems", \.evenItems) { read, node in read(node, \.items) },
  ]

  let sets: [SimulatedPath<Set<Int>>] = [
    .stored("tags", \.tags),
    .nested("leftOrSelf.tags", \.leftOrSelf.tags) { read, node in read(read.link(node, \.left) ?? node, \.tags) },
  ]
}
