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

  override func reactNow(releasing lock: BriefLock.Handle, on scheduler: Scheduler) {
    // An announcement makes the observer `dirty`. Any further trait is one of the other cases.
    guard !subscription.hasEnded, state == .check, traits == .cached, let edge: Edge = firstInput,
      let cache: Unmanaged<CachedNode> = edge.source?.assuming(CachedNode.self),
      let root: AnyObject = cache.borrow({ $0.owner.object })
    else { return super.reactNow(releasing: lock, on: scheduler) }

    subscription.asHandler(on: scheduler) {
      cache.borrow { Refresh.value(of: $0, in: root, releasing: lock, on: scheduler) { _ in } }
      // The formula may have done anything, such as begin to read an atomic property.
      guard state == .check, cache.borrow({ $0.state == .clean && $0.traits == .cached }) else {
        return react(isDropped: false, on: scheduler)
      }
      let version: Version = cache.borrow { $0.version }
      state = .clean
      if exchange(&edge.version, with: version) != version, !subscription.hasEnded { sendValue(root, cache) }
      runDeferredActions()
    }
  }
}
