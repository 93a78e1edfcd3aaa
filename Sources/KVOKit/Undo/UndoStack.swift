/// The steps that can be undone and redone.
///
/// Releasing a step may run the `deinit` of the objects that it kept, so those that are dropped wait in `discarded`.
struct UndoStack {
  enum Direction {
    case undo, redo
  }

  /// The most steps to keep on each side, or zero for no limit.
  var limit: Int = 0 {
    didSet { trim() }
  }
  var discarded: [UndoStep] = []
  /// The latest step, for as long as another may be coalesced with it.
  var growing: UndoStep? {
    willSet { growing?.changes.seal() }
  }
  /// What has happened to the properties in `restoringAlso` since the latest step that is done.
  var asideSince: AsideChanges = AsideChanges()

  private var done: Queue<UndoStep> = Queue()
  /// The next to redo is the last.
  private var undone: Queue<UndoStep> = Queue()

  var isEmpty: Bool { done.isEmpty && undone.isEmpty }

  /// The step that comes after this many others in one direction.
  func step(_ direction: Direction, skipping count: Int = 0) -> UndoStep? {
    direction == .undo ? done[fromLast: count] : undone[fromLast: count]
  }

  mutating func push(_ step: UndoStep) {
    step.asideBefore = exchange(&asideSince, with: AsideChanges())
    growing = step
    done.append(step)
    while let future: UndoStep = undone.popFirst() { discarded.append(future) }
    trim()
  }

  /// Takes off the next step. The caller must then call `didGo` or `passOver`.
  mutating func pop(_ direction: Direction) -> UndoStep? {
    growing = nil
    guard let step: UndoStep = direction == .undo ? done.popLast() : undone.popLast() else { return nil }
    discarded.append(step)
    return step
  }

  /// Puts the step's inverse on the other side, and returns what is to happen to the properties in `restoringAlso`.
  mutating func didGo(_ direction: Direction, over step: UndoStep, making inverse: UndoStep) -> AsideChanges {
    (inverse.name, inverse.asideBefore, inverse.aside) = (step.name, step.asideBefore, step.aside)
    inverse.changes.seal()
    inverse.resets.seal()
    if direction == .undo { undone.append(inverse) } else { done.append(inverse) }
    trim()
    let since: AsideChanges = exchange(&asideSince, with: direction == .undo ? step.asideBefore : AsideChanges())
    return direction == .undo ? (step.aside + since).inverse : since.inverse + step.asideBefore + step.aside
  }

  /// Drops a step of which nothing is left. What happened aside in its time now lies between its neighbours.
  mutating func passOver(_ step: UndoStep, _ direction: Direction) {
    let aside: AsideChanges = step.asideBefore + step.aside
    if let next: UndoStep = undone.last { next.asideBefore = aside + next.asideBefore }
    if direction == .undo { asideSince = aside + asideSince }
  }

  mutating func removeAll() {
    growing = nil
    keep(atMost: 0)
  }

  private mutating func trim() {
    if limit > 0 { keep(atMost: limit) }
  }

  private mutating func keep(atMost count: Int) {
    while done.count > count, let oldest: UndoStep = done.popFirst() { discarded.append(oldest) }
    while undone.count > count, let furthest: UndoStep = undone.popFirst() { discarded.append(furthest) }
  }
}
