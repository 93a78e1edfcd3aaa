/// Undo and redo for an object and all that it leads to, with no code for each property or action.
///
/// ```swift
/// let history = UndoHistory(of: document, ignoring: [\Node.isHovered])
/// history.perform("Rename") { document.title = "Plan" }
/// history.undo()
/// ```
///
/// Each ``ChangeSet`` that ``KeyValueObservable/observeDeeply(ignoring:fileID:line:changeHandler:)`` would deliver is one
/// step. Undoing it gives each property that it changed the value that it had before, without running `willSet` or
/// `didSet`. Observers are notified, and what they write in response is not recorded.
///
/// A history keeps the removed objects that its steps need, but not its root, so a document can own its history. It is
/// for one thread at a time: ignore the properties that other threads write.
public final class UndoHistory: KeyValueObservable {
  private final class Status: KeyValueObservable {
    @Observed var canUndo: Bool = false
    @Observed var canRedo: Bool = false
    @Observed var hasUnsavedChanges: Bool = false
    @Observed var undoActionName: String?
    @Observed var redoActionName: String?

    func set<Value: Equatable>(_ keyPath: ReferenceWritableKeyPath<Status, Value>, to value: Value) {
      if self[keyPath: keyPath] != value { self[keyPath: keyPath] = value }
    }
  }

  /// Not a constant, or it would be part of a document that owns its history.
  private var status: Status = Status()
  private let log: UndoLog = UndoLog()
  private let tracks: CollectionTrack.Table = CollectionTrack.Table()
  private var stack: UndoStack = UndoStack()
  private var isRestoring: Bool = false
  private var observation: KeyValueObservation?

  /// Starts recording. The present state counts as saved.
  ///
  /// The properties in `ignored`, which may be of any class, are neither recorded nor followed.
  public init(
    of root: some KeyValueObservable, ignoring ignored: [AnyKeyPath] = [], fileID: String = #fileID, line: Int = #line
  ) {
    let client: Journal.Client = .history(append: log.append) { [weak self] isInLoop in
      // In a feedback loop, notifying the history's own observers might keep it going.
      if isInLoop { self?.closeStep() } else { self?.update {} }
    }
    let request = Request([.old, .new], fileID, line)
    observation = KeyValueObservation(Journal.start(on: root, JournalScope(ignored: ignored), request, for: client))
  }

  // MARK: - State

  /// Whether there is a step to undo. It can be observed.
  public var canUndo: Bool { status.canUndo }
  /// Whether there is a step to redo. It can be observed.
  public var canRedo: Bool { status.canRedo }
  /// The name of the step that ``undo()`` would take back, if ``perform(_:coalescing:_:)`` gave it one. It can be observed.
  public var undoActionName: String? { status.undoActionName }
  /// The name of the step that ``redo()`` would make again. It can be observed.
  public var redoActionName: String? { status.redoActionName }
  /// False exactly at the point in the history where ``markSaved()`` was last called. It can be observed.
  public var hasUnsavedChanges: Bool { status.hasUnsavedChanges }

  /// How many steps are kept, after which the oldest is dropped. Zero, the default, or less means no limit.
  public var levelsOfUndo: Int {
    get { stack.limit }
    set { notifyingOnce { stack.limit = newValue } }
  }

  // MARK: - Recording

  /// Runs `body` as a batch, and names the step that it makes. If `body` throws, what it stored is taken back.
  ///
  /// Calls may nest, and the outermost names the step. With `coalescing`, the step joins the previous one if that has the
  /// same name, as for typing. Coalescing never reaches across an undo, a redo or the saved mark.
  public func perform<Result, Failure>(
    _ name: String, coalescing: Bool = false, _ body: () throws(Failure) -> Result
  ) throws(Failure) -> Result {
    try withBatchedChanges { () throws(Failure) in
      try log.transaction(UndoLog.Action(name: name, isCoalescing: coalescing), body)
    }
  }

  /// Runs `body` without making a step of what it stores, or of what handlers store in response.
  ///
  /// Undoing or redoing a step that changed the same property still gives it the value from before or after that step.
  public func withoutRecording<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    try log.pausing(body)
  }

  // MARK: - Undoing

  /// Takes back the latest step, which may be one that is still under way. It does nothing if there is none.
  public func undo() {
    go(.undo)
  }

  /// Makes the step that was last undone again. It does nothing if there is none.
  public func redo() {
    go(.redo)
  }

  /// Notes that the present state has been saved.
  public func markSaved() {
    update { stack.markSaved() }
  }

  /// Drops every step. ``hasUnsavedChanges`` stays as it is.
  public func removeAllActions() {
    update { stack.removeAll() }
  }

  private func go(_ direction: UndoStep.Direction) {
    // A prior handler has called this in the middle of another step, which cannot be left half done.
    guard !isRestoring else { return }
    log.pausing {
      update {
        guard let step: UndoStep = stack.go(direction) else { return }
        isRestoring = true
        for part in direction == .undo ? step.parts.reversed() : step.parts { restore(part, direction) }
        isRestoring = false
      }
    }
  }

  private func restore(_ part: UndoStep.Part, _ direction: UndoStep.Direction) {
    part.property.restore {
      closeStep()
      return part.way(to: direction)
    }
    part.didGo(direction)
    log.extract { $0.property.id == part.property.id }
  }

  // MARK: - Steps

  /// Closes the step under way, and then changes the stack. The steps are of no use once the root has died.
  private func update(_ body: () -> Void) {
    notifyingOnce {
      closeStep()
      if observation?.isActive == false { stack.removeAll() }
      body()
    }
  }

  private func notifyingOnce(_ body: () -> Void) {
    withBatchedChanges {
      body()
      extendLifetime(exchange(&stack.discarded, with: []))
      // An effect that calls the history does not depend on it for that.
      KVOKit.withoutRecording {
        status.set(\.canUndo, to: stack.nextUndo != nil)
        status.set(\.canRedo, to: stack.nextRedo != nil)
        status.set(\.undoActionName, to: stack.nextUndo?.name)
        status.set(\.redoActionName, to: stack.nextRedo?.name)
        status.set(\.hasUnsavedChanges, to: !stack.isAtSavedMark)
      }
    }
  }

  private func closeStep() {
    let action: UndoLog.Action? = log.action
    let entries: [UndoLog.Entry] = log.takeEntries()
    let step: UndoStep? =
      entries.contains(where: \.isRecorded)
      ? stack.stepToRecord(named: action?.name, coalescing: action?.isCoalescing == true) : nil
    for entry in entries {
      if entry.isRecorded {
        step?.add(entry.store.change, to: entry.store.property, tracks: tracks)
      } else {
        tracks.existing(for: entry.store.property)?.noteUnrecorded(entry.store.change)
      }
    }
    for entry in entries where !entry.isRecorded { tracks.existing(for: entry.store.property)?.condense() }
  }
}
