/// Collects the edits of one collection, in the order stored, until its reader takes them.
///
/// This is how an edit reaches whatever reads the collection through a path: an observer, a live collection or
/// `observeElements`. A feed is told of nothing but edits, each with the version before it and after. So any other write
/// costs nothing here, and shows as a gap in the versions. The reader then starts over from the whole collection.
///
/// Unchecked because the graph lock guards it. The reader must call `stop` before it lets go of the feed.
final class EditFeed: Dependent, @unchecked Sendable {
  /// The edit is nil if only the version has moved.
  fileprivate typealias Entry = (edit: BoxedEdit?, version: Version)

  @exclusivity(unchecked) private var edge: Edge?
  /// The version that the reader knows, or nil if the feed has given up.
  @exclusivity(unchecked) private var start: Version?
  @exclusivity(unchecked) private var entries: [Entry] = []
  @exclusivity(unchecked) private var capacity: Int = .max
  /// An edit that is announced by hand may not be the one that was made, so it counts only on request.
  @exclusivity(unchecked) private var trustsAnnouncements: Bool = false
  private let keepsOldValue: Bool
  /// The setting that follows the entries, if a live collection has replaced all its elements.
  @exclusivity(unchecked) private var setting: BoxedEdit?

  /// - Parameter keepsOldValue: Whether the reader may ask for `valueBeforeEdits`.
  init(keepsOldValue: Bool = false) {
    self.keepsOldValue = keepsOldValue
    super.init(.reaction, needs: .edits)
  }

  // MARK: - Starting and stopping

  /// Forgets all edits, and collects those that follow a version of `collection`, up to `capacity` at a time.
  func restart(on collection: Node?, at version: Version, capacity: Int = .max) {
    let isConnected: Bool = withGraphLock {
      forgetEdits(startingAt: version)
      self.capacity = capacity
      return collection.map { edge?.hasSource($0) == true } ?? (edge == nil)
    }
    guard !isConnected else { return }
    stop()
    let new: Edge? = collection.map { pin(to: $0) }
    withGraphLock { edge = new }
  }

  func stop() {
    if let former: Edge = withGraphLock({ edge.take() }) { unpin(former) }
  }

  /// The reader has no use for the edits, so that the next that it gets is the whole collection.
  func giveUp() {
    withGraphLock { forgetEdits(startingAt: nil) }
  }

  /// Something else that the reader reads is being written. Outside its bracket, that may change a computed collection.
  func giveUpIfUnannounced() {
    withGraphLock {
      let traits: Traits = edge?.source?.borrow { $0.traits } ?? []
      if traits.contains(.keyed), !traits.contains(.open) { forgetEdits(startingAt: nil) }
    }
  }

  /// The collection is about to change, and the reader is up to date. Silent stores may have moved the version even so.
  func expectChange(from version: Version) {
    withGraphLock {
      forgetEdits(startingAt: version)
      trustsAnnouncements = true
    }
  }

  private func forgetEdits(startingAt version: Version?) {
    (start, trustsAnnouncements) = (version, false)
    guard !entries.isEmpty || setting != nil else { return }
    Scheduler.current.releaseLater(value: (exchange(&entries, with: []), setting.take()))
  }

  // MARK: - Hearing

  fileprivate func receive(_ entry: Entry, since former: Version, isAnnounced: Bool) {
    guard former == entries.last?.version ?? start, entries.count < capacity, trustsAnnouncements || !isAnnounced
    else { return }
    if entry.edit?.edit.kind != .setting {
      entries.append(entry)
    } else if keepsOldValue, setting == nil {
      setting = entry.edit
    }
  }

  // MARK: - Reading

  /// Takes the edits that have led to this version of `collection`.
  ///
  /// - Returns: Nil, and takes nothing, if the feed cannot tell them or their number is not among `counts`.
  func takeEdits(of collection: Node, upTo version: Version, counts: ClosedRange<Int> = 0...Int.max) -> [BoxedEdit]? {
    withGraphLock {
      guard edge?.hasSource(collection) == true, let count: Int = entryCount(upTo: version) else { return nil }
      let edits: [BoxedEdit] = entries[..<count].compactMap { $0.edit }
      guard counts.contains(edits.count) else { return nil }
      entries.removeFirst(count)
      start = version
      return edits
    }
  }

  /// The collection as the reader knows it, worked out by undoing the edits since. Nil if there is no telling.
  func valueBeforeEdits(on scheduler: Scheduler) -> Any? {
    var source: Node?
    let mayHaveChanged: Bool = withGraphLock {
      source = edge?.source?.ifAlive()
      return !entries.isEmpty || setting != nil || source?.role == .cached
    }
    guard mayHaveChanged else { return nil }
    // Bringing a live collection up to date may add to the edits.
    let present: Snapshot? = source?.snapshot(on: scheduler)
    let (latest, edits): (Any?, ArraySlice<Entry>) = withGraphLock {
      if let setting { return (setting.edit.oldValue, entries[...]) }
      guard let present, let count: Int = entryCount(upTo: present.version) else { return (nil, []) }
      return (present.value, entries[..<count])
    }
    func undoEdits<Edited: EditableCollection>(of collection: Edited) -> Any {
      edits.reversed().compactMap(\.edit).reduce(into: collection) { $0.apply($1.edit.typed().inverse) }
    }
    return (latest as? any EditableCollection).map { undoEdits(of: $0) }
  }

  /// Whether the edits so outnumber the elements that a copy would take less memory, and be no more work to compare.
  func hasOutgrown(_ collection: Node, on scheduler: Scheduler) -> Bool {
    let count: Int = withGraphLock { entries.count }
    guard count > 0, count.isMultiple(of: 1_024) else { return false }
    return count > 2 * ((collection.snapshot(on: scheduler)?.value as? any Collection)?.count ?? 0)
  }

  private func entryCount(upTo version: Version) -> Int? {
    version == start ? 0 : entries.lastIndex { $0.version == version }.map { $0 + 1 }
  }
}

extension Node {
  @inlinable final var hasFeeds: Bool { dependentNeeds.contains(.edits) }

  /// Says how the collection has come from a former version to the present one. No user code runs here.
  ///
  /// - Parameter edit: Nil if the collection is the same. A live collection tells of a setting too, with its old value.
  @usableFromInline
  final func tellFeeds(_ edit: BoxedEdit?, since former: Version, isAnnounced: Bool = false) {
    withGraphLock {
      forEachDependentEdge { edge in
        edge.dependent.borrow { dependent in
          guard dependent.needs.contains(.edits) else { return }
          unsafeDowncast(dependent, to: EditFeed.self).receive((edit, version), since: former, isAnnounced: isAnnounced)
        }
      }
    }
  }
}
