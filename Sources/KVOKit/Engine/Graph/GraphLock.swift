/// Guards the edges, and the states of the dependents, in one connected piece of the graph.
///
/// Marking a whole piece therefore takes one lock, while threads that work on unrelated objects never meet. When an edge
/// joins two pieces, the lock of one starts to point at that of the other. Pieces are never split again.
///
/// No user code runs under it, so nothing may be released there either. An atomic property's lock is taken before this
/// one, never after.
final class GraphLock: @unchecked Sendable {
  private let mutex: BriefLock = BriefLock()
  /// Is set under `mutex`, which from then on guards nothing.
  private let successor: LazyReference<GraphLock> = LazyReference()
  /// The longest chain of locks that leads here. Keeping the higher one keeps every chain short.
  @exclusivity(unchecked) private var height: Int = 0

  @inline(__always)
  private static func current(from start: Unmanaged<GraphLock>) -> Unmanaged<GraphLock> {
    var lock: Unmanaged<GraphLock> = start
    while let successor: Unmanaged<GraphLock> = lock.borrow({ $0.successor.unretained }) { lock = successor }
    return lock
  }

  /// The node must outlive the holding of its lock.
  @inline(__always)
  static func acquire(for node: Node) -> BriefLock.Handle {
    guard let lock: Unmanaged<GraphLock> = node.graphLock.unretained,
      let held: BriefLock.Handle = current(from: lock).borrow({ $0.acquireIfCurrent() })
    else { return acquireSlowly(for: node) }
    return held
  }

  @inline(never) @_semantics("cold")
  private static func acquireSlowly(for node: Node) -> BriefLock.Handle {
    while true {
      if let held: BriefLock.Handle = current(from: own(of: node)).borrow({ $0.acquireIfCurrent() }) { return held }
    }
  }

  @inline(__always)
  private func acquireIfCurrent() -> BriefLock.Handle? {
    let held: BriefLock.Handle = mutex.handle
    held.lock()
    if _fastPath(successor.unretained == nil) { return held }
    held.unlock()
    return nil
  }

  /// Gives two nodes the same lock, as they need before an edge can connect them. The caller must hold no graph lock.
  static func join(_ first: Node, _ second: Node) {
    if first.graphLock.unretained == nil { adopt(lockOf: second, for: first) }
    if second.graphLock.unretained == nil { adopt(lockOf: first, for: second) }
    while true {
      let (one, other): (Unmanaged<GraphLock>, Unmanaged<GraphLock>) = (
        current(from: own(of: first)), current(from: own(of: second))
      )
      if one.toOpaque() == other.toOpaque() { return }
      // Every thread takes the two in the same order.
      let (low, high): (Unmanaged<GraphLock>, Unmanaged<GraphLock>) =
        one.toOpaque() < other.toOpaque() ? (one, other) : (other, one)
      low.takeUnretainedValue().merge(with: high.takeUnretainedValue())
    }
  }

  static func isShared(by first: Node, and second: Node) -> Bool {
    current(from: own(of: first)).toOpaque() == current(from: own(of: second)).toOpaque()
  }

  private func merge(with other: GraphLock) {
    mutex.withLock {
      other.mutex.withLock {
        guard successor.unretained == nil, other.successor.unretained == nil else { return }
        let (lower, higher): (GraphLock, GraphLock) = height < other.height ? (self, other) : (other, self)
        higher.height = max(higher.height, lower.height + 1)
        _ = lower.successor.storeIfNil(higher)
      }
    }
  }

  @inline(__always)
  private static func own(of node: Node) -> Unmanaged<GraphLock> {
    node.graphLock.unretained ?? .passUnretained(node.graphLock.storeIfNil(GraphLock()))
  }

  private static func adopt(lockOf donor: Node, for node: Node) {
    _ = node.graphLock.storeIfNil(current(from: own(of: donor)).takeUnretainedValue())
  }
}

extension Node {
  @inline(__always)
  final func withGraphLock<Result>(_ body: () -> Result) -> Result {
    let result: Result = GraphLock.acquire(for: self).unlock(after: body)
    _fixLifetime(self)
    return result
  }
}
