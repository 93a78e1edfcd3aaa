/// A reaction of KVOKit's own, which is pinned to one node and ends with it. Inspection does not count it as an observer.
class NodeWatcher: Reaction, @unchecked Sendable {
  private var edge: Edge?

  init(of node: Node, needs: Needs) {
    super.init(Request([], "", 0), root: node.asCached?.owner, needs: needs)
    edge = pin(to: node)
  }

  final override func isObserver(of object: AnyObject) -> Bool { false }

  final override func inputDidDie() {
    subscription.end()
  }

  override func didEnd() {
    if let edge: Edge = edge.take() { unpin(edge) }
  }
}
