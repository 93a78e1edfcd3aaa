/// Undo and redo for an object and all that it holds, with no code for each property or action.
///
/// ```swift
/// let history = UndoHistory(of: document, ignoring: [\Node.isHovered])
/// history.perform("Rename") { document.title = "Plan" }
/// history.undo()
/// ```
///
/// Each ``ChangeSet`` that changes the document is one step. Undoing it takes back the step's own changes, without running
/// `willSet` or `didSet`, and leaves other people's edits in place. Observers are notified, and what they write in response
/// is not recorded.
///
/// A history keeps the removed objects that its steps need, but not its root, so a document can own its history. It is
/// for one thread at a time. What other threads write to atomic properties counts as other people's edits.
public final class UndoHistory: KeyValueObservable {
  private final class Status: KeyValueObservable {
    @Observed var canUndo: Bool = false
    @Observed var canRedo: Bool = false
    @Observed var hasUnsavedChanges: Bool = false
    @Observed var undoActionName: String?
    @Observed var redoActionName: String?
    private var shown: Timeline.Summary = Timeline.Summary()

    func show(_ summary: Timeline.Summary) {
      guard exchange(&shown, with: summary) != summary else { return }
      // An effect that calls the history does not depend on it for that. A prior handler may change `shown` again.
      KVOKit.withoutRecording {
        if canUndo != shown.canUndo { canUndo = shown.canUndo }
        if canRedo != shown.canRedo { canRedo = shown.canRedo }
        if undoActionName != shown.undoActionName { undoActionName = shown.undoActionName }
        if redoActionName != shown.redoActionName { redoActionName = shown.redoActionName }
        if hasUnsavedChanges != shown.hasUnsavedChanges { hasUnsavedChanges = shown.hasUnsavedChanges }
      }
    }
  }

  /// Not a constant, or it would be part of a document that owns its history.
  private var status: Status = Status()
  private let log: UndoLog
  private let timeline: Timeline
  private let observation: KeyValueObservation
  /// These mark the writes of an undo and of a redo, and so the handlers that answer them.
  private let undoing: Subscription.ID = Subscription.nextID()
  private let redoing: Subscription.ID = Subscription.nextID()
  private var isRestoring: Bool = false

  /// Starts recording. The present state counts as saved.
  ///
  /// - Parameters:
  ///   - root: The document is this object, and all that it holds through wrapped properties and constants.
  ///   - ignored: Properties and constants, of any class, that are neither recorded nor followed.
  ///   - aside: Properties such as a selection, which make no step and leave nothing unsaved. Undo gives them the values
  ///     that they had before the step, and redo those that they had after. Their objects must be in the document.
  ///   - isolation: The actor whose writes to atomic properties are the history's own.
  ///   - fileID: The file to name in a diagnostic.
  ///   - line: The line to name in a diagnostic.
  public init(
    of root: some KeyValueObservable, ignoring ignored: [AnyKeyPath] = [], restoringAlso aside: [AnyKeyPath] = [],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line
  ) {
    log = UndoLog(isolation: Isolation(isolation))
    let journal: Journal = .start(
      on: root, JournalScope(ignored: ignored, aside: aside), Request([.old, .new], fileID, line), for: .history(log))
    observation = KeyValueObservation(journal.subscription)
    timeline = Timeline(StepRecorder(log: log, journal: journal))
    journal.reportAsideOutsideDocument { $0 is any KeyValueObservable.Type }
    // In a feedback loop, notifying the history's own observers might keep it going.
    log.didEndSet = { [weak self] isInLoop in self?.update(isNotifying: !isInLoop) {} }
  }

  // MARK: - State

  /// Whether there is a step to undo. It can be observed.
  public var canUndo: Bool { status.canUndo }
  /// Whether there is a step to redo. It can be observed.
  public var canRedo: Bool { status.canRedo }
  /// The name of the step that ``undo()`` would take back, if it was given one. It can be observed.
  public var undoActionName: String? { status.undoActionName }
  /// The name of the step that ``redo()`` would make again. It can be observed.
  public var redoActionName: String? { status.redoActionName }
  /// Whether the document may differ from what was saved, be it through other people's edits. It can be observed.
  public var hasUnsavedChanges: Bool { status.hasUnsavedChanges || log.hasOtherThreadsEdits }
  /// Whether the running code is a handler that ``undo()`` has set off.
  public var isUndoing: Bool { Pause.isInForce(for: undoing) }
  /// Whether the running code is a handler that ``redo()`` has set off.
  public var isRedoing: Bool { Pause.isInForce(for: redoing) }

  /// How many steps are kept, after which the oldest is dropped. Zero, the default, or less means no limit.
  public var levelsOfUndo: Int {
    get { timeline.stack.limit }
    set { log.calling { update(isClosingStep: false) { timeline.stack.limit = newValue } } }
  }

  // MARK: - Recording

  /// Runs `body` as a batch, and names the step that it makes. If `body` throws, what it stored is taken back.
  ///
  /// Calls may nest, and the outermost names the step. With `coalescing`, as for typing, the step joins the previous one if
  /// that has the same name and wrote all the fields that this one changes, down to one property of one row. Coalescing
  /// never reaches across an undo, a redo, a group or a save.
  @discardableResult
  public func perform<Result, Failure>(
    _ name: String, coalescing: Bool = false, _ body: () throws(Failure) -> Result
  ) throws(Failure) -> Result {
    try log.calling { () throws(Failure) in
      try withBatchedChanges { () throws(Failure) in
        try log.transaction(UndoLog.Action(name: name, isCoalescing: coalescing), body) { start in
          restoring { Rollback.run(from: start, in: log) }
        }
      }
    }
  }

  /// Opens a step that takes in every change until the group is ended, cancelled or released.
  ///
  /// Groups may nest, and the outermost names the step. Ending or cancelling one does the same to those inside it, but
  /// releasing it leaves them open.
  public func begin(_ name: String) -> UndoGroup {
    var id: Subscription.ID = 0
    log.calling { update { id = timeline.beginGroup(named: name) } }
    return UndoGroup(id, of: self)
  }

  /// Runs `body` without making a step of what it stores, or of what handlers store in response.
  ///
  /// These are other people's edits. They count as unsaved, and undo and redo leave them in place.
  @discardableResult
  public func withoutRecording<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    try log.calling { () throws(Failure) in try log.pausing(body) }
  }

  func endGroup(_ id: Subscription.ID) {
    if timeline.isOpen(id) { log.calling { update { timeline.endGroups(from: id) } } }
  }

  func releaseGroup(_ id: Subscription.ID) {
    if timeline.isOpen(id) { log.calling { update { timeline.releaseGroup(id) } } }
  }

  func cancelGroup(_ id: Subscription.ID) {
    if timeline.isOpen(id) { takeBack { timeline.cancelGroup(id) } }
  }

  // MARK: - Undoing

  /// Takes back the latest step, which may be one that is still under way. It does nothing if there is none.
  ///
  /// A step of which other people's edits have left nothing is dropped, and the one before it is taken back.
  public func undo() {
    Pause.run(for: undoing) { go(.undo) }
  }

  /// Makes the step that was last undone again. It does nothing if there is none.
  public func redo() {
    Pause.run(for: redoing) { go(.redo) }
  }

  /// Drops every step, and ends any group. ``hasUnsavedChanges`` stays as it is.
  public func removeAllActions() {
    log.calling { update(timeline.removeAll) }
  }

  private func go(_ direction: UndoStack.Direction) {
    takeBack {
      timeline.endGroups()
      timeline.go(direction)
    }
  }

  private func takeBack(_ body: () -> Void) {
    // A prior handler has called this in the middle of another step, which cannot be left half done.
    guard !isRestoring else { return }
    withoutRecording { update { restoring(body) } }
  }

  // MARK: - Saving

  /// Runs `save`, and then marks the state at its start as saved. An edit made meanwhile stays unsaved, and a throw marks
  /// nothing.
  public func saving<Result, Failure>(_ save: () throws(Failure) -> Result) throws(Failure) -> Result {
    let state: Int = stateToSave()
    let result: Result = try save()
    markSaved(state)
    return result
  }

  /// The same for a save that takes a while. Read the document before the closure first suspends.
  public nonisolated(nonsending) func saving<Result, Failure>(
    _ save: nonisolated(nonsending) () async throws(Failure) -> Result
  ) async throws(Failure) -> Result {
    let state: Int = stateToSave()
    let result: Result = try await save()
    markSaved(state)
    return result
  }

  /// Notes that the present state has been saved.
  public func markSaved() {
    withBatchedChanges { markSaved(stateToSave()) }
  }

  /// Notes that what was saved no longer matches any state of the document, as when its file has been deleted.
  public func markUnsaved() {
    log.calling { update { timeline.recorder.noteOthersEdit() } }
  }

  private func stateToSave() -> Int {
    var state: Int = 0
    log.calling { update { (state, timeline.stack.growing) = (timeline.recorder.state, nil) } }
    return state
  }

  private func markSaved(_ state: Int) {
    log.calling { update(isClosingStep: false) { timeline.savedState = state } }
  }

  // MARK: - Changing the timeline

  /// Closes the step under way, changes the timeline, and notifies once. The steps are of no use once the root has died.
  private func update(isClosingStep: Bool = true, isNotifying: Bool = true, _ body: () -> Void) {
    withBatchedChanges {
      let root: AnyObject? = timeline.recorder.journal.root
      if root == nil {
        extendLifetime(log.takeEntries())
        timeline.removeAll()
      } else if isClosingStep, !isRestoring {
        timeline.closeChangeSet()
      }
      body()
      // A prior handler has called the history, which will come here itself once the step is done.
      guard !isRestoring else { return }
      extendLifetime(timeline.tidy())
      if isNotifying { status.show(timeline.summary) }
      extendLifetime(root)
    }
  }

  private func restoring(_ body: () -> Void) {
    guard let root: AnyObject = timeline.recorder.journal.root else { return }
    let wasRestoring: Bool = exchange(&isRestoring, with: true)
    body()
    isRestoring = wasRestoring
    extendLifetime(root)
  }
}
