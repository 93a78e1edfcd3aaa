import Synchronization

/// Hears that a property is about to change and that it has, for as long as the property lives.
package protocol ChangeListener: AnyObject, Sendable {
  init()
  func willChange()
  func didChange()
}

/// Connects a ``ChangeListener`` to one node, which it ends with.
private final class ListenerAdapter: NodeWatcher, @unchecked Sendable {
  let listener: any ChangeListener
  private let node: Unmanaged<Node>
  private let isCached: Bool
  /// Cached values and atomic properties give no warning of a change.
  private let isWarned: Bool
  /// For a cached value: the oldest version that has been read and not reported since, or `initial` if there is none.
  ///
  /// Without such a read nobody can be waiting to hear of a change, so the value is not brought up to date to find out.
  private let unreportedRead: Atomic<Version> = Atomic(.initial)
  /// Whether another version has been read as well. One of the readers is then out of date, even if the value returns.
  private let hasOtherUnreportedRead: Atomic<Bool> = Atomic(false)

  init(_ listener: any ChangeListener, of node: Node) {
    (self.listener, self.node) = (listener, .passUnretained(node))
    (isCached, isWarned) = (node.role == .cached, node.role != .cached && !node.traits.contains(.shared))
    super.init(of: node, needs: [.marks, .warning])
  }

  override func inputWillChange(_ input: Node, _ opening: OpenChange.Opening, on scheduler: Scheduler) {
    withoutRecording { listener.willChange() }
  }

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    guard !isCached || hasCachedValueChanged(on: scheduler), !isDropped else { return }
    // Told before an atomic store, another thread could also read the old value again and miss the new one.
    if !isWarned { listener.willChange() }
    listener.didChange()
  }

  func noteRead(of cache: CachedNode, at version: Version) {
    let (isFirst, oldest): (Bool, Version) = unreportedRead.compareExchange(
      expected: .initial, desired: version, ordering: .sequentiallyConsistent)
    if !isFirst, oldest != version { hasOtherUnreportedRead.store(true, ordering: .sequentiallyConsistent) }
    // Another thread's write may have come and gone since the read.
    guard cache.traits.contains(.shared), !cache.traits.contains(.open) else { return }
    if cache.withGraphLock({ cache.version != version || !cache.state.isClean }) { reactLater(on: .current) }
  }

  private func hasCachedValueChanged(on scheduler: Scheduler) -> Bool {
    let read: Version = unreportedRead.load(ordering: .sequentiallyConsistent)
    // The object keeps its node alive.
    guard read != .initial, let owner: AnyObject = subscription.root?.object else { return false }
    let cache: CachedNode = node.assuming(CachedNode.self).takeUnretainedValue()
    let differs: Bool = Refresh.value(of: cache, in: owner, on: scheduler) { _ in cache.version != read }
    guard hasOtherUnreportedRead.exchange(false, ordering: .sequentiallyConsistent) || differs else { return false }
    unreportedRead.store(.initial, ordering: .sequentiallyConsistent)
    return true
  }
}

extension Node {
  /// The node's one listener, which the first call creates.
  final func listener<Listener: ChangeListener>(_ type: Listener.Type) -> Listener? {
    if let adapter: Dependent = lazyRareFields.unretained?.borrow({ $0.listener.load() }) {
      return unsafeDowncast(adapter, to: ListenerAdapter.self).listener as? Listener
    }
    // Connected before it is published, so that no thread can rely on a listener that would miss a write.
    let candidate = ListenerAdapter(Listener(), of: self)
    if rareFields.listener.storeIfNil(candidate) !== candidate { candidate.subscription.end() }
    return listener(type)
  }
}

extension CachedNode {
  /// Tells the listener that someone has seen the value as it was at `version`, or later.
  @usableFromInline
  final func noteTrackedRead(at version: Version) {
    guard let adapter: Dependent = rareFields.listener.load() else { return }
    unsafeDowncast(adapter, to: ListenerAdapter.self).noteRead(of: self, at: version)
  }
}
