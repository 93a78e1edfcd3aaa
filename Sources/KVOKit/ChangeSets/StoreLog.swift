/// Collects the stores to a document for a client in another module.
///
/// A change set's handler may find the objects further on than its records say, because an earlier handler has written to
/// them. A log has each store at once, so what is taken from it always leads up to the present.
package final class StoreLog: StoreRecorder {
  package struct Entry {
    package let owner: ObjectIdentifier
    /// That of the ``StoredField``.
    package let offset: Int
    package let change: Edit<Any>
  }

  private let state: Locked<(entries: [Entry], skipsNext: Bool)> = Locked(([], false))
  private let didEndSet: (StoreLog) -> Void
  private weak var journal: Journal?

  /// The observation keeps the log.
  ///
  /// - Parameter didEndSet: Is called at the end of each change set: after undo histories, and before observers.
  package static func start(
    on root: AnyObject, ignoring ignored: [AnyKeyPath], _ request: Request, didEndSet: @escaping (StoreLog) -> Void
  ) -> (log: StoreLog, observation: KeyValueObservation) {
    let log = StoreLog(didEndSet: didEndSet)
    let journal: Journal = .start(on: root, JournalScope(ignored: ignored), request, for: .history(log))
    log.journal = journal
    return (log, KeyValueObservation(journal.subscription))
  }

  private init(didEndSet: @escaping (StoreLog) -> Void) {
    self.didEndSet = didEndSet
  }

  package func takeEntries() -> [Entry] {
    state.withLock { exchange(&$0.entries, with: []) }
  }

  /// The objects that have left the document since the last call. Their stores are no longer heard.
  package func takeDeparted() -> [AnyObject] {
    journal?.settle().departed.map(\.object) ?? []
  }

  /// Lets a client keep a store of its own out of the log.
  package func skipNextStore(_ skips: Bool) {
    state.withLock { $0.skipsNext = skips }
  }

  var hasUseForDepartures: Bool { true }
  var turnOrder: Subscription.ID { 1 }

  func record(_ store: RestorableChange) -> Bool {
    let entry = Entry(owner: store.property.id.owner, offset: store.property.id.offset, change: store.change)
    state.withLock { if !exchange(&$0.skipsNext, with: false) { $0.entries.append(entry) } }
    return true
  }

  func endSet(isInLoop: Bool) {
    if !isInLoop { didEndSet(self) }
  }
}
