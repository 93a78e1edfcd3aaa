/// An observer of the new values of a path that is one cached property of its root, and nothing more.
///
/// Such a path cannot come to lead elsewhere, so it need not be read again: the value is taken straight from the node. A
/// value that is shared, arranged, announced or in the middle of a change is left to the superclass.
final class CachedValueObserver: PathObserver, @unchecked Sendable {
  /// Leads to `PathValues.sendValue`.
  @exclusivity(unchecked) private var sendValue: Callback<Unmanaged<CachedNode>>

  init(
    _ request: Request, root: AnyObject, ending: PathEnding?, values: consuming Callback<PathStep>,
    sendValue: consuming Callback<Unmanaged<CachedNode>>
  ) {
    self.sendValue = sendValue
    super.init(request, root: root, ending: ending, values: values)
  }

  override func didEnd() {
    sendValue.release()
    super.didEnd()
  }

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    // An announcement makes the observer `dirty`. Any further trait is one of the other cases.
    guard !isDropped, outer == nil, state == .check, traits == .cached, let root: AnyObject = root.object,
      let edge: Edge = firstInput,
      let cache: Unmanaged<CachedNode> = edge.source?.assuming(CachedNode.self), cache.borrow({ !$0.isOwnedByEdges })
    else { return super.react(isDropped: isDropped, on: scheduler) }

    cache.borrow { Refresh.value(of: $0, in: root, on: scheduler) { _ in } }
    // The formula may have done anything, such as begin to read an atomic property.
    guard state == .check, cache.borrow({ $0.state == .clean && $0.traits == .cached }) else {
      return super.react(isDropped: false, on: scheduler)
    }
    let version: Version = cache.borrow { $0.version }
    state = .clean
    if exchange(&edge.version, with: version) != version, !subscription.hasEnded { sendValue(root, cache) }
    runDeferredActions()
  }
}
