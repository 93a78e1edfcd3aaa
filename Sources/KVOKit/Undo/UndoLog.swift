/// The stores that a history has heard and not yet worked into its steps, each marked with whose it is.
///
/// This is the only part of a history that other threads reach. Unchecked because `state` is locked, and only the
/// history's own stores and calls use the rest.
final class UndoLog: StoreRecorder, @unchecked Sendable {
  enum Author {
    /// It belongs in a step, or would if its object were in the document.
    case own
    /// It was made in a pause.
    case others
    case otherThread
    /// It is an undo's own store.
    case history
  }

  struct Entry {
    var store: RestorableChange
    var author: Author

    var makesStep: Bool { author == .own && store.isCovered && !store.isAside }
  }

  /// What `perform` was told.
  struct Action {
    let name: String
    let isCoalescing: Bool
  }

  private struct State {
    var entries: [Entry] = []
    /// The thread that last called the history, and how many of its calls are still running.
    var thread: UInt = Turn.currentThread
    var openCalls: Int = 0
    /// Whether another thread has written since the entries were last taken.
    var hasOtherThreadsEdits: Bool = false
    /// Whether there may be a step, and the atomic collections that one may have changed. No others need entries.
    var mayHaveSteps: Bool = false
    var sharedCollections: Set<PropertyID> = []
  }

  /// Names the step under way.
  @exclusivity(unchecked) private(set) var action: Action?
  /// The property that an undo is about to store.
  @exclusivity(unchecked) var restoring: PropertyID?
  /// Is called at the end of each of the history's own change sets, and on its actor after another thread has written.
  @exclusivity(unchecked) var didEndSet: (_ isInLoop: Bool) -> Void = { _ in }

  private let id: Subscription.ID = Subscription.nextID()
  private let isolation: Isolation?
  private let state: Locked<State> = Locked(State())
  @exclusivity(unchecked) private var firstRecordedIndex: Int?
  /// For each `perform` that is running, where its entries begin.
  @exclusivity(unchecked) private var savepoints: [Int] = []
  @exclusivity(unchecked) private var pauses: Int = 0
  /// Whether a step has been under way at any time since the last pause ended. A handler that has had to wait may then be
  /// answering that step as well as the pause, so its writes are recorded.
  @exclusivity(unchecked) private var recordsLateHandlers: Bool = false
  @exclusivity(unchecked) private var isResetDue: Bool = false

  init(isolation: Isolation?) {
    self.isolation = isolation
  }

  // MARK: - Hearing

  func record(_ store: RestorableChange) -> Bool {
    if store.property.isAtomic, !isOnOwnThread {
      if !store.isAside { recordFromOtherThread(store) }
      return false
    }
    var entry = Entry(store: store, author: .history)
    if restoring == store.property.id {
      restoring = nil
    } else {
      entry.author = pauses == 0 && recordsLateHandlers || !Pause.isInForce(for: id) ? .own : .others
    }
    let index: Int = state.withLock { state in
      if store.property.isAtomic, store.property.takesEdits { state.sharedCollections.insert(store.property.id) }
      state.mayHaveSteps = true
      state.entries.append(entry)
      return state.entries.count - 1
    }
    if entry.makesStep { (firstRecordedIndex, recordsLateHandlers) = (firstRecordedIndex ?? index, true) }
    return true
  }

  func endSet(isInLoop: Bool) {
    didEndSet(isInLoop)
  }

  var hasUseForDepartures: Bool { state.withLock { $0.mayHaveSteps } }
  var hasOtherThreadsEdits: Bool { state.withLock { $0.hasOtherThreadsEdits } }

  private var isOnOwnThread: Bool {
    let thread: UInt = Turn.currentThread
    return state.withLock { $0.thread == thread && (isolation == nil || $0.openCalls > 0) }
      || isolation?.isCurrent == true
  }

  private func recordFromOtherThread(_ store: RestorableChange) {
    let property: PropertyReference = store.property
    let isFirst: Bool = state.withLock { state in
      if state.mayHaveSteps, property.isLink || state.sharedCollections.contains(property.id) {
        // Each setting has a copy of the whole collection, and the history may not be used for a long time.
        let previous: Int? = state.entries.indices.suffix(8).last { state.entries[$0].store.property.id == property.id }
        if let previous, state.openCalls == 0, state.entries[previous].author == .otherThread,
          state.entries[previous].store.change.kind == .setting, store.change.kind == .setting
        {
          let old: Any? = state.entries[previous].store.change.oldValue
          state.entries[previous].store.change = Edit(old: old, new: store.change.newValue)
        } else {
          state.entries.append(Entry(store: store, author: .otherThread))
        }
      }
      return !exchange(&state.hasOtherThreadsEdits, with: true)
    }
    if isFirst { isolation?.schedule { [weak self] in self?.didEndSet(false) } }
  }

  // MARK: - Taking

  /// Runs one of the history's methods. The atomic properties that this thread writes meanwhile are the history's own.
  func calling<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    let thread: UInt = Turn.currentThread
    state.withLock { ($0.thread, $0.openCalls) = (thread, $0.openCalls + 1) }
    defer { state.withLock { $0.openCalls -= 1 } }
    return try body()
  }

  /// Ends the step under way.
  func takeEntries() -> (entries: [Entry], hasOtherThreadsEdits: Bool) {
    if savepoints.isEmpty { action = nil } else { savepoints = savepoints.map { _ in 0 } }
    firstRecordedIndex = nil
    return state.withLock { (exchange(&$0.entries, with: []), exchange(&$0.hasOtherThreadsEdits, with: false)) }
  }

  func entries(from start: Int) -> [Entry] {
    state.withLock { Array($0.entries[start...]) }
  }

  /// Gives the entries from `start` on other authors, or takes them out.
  func revise(from start: Int, _ author: (_ index: Int, Entry) -> Author?) {
    let former: [Entry] = state.withLock { state in
      let former: [Entry] = Array(state.entries[start...])
      state.entries[start...] =
        zip(start..., former).compactMap { index, entry in
          author(index, entry).map { Entry(store: entry.store, author: $0) }
        }[...]
      return former
    }
    extendLifetime(former)
  }

  /// Notes that the history has no step, nor any under way.
  func didDropAllSteps() {
    state.withLock { if $0.entries.isEmpty { ($0.mayHaveSteps, $0.sharedCollections) = (false, []) } }
  }

  // MARK: - Not recording

  /// Leaves out what `body` stores, and what handlers store in response.
  func pausing<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    pauses += 1
    defer { (pauses, recordsLateHandlers) = (pauses - 1, firstRecordedIndex != nil) }
    return try Pause.run(for: id, body)
  }

  // MARK: - Transactions

  /// Runs `body`. If that throws, `rollBack` is given the index of its first entry. The caller must be in a batch.
  func transaction<Result, Failure>(_ action: Action, _ body: () throws(Failure) -> Result, rollBack: (Int) -> Void)
    throws(Failure) -> Result
  {
    let formerAction: Action? = self.action
    // The first action that stores anything names the step.
    if savepoints.isEmpty, formerAction == nil || firstRecordedIndex == nil { self.action = action }
    if !exchange(&isResetDue, with: true) { Turn.afterLast { (self.action, self.isResetDue) = (nil, false) } }
    savepoints.append(state.withLock { $0.entries.count })
    defer { savepoints.removeLast() }
    do {
      return try body()
    } catch {
      let start: Int = savepoints[savepoints.count - 1]
      self.action = formerAction
      if let first: Int = firstRecordedIndex, first >= start { firstRecordedIndex = nil }
      pausing { rollBack(start) }
      throw error
    }
  }
}
