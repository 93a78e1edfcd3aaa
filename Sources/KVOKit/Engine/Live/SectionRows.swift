/// The elements of one section, which the run of its `@Sectioned` property keeps up to date.
///
/// Any write may move an element into any section, so it has to mark each section that something depends on. A section
/// therefore gets a node only when a read of it is recorded. The node then takes the array over, and is left the changes.
@usableFromInline
final class SectionRows<Element> {
  @usableFromInline let history: SectionHistory
  /// It guards the properties below.
  @usableFromInline let byproduct: Byproduct
  @usableFromInline @exclusivity(unchecked) var elements: [Element] = []
  /// Nil until the node has taken the elements.
  @usableFromInline @exclusivity(unchecked) var node: WeakHandle?
  @usableFromInline @exclusivity(unchecked) var unreadChanges: [Rearrangement<Element>] = []

  @inlinable
  init(in history: SectionHistory, of sections: CachedNode, in owner: AnyObject) {
    (self.history, byproduct) = (history, Byproduct(of: sections, in: owner))
  }

  /// For a read that nothing records. Nil if the node has them.
  @inlinable
  func elementsWithoutNode() -> [Element]? {
    history.readSections()
    var result: [Element]?
    byproduct.read { if node == nil { result = elements } }
    return result
  }

  @inlinable
  func apply(_ change: Rearrangement<Element>, on scheduler: Scheduler) {
    var reader: WeakHandle?
    byproduct.change {
      reader = node
      guard node == nil else { return unreadChanges.append(change) }
      elements.rearrange(removingAt: change.removed, inserting: change.arrivals, at: change.inserted)
    }
    // If nobody read the section, its changes would pile up, and its array would keep the elements that have left.
    if let reader { scheduler.refreshAfterRun(reader) }
  }

  /// The formula of the node.
  @inlinable
  func run(for node: ArrangedValue<Element>) {
    history.readSections()
    guard node.value != nil else {
      byproduct.read { (self.node, node.value) = (WeakHandle(node), exchange(&elements, with: [])) }
      return node.takeNewVersion()
    }
    var changes: [Rearrangement<Element>] = []
    byproduct.read { swap(&changes, &unreadChanges) }
    for change in changes { node.store(change, on: .current) }
  }
}

extension Scheduler {
  /// Brings a cached value up to date, if it is still alive once this thread is running none.
  @usableFromInline
  func refreshAfterRun(_ cache: WeakHandle) {
    withGraph { context in
      context.afterOutermostRefresh.append {
        guard let cache: CachedNode = cache.object(as: CachedNode.self), let owner: AnyObject = cache.owner.object
        else { return }
        Refresh.value(of: cache, in: owner, on: self) { _ in }
      }
    }
  }
}
