/// Has a live collection let go of the elements that have left its source, at the end of the turn, although nobody reads it.
///
/// Nobody may need the value, so neither the user's closures nor the getters of the source's path must run for this. A sweep
/// is therefore a run that only follows the property that the path last ended in, and leaves the value out of date. If the
/// path may lead elsewhere by now, the collection forgets all its elements until it is read again.
@usableFromInline
final class Sweeper: Turn.Participant {
  /// What has happened to the source since it was last read.
  enum Finding {
    case nothing
    /// No other input of the path has changed than this, which holds the collection.
    case changed(terminal: Node)
    case unknown
  }

  private let parts: Weak<StalePartList>
  private let sourcePart: Weak<FormulaPart>
  /// Whether users could tell that an element was forgotten and has joined again.
  let keepsIdentities: Bool
  /// Only whoever is running the collection changes these two, and does so under the graph lock.
  @exclusivity(unchecked) var terminal: ObjectIdentifier?
  @exclusivity(unchecked) var hasForgotten: Bool = false

  @usableFromInline
  init(watching part: FormulaPart, keepsIdentities: Bool) {
    (parts, sourcePart, self.keepsIdentities) = (Weak(part.list), Weak(part), keepsIdentities)
    super.init(order: .max)
    part.list.watch = (ObjectIdentifier(part), self)
  }

  /// Goes on to the live collections that follow this one.
  override func deliver(on scheduler: Scheduler) {
    guard let parts: StalePartList = parts.object else { return }
    parts.withGraphLock { parts.isWatchDue = false }
    var (unvisited, seen): ([Dependent], Set<ObjectIdentifier>) = (parts.dependents(), [])
    while let next: Dependent = unvisited.popLast() {
      guard let cache: CachedNode = next.asCached, seen.insert(ObjectIdentifier(cache)).inserted else { continue }
      if cache.state.isStale { cache.sweeper?.sweep(cache, on: scheduler) }
      if cache.traits.contains(.editable) { unvisited += cache.readers }
    }
  }

  private func sweep(_ cache: CachedNode, on scheduler: Scheduler) {
    guard let owner: AnyObject = cache.owner.object else { return }
    scheduler.holdingDeliveries {
      let context: GraphContext = scheduler.withGraph { $0 }
      switch finding {
      case .nothing: return
      case .unknown where keepsIdentities:
        // Only a read can tell which elements stay, and that is not for a thread that has merely written.
        if cache.traits.contains(.shared) { return }
      case .changed, .unknown: context.swept = ObjectIdentifier(cache)
      }
      Refresh.value(of: cache, in: owner, on: scheduler) { _ in }
      context.swept = nil
      scheduler.releaseLater(object: owner)
    }
  }

  var finding: Finding {
    guard let part: FormulaPart = sourcePart.object, part.state.isStale else { return .nothing }
    var (isUnknown, isOpen): (Bool, Bool) = (false, false)
    let found: Node? = part.inputs { edge, input in
      isOpen = isOpen || input.role == .property && input.traits.contains(.open)
      if ObjectIdentifier(input) == terminal { return true }
      isUnknown = isUnknown || input.version != edge.version || input.asCached?.state.isStale == true
      return false
    }.first
    let upstream: Sweeper? = found?.asCached?.sweeper
    let (isEmpty, isUpstreamEmpty, hadTerminal): (Bool, Bool, Bool) = part.withGraphLock {
      (hasForgotten, upstream?.hasForgotten == true, terminal != nil)
    }
    // The end of an open change brings on another sweep.
    if isOpen || isEmpty { return .nothing }
    if isUnknown || isUpstreamEmpty { return .unknown }
    return found.map(Finding.changed) ?? (hadTerminal ? .unknown : .nothing)
  }
}

extension CachedNode {
  fileprivate var sweeper: Sweeper? {
    inputs { $1.asPartList?.watch != nil }.first?.asPartList?.watch?.participant as? Sweeper
  }
}

extension Scheduler {
  /// Whether the live collection that this thread is running is only being swept.
  @usableFromInline
  var isSweeping: Bool {
    withGraph { context in
      context.swept != nil && context.swept == context.runningFormula?.borrow { ObjectIdentifier($0) }
    }
  }
}
