/// A node of a forest in which subtrees move, and which finds the root of any node without walking up to it.
///
/// This is Sleator and Tarjan's link-cut tree, so each operation takes amortised O(log *n*). Every tree is split into
/// downward paths, and each path is kept as a splay tree that is ordered by depth.
///
/// The nodes do not retain each other. One may die only while it has no parent and no children, or with all of its tree.
class ForestNode {
  private typealias Reference = Unmanaged<ForestNode>

  /// Its parent in the splay tree or, for the top of that, the parent in the forest of the path's first node.
  @exclusivity(unchecked) private var up: Reference?
  /// Its children in the splay tree.
  @exclusivity(unchecked) private var shallower: Reference?
  @exclusivity(unchecked) private var deeper: Reference?

  /// The node must be a root, and not that of `parent`.
  final func attach(to parent: ForestNode) {
    splay()
    assert(up == nil && shallower == nil)
    up = .passUnretained(parent)
  }

  /// Makes the node a root, which takes its subtree with it.
  final func detachFromParent() {
    expose()
    shallower.take()?.borrow { $0.up = nil }
  }

  /// Whether `root` is the root of this node's tree.
  final func isInTree(of root: ForestNode) -> Bool {
    expose()
    var first: Reference = .passUnretained(self)
    while let next: Reference = first.borrow({ $0.shallower }) { first = next }
    first.borrow { $0.splay() }
    return root.isAt(first)
  }

  // MARK: - Splaying

  @inline(__always)
  private func isAt(_ reference: Reference?) -> Bool {
    reference?.toOpaque() == Unmanaged.passUnretained(self).toOpaque()
  }

  /// Nil for the top of a splay tree.
  @inline(__always) private var splayParent: Reference? {
    up?.borrow { isAt($0.shallower) || isAt($0.deeper) } == true ? up : nil
  }

  /// Puts all of the node's ancestors on its path, and the node at the top of their splay tree.
  private func expose() {
    splay()
    while let above: Reference = up {
      above.borrow { above in
        above.splay()
        above.deeper = .passUnretained(self)
      }
      rotate()
    }
  }

  private func splay() {
    while let parent: Reference = splayParent {
      parent.borrow { parent in
        guard let grandparent: Reference = parent.splayParent else { return }
        let isInLine: Bool = isAt(parent.shallower) == grandparent.borrow { parent.isAt($0.shallower) }
        if isInLine { parent.rotate() } else { rotate() }
      }
      rotate()
    }
  }

  /// Changes places with its parent in the splay tree.
  private func rotate() {
    let (own, former): (Reference, Reference) = (.passUnretained(self), up.unsafelyUnwrapped)
    former.borrow { parent in
      parent.splayParent?.borrow { if parent.isAt($0.shallower) { $0.shallower = own } else { $0.deeper = own } }
      up = exchange(&parent.up, with: own)
      if isAt(parent.shallower) {
        parent.shallower = exchange(&deeper, with: former)
        parent.shallower?.borrow { $0.up = former }
      } else {
        parent.deeper = exchange(&shallower, with: former)
        parent.deeper?.borrow { $0.up = former }
      }
    }
  }
}
