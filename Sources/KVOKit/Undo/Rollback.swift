/// Takes back what a `perform` has stored before it threw, and takes those stores out of the log, so that the history
/// never learns of them.
final class Rollback {
  private let log: UndoLog
  /// Its own, since the history's have not seen these stores.
  private let tracks: TrackTable = TrackTable()
  private var changes: PropertyChanges = PropertyChanges()
  private var restored: Set<PropertyID> = []
  /// The atomic properties that another thread has written too.
  private var contested: Set<PropertyID> = []
  /// The indexes of the entries that have been taken back, and of the stores that did so.
  private var spent: Set<Int> = []
  private var nextIndex: Int

  static func run(from start: Int, in log: UndoLog) {
    let rollback = Rollback(from: start, in: log)
    rollback.readLog(isFirst: true)
    let parts: [PropertyChanges.Part] = rollback.changes.parts.reversed()
    PropertyReference.restoreTogether(parts, of: \.property, rollback.restore).forEach(rollback.restore)
    // The other thread's edits fit only the values that it saw, so the history must hear of all stores to such a property.
    log.revise(from: start) { index, entry in
      guard rollback.spent.contains(index) else { return entry.author }
      return rollback.contested.contains(entry.store.property.id) ? .others : nil
    }
  }

  private init(from start: Int, in log: UndoLog) {
    (self.log, nextIndex) = (log, start)
  }

  private func restore(_ part: PropertyChanges.Part) {
    part.property.restore { current in
      // Prior handlers may have written. What they did to a property that is still to be restored is taken back too.
      readLog(isFirst: false)
      return part.delta.reversal(from: current, Referee(isNeeded: false)).map { reversal in
        Restoration(change: reversal.change) { [log] in log.restoring = part.property.id }
      }
    }
    log.restoring = nil
    restored.insert(part.property.id)
    readLog(isFirst: false)
  }

  private func readLog(isFirst: Bool) {
    for entry in log.entries(from: nextIndex) {
      defer { nextIndex += 1 }
      let property: PropertyReference = entry.store.property
      let isDue: Bool = !restored.contains(property.id) && changes.hasWritten(property.id)
      if entry.author == .history {
        if !isFirst { spent.insert(nextIndex) }
      } else if entry.author == .otherThread {
        if isDue { contested.insert(property.id) }
        tracks.noteOthers(entry.store)
      } else if isDue || isFirst {
        spent.insert(nextIndex)
        changes.append(PropertyChanges.Part(property: property, delta: tracks.record(entry.store)))
      }
    }
  }
}
