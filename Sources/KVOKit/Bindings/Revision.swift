/// Says which write a bound value stems from, and so which of two values is the newer.
///
/// A write from outside the bindings makes a new revision, and bindings pass it on with the value. A property accepts
/// only a revision that is newer than its own. So nothing echoes, every ring settles, and where two writes spread at
/// once the later one wins, all without comparing values.
struct Revision: Sendable {
  /// When the outside write was stored.
  let time: StoreTime
  /// Whether undo or redo made that write.
  let isRestored: Bool
  /// Identifies the outside write. It rises in the order in which the bindings learn of writes.
  private let write: Subscription.ID
  /// The properties that have corrected the written value so far, in order.
  private var correctors: [BoundProperty.ID] = []
  private var id: Subscription.ID
  /// The property that was written, or that made the last correction. The value is never carried back there.
  private(set) var author: BoundProperty.ID

  init(writtenTo author: BoundProperty.ID, at time: StoreTime, isRestored: Bool = false) {
    let id: Subscription.ID = Subscription.nextID()
    (self.time, self.isRestored, self.write, self.id, self.author) = (time, isRestored, id, id, author)
  }

  /// The revision of a value that `property` stored in place of this one. It beats this revision, but no later write.
  ///
  /// Nil if the property is being given an answer to its own correction, since two that cannot agree would never stop.
  func corrected(by property: BoundProperty.ID) -> Revision? {
    guard !correctors.contains(property) else { return nil }
    var correction: Revision = self
    correction.correctors.append(property)
    (correction.id, correction.author) = (Subscription.nextID(), property)
    return correction
  }

  func isSame(as other: Revision?) -> Bool {
    id == other?.id
  }

  func isNewer(than other: Revision?) -> Bool {
    guard let other else { return true }
    // The clocks of two threads cannot be compared. There, the write that was noticed later counts as the later one.
    if time.thread == other.time.thread, time.tick != other.time.tick { return time.tick > other.time.tick }
    return (write, correctors.count, id) > (other.write, other.correctors.count, other.id)
  }
}

/// A reading of the clock that orders one thread's stores.
struct StoreTime: Sendable {
  let thread: UInt
  let tick: UInt64

  /// False for the times of two threads.
  func isAfter(_ other: StoreTime?) -> Bool {
    other.map { thread == $0.thread && tick > $0.tick } ?? false
  }
}
