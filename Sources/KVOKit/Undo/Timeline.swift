/// The steps of a history: it joins and stacks them as they are recorded, and goes back and forth between them.
final class Timeline {
  /// What a history shows of itself.
  struct Summary: Equatable {
    var canUndo: Bool = false
    var canRedo: Bool = false
    var undoActionName: String?
    var redoActionName: String?
    var hasUnsavedChanges: Bool = false
  }

  private struct OpenGroup {
    let id: Subscription.ID
    let name: String
    /// Nil until something has changed.
    var step: UndoStep?
    var aside: AsideChanges = AsideChanges()
  }

  /// How many changes and objects may be looked at on the side, as after each write, to keep the steps tidy.
  private static let effort: Int = 100

  let recorder: StepRecorder
  @exclusivity(unchecked) var stack: UndoStack = UndoStack()
  @exclusivity(unchecked) var savedState: Int = 0
  /// The innermost is the last.
  @exclusivity(unchecked) private var groups: [OpenGroup] = []
  /// The next step in each direction that is not passed over, and what that was worked out from.
  @exclusivity(unchecked) private var lookahead: (undo: UndoStep?, redo: UndoStep?, reshaping: Int)?

  init(_ recorder: StepRecorder) {
    self.recorder = recorder
  }

  // MARK: - Looking

  var summary: Summary {
    let isUnsaved: Bool = recorder.state != savedState
    if groups.contains(where: { $0.step != nil }) {
      return Summary(canUndo: true, undoActionName: groups[0].name, hasUnsavedChanges: isUnsaved)
    }
    if lookahead?.reshaping != recorder.others.lastReshaping {
      lookahead = (nextStep(.undo), nextStep(.redo), recorder.others.lastReshaping)
    }
    let (undo, redo): (UndoStep?, UndoStep?) = (lookahead?.undo, lookahead?.redo)
    return Summary(
      canUndo: undo != nil, canRedo: redo != nil, undoActionName: undo?.name, redoActionName: redo?.name,
      hasUnsavedChanges: isUnsaved)
  }

  /// The steps that it passes over stay, since other people may yet put back what they changed.
  private func nextStep(_ direction: UndoStack.Direction) -> UndoStep? {
    var (skipped, budget): (Int, Int) = (0, Self.effort)
    var others: OthersEdits?
    while let step: UndoStep = stack.step(direction, skipping: skipped) {
      guard recorder.isContested(step), let size: Int = step.size(upTo: budget) else { return step }
      let rehearsal = Rehearsal(of: step, after: others ?? recorder.others, in: recorder.journal, budget: Self.effort)
      if rehearsal.hasEffect { return step }
      others = others ?? recorder.others
      others?.noteStranded(by: rehearsal.referee, at: .max)
      (skipped, budget) = (skipped + 1, budget - max(size, 1))
    }
    return nil
  }

  /// Must follow every change of the stack. It returns what the caller is to release.
  func tidy() -> ([UndoStep], [Any]) {
    if !stack.discarded.isEmpty { lookahead = nil }
    if stack.isEmpty, groups.isEmpty {
      stack.asideSince = AsideChanges()
      recorder.log.didDropAllSteps()
    }
    return (exchange(&stack.discarded, with: []), exchange(&recorder.spent, with: []))
  }

  // MARK: - Recording

  func closeChangeSet() {
    let action: UndoLog.Action? = recorder.log.action
    let (step, aside): (UndoStep?, AsideChanges) = recorder.closeChangeSet()
    step?.name = action?.name
    add(step, aside: aside, coalescing: action?.isCoalescing == true)
  }

  private func add(_ step: UndoStep?, aside: AsideChanges, coalescing: Bool) {
    if let innermost: Int = groups.indices.last {
      groups[innermost].aside.append(aside)
      guard let step else { return }
      guard let earlier: UndoStep = groups[innermost].step else {
        groups[innermost].step = step
        return
      }
      return recorder.join(step, to: earlier)
    }
    guard let step else { return stack.asideSince.append(aside) }
    guard coalescing, let previous: UndoStep = stack.growing, previous.name == step.name,
      step.changes.parts.allSatisfy({ previous.changes.includes($0) })
    else {
      (step.aside, lookahead) = (aside, nil)
      return stack.push(step)
    }

    previous.aside.append(exchange(&stack.asideSince, with: AsideChanges()) + aside)
    recorder.join(step, to: previous)
    if recorder.isContested(previous) { lookahead = nil }
    if previous.changes.size(upTo: Self.effort) != nil { previous.changes.removeUnchanged() }
    guard previous.changes.isEmpty, stack.pop(.undo) != nil else { return }
    stack.passOver(previous, .undo)
    recorder.didTakeBack(previous)
  }

  func removeAll() {
    stack.discarded += exchange(&groups, with: []).compactMap(\.step)
    stack.removeAll()
  }

  // MARK: - Groups

  func beginGroup(named name: String) -> Subscription.ID {
    stack.growing = nil
    groups.append(OpenGroup(id: Subscription.nextID(), name: name))
    return groups[groups.count - 1].id
  }

  func isOpen(_ group: Subscription.ID) -> Bool {
    groups.contains { $0.id == group }
  }

  /// Ends a group and those inside it, or all of them.
  func endGroups(from id: Subscription.ID = 0) {
    while let group: OpenGroup = groups.last, group.id >= id {
      groups.removeLast()
      var step: UndoStep? = group.step
      step?.name = group.name
      step?.changes.removeUnchanged()
      if step?.changes.isEmpty == true, let empty: UndoStep = step.take() {
        recorder.didTakeBack(empty)
        stack.discarded.append(empty)
      }
      add(step, aside: group.aside, coalescing: false)
      if step != nil { stack.growing = nil }
    }
  }

  /// Ends a group, but not those inside it. In `drag = history.begin(…)` the new one begins before the old is released.
  func releaseGroup(_ id: Subscription.ID) {
    let inner: [OpenGroup] = groups.filter { $0.id > id }
    groups.removeLast(inner.count)
    endGroups(from: id)
    groups += inner
    if inner.contains(where: { $0.step != nil }) { recorder.enterNewState() }
  }

  func cancelGroup(_ id: Subscription.ID) {
    endGroups(from: id + 1)
    guard groups.last?.id == id, let group: OpenGroup = groups.popLast() else { return }
    if let step: UndoStep = group.step { stack.discarded += [step, recorder.revert(step)].compactMap { $0 } }
    recorder.restore(group.aside.inverse)
  }

  // MARK: - Going back and forth

  func go(_ direction: UndoStack.Direction) {
    while let step: UndoStep = stack.pop(direction) {
      if let inverse: UndoStep = recorder.revert(step, before: stack.step(direction)) {
        return recorder.restore(stack.didGo(direction, over: step, making: inverse))
      }
      stack.passOver(step, direction)
    }
  }
}
