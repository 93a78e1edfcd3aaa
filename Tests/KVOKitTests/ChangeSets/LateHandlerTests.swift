import KVOKit
import Testing

/// A handler that has had to wait still answers the write that set it off, and no other.
@Suite struct LateHandlerTests {
  let root = Topic("root")
  let outsider = Topic("outsider")

  @Test func aPauseDoesNotHideTheAnswerToAnotherWrite() {
    let binding = outsider.bind(\.count, to: root, \.count)
    let history = UndoHistory(of: root)
    history.perform("Edit") {
      history.withoutRecording { root.isHovered = true }
      outsider.count = 3
    }
    #expect(root.count == 3 && history.undoActionName == "Edit")
    history.undo()
    #expect(root.count == 0 && root.isHovered)
    extendLifetime(binding)
  }

  @Test func norDoesAThrowInAnEarlierHandler() {
    let history = UndoHistory(of: root)
    func fail() throws { throw Failure() }
    let failing = outsider.observe(\.count) { _, _ in try? history.perform("Fails", fail) }
    let binding = outsider.bind(\.count, to: root, \.count)
    history.removeAllActions()
    outsider.count = 3
    #expect(root.count == 3 && history.canUndo)
    extendLifetime((failing, binding))
  }

  @Test(arguments: [false, true]) func theAnswerToAPauseInAHandlerIsLeftOut(byChangeSet: Bool) {
    let history = UndoHistory(of: root)
    let answer =
      byChangeSet
      ? root.observeDeeply { [root] in if $0[0].key == "count" { root.title += "!" } }
      : root.observe(\.count) { root, _ in root.title += "!" }
    let server = outsider.observe(\.count) { [root] _, _ in
      withBatchedChanges { history.withoutRecording { root.count = 4 } }
    }
    outsider.count = 1
    #expect(root.title == "root!" && !history.canUndo)
    extendLifetime((answer, server))
  }

  @Test(arguments: [false, true]) func aHandlerThatUndoesAndHearsOfThatKeepsRedo(isEffect: Bool) {
    let history = UndoHistory(of: root)
    let veto = { [root] in if root.count == 13 { history.undo() } else { root.title = "\(root.count)" } }
    let observation = isEffect ? trackEffect(veto) : root.observe(\.count) { _, _ in veto() }
    root.count = 1
    root.count = 13
    #expect(root.count == 1 && history.canRedo)
    history.undo()
    #expect(root.count == 0 && root.title == "0")
    extendLifetime(observation)
  }

  @Test func aPauseConcernsOnlyItsOwnHistory() {
    let (paused, other) = (UndoHistory(of: root), UndoHistory(of: root, ignoring: [\Topic.count]))
    let answer = root.observe(\.count) { root, _ in root.title = "answered" }
    withBatchedChanges { paused.withoutRecording { root.count = 1 } }
    #expect(!paused.canUndo && other.canUndo)
    extendLifetime(answer)
  }

  @Test(arguments: [false, true]) func aSetThatOnlyHandlersWroteHasTheOriginOfItsCause(inHandler: Bool) {
    let source = Topic()
    let binding = source.bind(\.count, to: root, \.count)
    let sets = SetTranscript(root)
    let apply = { withBatchedChanges(origin: "server") { source.count = 1 } }
    let inbox = outsider.observe(\.count) { _, _ in apply() }
    if inHandler { outsider.count = 1 } else { apply() }
    source.count = 2
    #expect(sets.take() == [["count 0→1 from server"], ["count 1→2"]])
    extendLifetime((binding, inbox))
  }
}
