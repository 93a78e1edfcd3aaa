/// Collects the edits of one collection in the order stored, in a batch too, until its reader takes them.
///
/// The collection is an `@Observed`, `@ObservedAtomic` or `@Arranged` property. A feed ends at the first change that is no
/// edit, so that later writes cost nothing. Its reader then starts over from the whole collection, with a new feed.
///
/// Unchecked because its state is locked. The reader must call `stop` before it lets go of the feed.
final class EditFeed: WriteListener, @unchecked Sendable {
  private struct State {
    /// Nil once the feed has ended.
    var edge: Edge?
    /// Each edit is part of every version of the collection from its `time` on.
    var edits: [(edit: Edit<Any>, time: UInt64)] = []
    /// How many more edits are worth keeping.
    var room: Int
    /// The collection as it was after `edits`, if the feed has ended and `keepsOldValue`.
    var lastValue: Any?
  }

  private let queue: Locked<State>
  private let capacity: Int
  private let keepsOldValue: Bool

  /// - Parameters:
  ///   - version: That of the value which the reader has.
  ///   - capacity: The feed ends if more edits than this wait in it.
  ///   - keepsOldValue: Whether the reader may ask for `valueBeforeEdits`.
  init(of collection: Node, after version: Version, capacity: Int = .max, keepsOldValue: Bool = false) {
    (self.capacity, self.keepsOldValue, queue) = (capacity, keepsOldValue, Locked(State(room: capacity)))
    super.init(.reaction, needs: .stores, order: Subscription.nextID())
    // An edit that arrives before the edge is noted here is dropped, but has also moved the version.
    let edge: Edge = pin(to: collection)
    queue.withLock { $0.edge = edge }
    let isRunning: () -> Bool = { (collection as? CachedNode)?.state == .running }
    if withGraphLock({ isRunning() || collection.version != version }) { stop() }
  }

  func stop() {
    if let edge: Edge = queue.withLock({ $0.edge.take() }) { unpin(edge) }
  }

  // MARK: - Hearing

  override func inputDidStore(_ input: Property, _ store: Store, on scheduler: Scheduler) {
    receive(store.change, at: input.version.time)
  }

  /// This releases nothing, since it may run under an atomic property's lock.
  fileprivate func receive(_ change: Edit<Any>, at time: UInt64) {
    let ended: Edge? = queue.withLock { state in
      guard state.edge != nil else { return nil }
      guard change.kind != .setting, state.room > 0 else {
        if keepsOldValue { state.lastValue = change.oldValue }
        return state.edge.take()
      }
      state.edits.append((change, time))
      state.room -= 1
      return nil
    }
    if let ended { unpin(ended) }
  }

  // MARK: - Reading

  /// Takes the edits that have led to this version of `collection`.
  ///
  /// - Returns: Nil, and takes nothing, if the feed cannot tell them or their number is not among `counts`.
  func takeEdits(of collection: Node, upTo version: Version, counts: ClosedRange<Int> = 0...Int.max) -> [Edit<Any>]? {
    queue.withLock { state in
      guard state.edge?.hasSource(collection) == true else { return nil }
      let count: Int = state.edits.firstIndex { $0.time > version.time } ?? state.edits.count
      guard counts.contains(count) else { return nil }
      let taken: [Edit<Any>] = state.edits[..<count].map(\.edit)
      state.edits.removeFirst(count)
      state.room = capacity - state.edits.count
      return taken
    }
  }

  /// The value of an arrangement as its reader last knew it, which is worked out by undoing the edits since.
  func valueBeforeEdits(on scheduler: Scheduler) -> Any? {
    let source: Node? = queue.withLock { state in withGraphLock { state.edge?.source?.ifAlive() } }
    let current: (value: Any, version: Version)? = (source as? any EditedValue)?.snapshot(on: scheduler)
    let state: State = queue.withLock { $0 }
    // Taking the snapshot may have ended the feed.
    guard let latest = (state.edge == nil ? state.lastValue : current?.value) as? any EditableCollection else {
      return nil
    }
    let time: UInt64 = state.edge == nil ? .max : current?.version.time ?? .max
    func undoEdits<Edited: EditableCollection>(of collection: Edited) -> Any {
      state.edits.reversed().reduce(into: collection) { collection, entry in
        if entry.time <= time { collection.apply(entry.edit.map { $0 as? Edited }.inverse) }
      }
    }
    return undoEdits(of: latest)
  }
}

/// A cached collection that tells its feeds how each run has changed it. Its node has the trait `editable`.
protocol EditedValue: CachedNode {
  func snapshot(on scheduler: Scheduler) -> (value: Any, version: Version)?
}

extension CachedNode {
  /// Whether a run need describe its change at all.
  @inlinable final var hasFeeds: Bool { dependentNeeds.contains(.stores) }

  /// For the run that is making the change. A setting must have its old value.
  @usableFromInline
  final func tellFeeds(_ change: Edit<Any>, on scheduler: Scheduler) {
    let time: UInt64 = version.time + 1
    forEachDependent(needing: .stores, on: scheduler) { ($0 as? EditFeed)?.receive(change, at: time) }
  }
}
