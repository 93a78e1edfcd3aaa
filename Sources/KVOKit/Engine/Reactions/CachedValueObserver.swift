/// The observer of a path that is one cached property of its root, and nothing more.
///
/// Such a path cannot come to lead elsewhere, so it need not be read again: the value is taken straight from the node. That
/// saves a quarter of the cost of a change. A value that is shared, arranged, announced or in the middle of a change is
/// left to the superclass.
final class CachedValueObserver: PathObserver, @unchecked Sendable {
  override func react(isDropped: Bool, on scheduler: Scheduler) {
    guard !isDropped, let root: AnyObject = root.object, takeValueFromNode(of: root, on: scheduler) else {
      return super.react(isDropped: isDropped, on: scheduler)
    }
    runDeferredActions()
  }

  /// Returns false, and leaves the observer as it is, if the path has to be read after all.
  @inline(__always)
  private func takeValueFromNode(of root: AnyObject, on scheduler: Scheduler) -> Bool {
    // An announcement makes the observer `dirty`. Any further trait is one of the other cases.
    guard state == .check, traits == .cached, let edge: Edge = firstInput, let input: Unmanaged<Node> = edge.source
    else { return false }
    let cache: Unmanaged<CachedNode> = input.assuming(CachedNode.self)
    if cache.borrow({ $0.state != .clean }) {
      cache.borrow { Refresh.value(of: $0, in: root, on: scheduler) { _ in } }
    }
    // The formula may have done anything, such as begin to read an atomic property.
    guard state == .check, cache.borrow({ $0.state == .clean && $0.traits == .cached }) else { return false }

    let version: Version = cache.borrow { $0.version }
    state = .clean
    if exchange(&edge.version, with: version) != version { sendValue(of: cache, from: root) }
    return true
  }
}
