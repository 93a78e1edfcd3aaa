/// Pins a dependent to some properties of one object, without making a node and an edge for each in advance.
///
/// Most properties of a large document are never written, and their nodes would be most of what a journal costs. So an
/// empty slot is only flagged, and this is filed under the object's address. A write to a flagged slot fills it, and
/// whoever fills one makes the edges.
@usableFromInline
final class LazyPins {
  /// Which properties of a class to pin to.
  final class Properties {
    fileprivate let offsets: [Int]
    /// Gives the slot at the offset with this index a node of its own, unless it has one.
    fileprivate let fill: (_ index: Int, _ owner: AnyObject) -> Void

    init(at offsets: [Int], fill: @escaping (Int, AnyObject) -> Void) {
      (self.offsets, self.fill) = (offsets, fill)
    }
  }

  /// One part of the table, so that threads with unrelated documents seldom meet. Unchecked because it is locked.
  private final class Shard: @unchecked Sendable {
    /// Guards the table, and the fields of what is in it. It is taken after a journal's lock, and before the graph's.
    let lock: BriefLock = BriefLock()
    @exclusivity(unchecked) var firstByOwner: [WordKey: LazyPins] = [:]
  }

  private static let shards: [Shard] = (0..<16).map { _ in Shard() }

  private let dependent: Dependent
  private let properties: Properties
  private let owner: UInt
  @exclusivity(unchecked) private var edges: Edge?
  /// Those of another dependent, for the same object.
  @exclusivity(unchecked) private var next: LazyPins?

  /// The caller must call `unpin`, and keep the object alive until then.
  ///
  /// - Parameter atOnce: Makes all the nodes now. The object may then die, which the dependent hears from them.
  init(_ dependent: Dependent, to properties: Properties, of object: AnyObject, atOnce: Bool) {
    let address: UnsafeMutableRawPointer = Unmanaged.passUnretained(object).toOpaque()
    (self.dependent, self.properties, owner) = (dependent, properties, UInt(bitPattern: address))
    for (index, offset) in properties.offsets.enumerated() where atOnce || !Slot.canBeFlagged(address + offset) {
      properties.fill(index, object)
    }
    Self.withTable(for: owner) { table, key in
      var isWaiting: Bool = false
      for offset in properties.offsets {
        if Slot.flag(address + offset) { isWaiting = true } else { Slot.node(at: address + offset)?.borrow(addEdge) }
      }
      if isWaiting { next = table.updateValue(self, forKey: key) }
    }
  }

  func unpin() {
    let edges: Edge? = Self.withTable(for: owner) { table, key in
      if table[key] === self {
        table[key] = next.take()
        if table.isEmpty { table = [:] }
      } else if let previous: LazyPins = Self.all(from: table[key]).first(where: { $0.next === self }) {
        previous.next = next.take()
      }
      return self.edges.take()
    }
    if let edges { dependent.unpin(edges) }
  }

  /// Makes the edges that are waiting for a node, which has just been put in a flagged slot.
  static func pinAll(to node: Node) {
    guard let owner: UInt = node.ownerAddress else { return }
    let offset: Int = Int(UInt(bitPattern: node.slot) - owner)
    withTable(for: owner) { table, key in
      // One that another thread has filed just now has found the node itself.
      for pins in all(from: table[key]) where pins.properties.offsets.contains(offset) && !pins.hasEdge(from: node) {
        pins.addEdge(from: node)
      }
    }
  }

  /// Makes all the nodes of an object that anything is waiting for.
  @usableFromInline
  static func fillSlots(of object: AnyObject) {
    let wanted: [Properties] = withTable(for: UInt(bitPattern: ObjectIdentifier(object))) { table, key in
      all(from: table[key]).map(\.properties)
    }
    for properties in wanted {
      for index in properties.offsets.indices { properties.fill(index, object) }
    }
  }

  private func addEdge(from node: Node) {
    edges = dependent.pin(to: node, along: edges)
  }

  private func hasEdge(from node: Node) -> Bool {
    edges.map { sequence(first: $0, next: \.nextInput).contains { $0.hasSource(node) } } ?? false
  }

  private static func all(from first: LazyPins?) -> some Sequence<LazyPins> {
    sequence(state: first) { pins in exchange(&pins, with: pins?.next) }
  }

  @inline(__always)
  private static func withTable<Result>(for owner: UInt, _ body: (inout [WordKey: LazyPins], WordKey) -> Result)
    -> Result
  {
    // By page, since objects that were made together mostly belong together.
    let shard: Shard = shards[Int(owner / 4_096 % UInt(shards.count))]
    return shard.lock.withLock { body(&shard.firstByOwner, WordKey(Int(bitPattern: owner))) }
  }
}
