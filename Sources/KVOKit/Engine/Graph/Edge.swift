import Synchronization

/// Says that a dependent depends on a node, its source.
///
/// An edge is in two lists: the source's dependents and, unless it is pinned, the dependent's inputs. It keeps neither end
/// alive, except for a pinned dependent, and a source that `isOwnedByEdges`. Each end takes its edges out under
/// the graph lock as it dies, so whatever can be reached under that lock is still there.
///
/// Edges are allocated by hand, since following counted references would cost more than all else in an update. The
/// dependent frees them. This file is the only one that sees the pointers.
struct Edge: Equatable, BitwiseCopyable {
  private struct Fields: ~Copyable {
    /// Atomic because the dependent compares it without the lock, while the source may be dying on another thread.
    let source: Atomic<Unmanaged<Node>?> = Atomic(nil)
    var dependent: Unmanaged<Dependent>
    var version: Version = .initial
    var nextInput: Edge?
    var nextDependent: Edge?
    /// That of the first edge is the last, so that a node needs one word for its list.
    var previousDependent: Edge?
    let isWrittenByDependent: Atomic<Bool> = Atomic(false)
  }

  private let address: UnsafeMutableRawPointer
  private var fields: UnsafeMutablePointer<Fields> { address.assumingMemoryBound(to: Fields.self) }

  /// Makes an edge that has no source yet.
  init(to dependent: Dependent) {
    let fields: UnsafeMutablePointer<Fields> = .allocate(capacity: 1)
    fields.initialize(to: Fields(dependent: .passUnretained(dependent)))
    address = UnsafeMutableRawPointer(fields)
  }

  /// Nil once the source has died. The caller must hold the graph lock, for this and the next two.
  var source: Unmanaged<Node>? { fields.pointee.source.load(ordering: .relaxed).map { KeptUnderLock.keep($0) } }
  var dependent: Unmanaged<Dependent> { KeptUnderLock.keep(fields.pointee.dependent) }
  var nextDependent: Edge? { fields.pointee.nextDependent }

  /// Needs no lock.
  var sourceKey: WordKey { WordKey(Int(bitPattern: fields.pointee.source.load(ordering: .relaxed)?.toOpaque())) }

  /// Needs no lock.
  func hasSource(_ node: Node) -> Bool { sourceKey == WordKey(node) }

  /// The version of the source that the dependent read. Only whoever is running the dependent may use it.
  var version: Version {
    get { fields.pointee.version }
    nonmutating set { fields.pointee.version = newValue }
  }

  var nextInput: Edge? {
    get { fields.pointee.nextInput }
    nonmutating set { fields.pointee.nextInput = newValue }
  }

  /// Whether the dependent's own getters write to the source.
  var isWrittenByDependent: Bool {
    get { fields.pointee.isWrittenByDependent.load(ordering: .relaxed) }
    nonmutating set { fields.pointee.isWrittenByDependent.store(newValue, ordering: .relaxed) }
  }

  // MARK: - Under the graph lock

  func connect(to node: Node) {
    assert(source == nil)
    fields.pointee.source.store(node.isOwnedByEdges ? .passRetained(node) : .passUnretained(node), ordering: .relaxed)
    let last: Edge? = node.firstDependent?.fields.pointee.previousDependent
    (fields.pointee.previousDependent, fields.pointee.nextDependent) = (last, nil)
    if let last { last.fields.pointee.nextDependent = self } else { node.firstDependent = self }
    node.firstDependent?.fields.pointee.previousDependent = self

    let needs: UInt8 = node.rawDependentNeeds.load(ordering: .relaxed) | dependent.borrow { $0.needs.rawValue }
    if node.traits.contains(.shared) {
      node.rawDependentNeeds.store(needs, ordering: .sequentiallyConsistent)
    } else {
      node.rawDependentNeeds.store(needs, ordering: .relaxed)
    }
  }

  func isListed(in node: Node) -> Bool {
    node.firstDependent == self || fields.pointee.previousDependent?.nextDependent == self
  }

  /// The new dependent must have the same needs.
  func hand(to dependent: Dependent) {
    fields.pointee.dependent = .passUnretained(dependent)
  }

  /// Returns a reference that the caller must release once it has let go of the lock.
  func disconnect() -> Unmanaged<AnyObject>? {
    guard let source else { return nil }
    fields.pointee.source.store(nil, ordering: .relaxed)
    return source.borrow { node in
      let (previous, next): (Edge?, Edge?) = (fields.pointee.previousDependent, nextDependent)
      if node.firstDependent == self {
        node.firstDependent = next
      } else {
        previous?.fields.pointee.nextDependent = next
      }
      (next ?? node.firstDependent)?.fields.pointee.previousDependent = previous
      if node.firstDependent == nil { node.rawDependentNeeds.store(0, ordering: .relaxed) }
      return node.isOwnedByEdges ? source.assuming(AnyObject.self) : nil
    }
  }

  /// The edge must have been disconnected.
  func free() {
    assert(source == nil)
    fields.deallocate()
  }
}

extension Node {
  /// The caller must hold the graph lock.
  @inline(__always)
  final func forEachDependentEdge(_ body: (Edge) -> Void) {
    var next: Edge? = firstDependent
    while let edge: Edge = next {
      next = edge.nextDependent
      body(edge)
    }
  }
}
