/// The steps that can be undone and redone, and the saved mark among them.
///
/// Releasing a step may run the `deinit` of the objects that it kept, so those that are dropped wait in `discarded`.
struct UndoStack {
  /// The most steps to keep on each side, or zero for no limit.
  var limit: Int = 0 {
    didSet { trim() }
  }
  var discarded: [UndoStep] = []

  private var done: Queue<UndoStep> = Queue()
  /// The next to redo is the last.
  private var undone: Queue<UndoStep> = Queue()
  /// The latest step, for as long as another may be coalesced with it.
  private var growing: UndoStep? {
    willSet { growing?.seal() }
  }
  private var lastID: Int = 0
  /// The state before the oldest step that is kept.
  private var oldestState: Int = 0
  private var savedState: Int = 0

  var nextUndo: UndoStep? { done.last }
  var nextRedo: UndoStep? { undone.last }
  var isAtSavedMark: Bool { state == savedState }

  private var state: Int { done.last?.id ?? oldestState }

  /// The step to add a change set to.
  mutating func stepToRecord(named name: String?, coalescing: Bool) -> UndoStep {
    if coalescing, let growing, growing.name == name { return growing }
    lastID += 1
    let step = UndoStep(id: lastID, name: name)
    growing = step
    done.append(step)
    while let future: UndoStep = undone.popFirst() { discarded.append(future) }
    trim()
    return step
  }

  /// Moves the next step to the other side, and returns it.
  mutating func go(_ direction: UndoStep.Direction) -> UndoStep? {
    guard let step: UndoStep = direction == .undo ? done.popLast() : undone.popLast() else { return nil }
    if direction == .undo { undone.append(step) } else { done.append(step) }
    growing = nil
    trim()
    return step
  }

  mutating func markSaved() {
    (savedState, growing) = (state, nil)
  }

  mutating func removeAll() {
    growing = nil
    keep(atMost: 0)
  }

  private mutating func trim() {
    if limit > 0 { keep(atMost: limit) }
  }

  private mutating func keep(atMost count: Int) {
    while done.count > count, let oldest: UndoStep = done.popFirst() {
      oldestState = oldest.id
      discarded.append(oldest)
    }
    while undone.count > count, let furthest: UndoStep = undone.popFirst() { discarded.append(furthest) }
  }
}
