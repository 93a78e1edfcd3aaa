/// Entries attached to objects from outside, safe on any thread.
///
/// The table does not retain the objects, never mistakes a new object for a dead one at the same address, and drops
/// the entries of the dead as it grows. Closures run, and entries are released, outside its lock.
package final class ObjectTable<Entry>: Sendable {
  /// Immutable, so that it can be examined outside the lock and then replaced only if it is still current.
  private final class Row {
    let owner: Weak<AnyObject>
    let entries: [Entry]

    init(owner: Weak<AnyObject>, entries: [Entry]) {
      self.owner = owner
      self.entries = entries
    }

    func belongs(to object: AnyObject) -> Bool {
      owner.object === object || isDying(object)
    }
  }

  private struct State {
    var rows: [ObjectIdentifier: Row] = [:]
    var sweeps: SweepSchedule = SweepSchedule()
  }

  private let state: Locked<State> = Locked(State())

  package init() {}

  /// The entries of every living object.
  package var all: [(object: AnyObject, entries: [Entry])] {
    state.withLock { Array($0.rows.values) }.compactMap { row in row.owner.object.map { ($0, row.entries) } }
  }

  package func entries(of object: AnyObject) -> [Entry] {
    guard let row: Row = row(at: ObjectIdentifier(object)), row.belongs(to: object) else { return [] }
    return row.entries
  }

  /// Changes an object's entries atomically. `body` runs again if another thread got there first.
  package func update<Result>(_ object: AnyObject, _ body: (inout [Entry]) -> Result) -> Result {
    let address = ObjectIdentifier(object)
    while true {
      let current: Row? = row(at: address)
      var entries: [Entry] = current.flatMap { $0.belongs(to: object) ? $0.entries : nil } ?? []
      let result: Result = body(&entries)
      guard replace(current, at: address, with: entries.isEmpty ? nil : Row(owner: Weak(object), entries: entries))
      else { continue }
      if current == nil, state.withLock({ $0.sweeps.countInsertion() }) { sweep() }
      return result
    }
  }

  /// Removes entries at an address, whether or not its object still lives.
  package func removeEntries(at address: ObjectIdentifier, where shouldRemove: (Entry) -> Bool) {
    while let current: Row = row(at: address) {
      let kept: [Entry] = current.entries.filter { !shouldRemove($0) }
      if replace(current, at: address, with: kept.isEmpty ? nil : Row(owner: current.owner, entries: kept)) { return }
    }
  }

  package func removeAll() -> [Entry] {
    state.replace(with: State()).rows.values.flatMap(\.entries)
  }

  private func row(at address: ObjectIdentifier) -> Row? {
    state.withLock { $0.rows[address] }
  }

  private func replace(_ expected: Row?, at address: ObjectIdentifier, with row: Row?) -> Bool {
    defer { extendLifetime(expected) }
    return state.withLock { state in
      guard state.rows[address] === expected else { return false }
      state.rows[address] = row
      return true
    }
  }

  private func sweep() {
    for (address, row) in state.withLock({ Array($0.rows) }) where row.owner.object == nil {
      _ = replace(row, at: address, with: nil)
    }
    state.withLock { $0.sweeps.didSweep(leaving: $0.rows.count) }
  }
}
