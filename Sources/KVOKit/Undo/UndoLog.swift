/// The stores of the change set under way, each marked with whether it belongs in a step.
final class UndoLog {
  struct Entry {
    let store: RestorableChange
    let isRecorded: Bool
  }

  /// What `perform` was told.
  struct Action {
    let name: String
    let isCoalescing: Bool
  }

  /// Names the step under way.
  private(set) var action: Action?
  private let id: Subscription.ID = Subscription.nextID()
  private var entries: [Entry] = []
  private var firstRecordedIndex: Int?
  /// For each `perform` that is running, where its entries begin.
  private var savepoints: [Int] = []
  private var pauses: Int = 0
  /// Whether a step has been under way at any time since the last pause ended. A handler that has had to wait may then be
  /// answering that step as well as the pause, so its writes are recorded.
  private var recordsLateHandlers: Bool = false
  private var isResetDue: Bool = false

  // MARK: - Adding and taking

  func append(_ store: RestorableChange) {
    let isRecorded: Bool = store.isCovered && (pauses == 0 && recordsLateHandlers || !Pause.isInForce(for: id))
    if isRecorded { (firstRecordedIndex, recordsLateHandlers) = (firstRecordedIndex ?? entries.count, true) }
    entries.append(Entry(store: store, isRecorded: isRecorded))
  }

  /// Ends the step under way.
  func takeEntries() -> [Entry] {
    if savepoints.isEmpty { action = nil }
    (firstRecordedIndex, savepoints) = (nil, savepoints.map { _ in 0 })
    return exchange(&entries, with: [])
  }

  /// Takes out the entries from `start` on that pass a test.
  @discardableResult
  func extract(from start: Int = 0, where isTaken: (RestorableChange) -> Bool) -> [RestorableChange] {
    let later: [Entry] = Array(entries[start...])
    entries.replaceSubrange(start..., with: later.filter { !isTaken($0.store) })
    return later.map(\.store).filter(isTaken)
  }

  // MARK: - Not recording

  /// Leaves out what `body` stores, and what handlers store in response.
  func pausing<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    pauses += 1
    defer { (pauses, recordsLateHandlers) = (pauses - 1, firstRecordedIndex != nil) }
    return try Pause.run(.inForce, for: id, body)
  }

  // MARK: - Transactions

  /// Runs `body`, and takes back what it has stored if it throws. The caller must be in a batch.
  func transaction<Result, Failure>(_ action: Action, _ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    let formerAction: Action? = self.action
    // The first action that stores anything names the step.
    if savepoints.isEmpty, formerAction == nil || firstRecordedIndex == nil { self.action = action }
    if !exchange(&isResetDue, with: true) { Turn.afterLast { (self.action, self.isResetDue) = (nil, false) } }
    savepoints.append(entries.count)
    defer { savepoints.removeLast() }
    do {
      return try Pause.run(.pending, for: id, body)
    } catch {
      self.action = formerAction
      pausing { rollBack(from: savepoints[savepoints.count - 1]) }
      throw error
    }
  }

  private func rollBack(from start: Int) {
    if let first: Int = firstRecordedIndex, first >= start { firstRecordedIndex = nil }
    var properties: [PropertyReference] = []
    var changes: [PropertyID: ChangeList] = [:]
    for store in extract(from: start, where: \.isCovered) {
      if changes[store.property.id] == nil { properties.append(store.property) }
      changes[store.property.id, default: ChangeList()].append(store.change)
    }

    // Prior handlers may write meanwhile. What they do to a property that is still to be restored is taken back too.
    var seen: Int = entries.count
    for property in properties.reversed() {
      property.restore {
        for store in extract(from: min(seen, entries.count), where: { changes[$0.property.id] != nil }) {
          changes[store.property.id]?.append(store.change)
        }
        seen = entries.count
        return changes[property.id]?.inverse.essentials ?? []
      }
      changes[property.id] = nil
      extract(from: min(seen, entries.count)) { $0.property.id == property.id }
    }
  }
}
