import Foundation
import KVOKit
import Testing

/// Groups, selections, saving and threads.
@Suite struct UndoEditorTests {
  let root = Topic("root")

  @Test func aGroupIsOneStepWhileObserversHearEachWrite() {
    let (history, counts) = (UndoHistory(of: root), Transcript(root, \.count))
    let drag = history.begin("Drag")
    (root.count, root.count) = (1, 2)
    history.perform("Inner") { root.title = "moved" }
    #expect(counts.take() == ["0→1", "1→2"] && history.undoActionName == "Drag" && history.hasUnsavedChanges)
    drag.end()
    root.count = 3
    drag.cancel()
    history.undo()
    #expect(root.count == 2 && history.undoActionName == "Drag")
    history.undo()
    #expect(root.count == 0 && root.title == "root" && !history.hasUnsavedChanges)
  }

  @Test(arguments: [false, true]) func aGroupThatIsCancelledOrChangesNothingKeepsRedo(cancels: Bool) {
    let history = UndoHistory(of: root)
    root.title = "undone"
    history.undo()
    let drag = history.begin("Drag")
    root.count = 1
    #expect(!history.canRedo)
    if cancels { drag.cancel() } else { root.count = 0 }
    drag.end()
    #expect(root.count == 0 && !history.canUndo && !history.hasUnsavedChanges)
    history.redo()
    #expect(root.title == "undone")
  }

  @Test func cancellingAnInnerGroupLeavesTheOuterOneAndOthersEdits() {
    let history = UndoHistory(of: root)
    let outer = history.begin("Outer")
    root.numbers = [1]
    let inner = history.begin("Inner")
    root.numbers.append(2)
    history.withoutRecording { root.numbers.append(3) }
    inner.cancel()
    #expect(root.numbers == [1, 3] && history.undoActionName == "Outer")
    outer.cancel()
    #expect(root.numbers == [3] && !history.canUndo && history.hasUnsavedChanges)
  }

  @Test(arguments: [false, true]) func releasingOrUndoingEndsAGroup(undoes: Bool) {
    let history = UndoHistory(of: root)
    var drag: UndoGroup? = history.begin("Drag")
    root.count = 1
    if undoes { history.undo() } else { drag = nil }
    root.count = 2
    #expect(history.undoActionName == nil)
    drag?.cancel()
    history.undo()
    #expect(root.count == (undoes ? 0 : 1))
  }

  final class Window: KeyValueObservable {
    let topic = Topic()
    @Observed var selection: Topic?
  }

  @Test func aSelectionOutsideTheDocumentIsReported() {
    final class Sheet: KeyValueObservable {
      @Observed var columns: [KanbanColumn] = []
      @ObservedWeak var window: Window?
    }
    let outside = Diagnostics.capture { _ = UndoHistory(of: Sheet(), restoringAlso: [\Window.selection]) }
    #expect(outside.map(\.kind) == [.notObservable] && outside.first?.message.contains("holds no Window") == true)
    let inside = Diagnostics.capture {
      _ = UndoHistory(of: Window(), restoringAlso: [\Window.selection])
      _ = UndoHistory(of: Sheet(), restoringAlso: [\KanbanCard.title])
      _ = UndoHistory(of: UndoMergingTests.Box([Any]()), restoringAlso: [\Window.selection])
    }
    #expect(inside.isEmpty)
  }

  @Test func aSelectionMakesNoStepButGoesBackAndForthWithThem() {
    let (history, selection) = (
      UndoHistory(of: root, restoringAlso: [\Topic.numbers]), root.mutableArrayValue(for: \.numbers)
    )
    selection.append(1)
    #expect(!history.canUndo && !history.hasUnsavedChanges)
    root.title = "first"
    root.numbers = [2]
    history.perform("Second") {
      root.title = "second"
      selection.append(3)
    }
    var seen: [[Int]] = []
    for go in [history.undo, history.undo, history.redo, history.redo] {
      selection.append(9)
      go()
      seen.append(root.numbers)
    }
    #expect(seen == [[2], [1], [1], [2, 3]])
    let drag = history.begin("Drag")
    (root.numbers, root.count) = ([4], 1)
    drag.cancel()
    #expect(root.numbers == [2, 3])
  }

  @Test(arguments: [false, true]) func handlersCanTellUndoFromRedo(inBatch: Bool) {
    let (history, log) = (UndoHistory(of: root), Log<[Bool]>())
    let observations = [
      root.observe(\.count) { _, _ in log.add([history.isUndoing, history.isRedoing]) },
      root.observeDeeply { _ in log.add([history.isUndoing, history.isRedoing]) },
    ]
    for (go, expected) in [
      ({ root.count = 1 }, [false, false]), (history.undo, [true, false]), (history.redo, [false, true]),
    ] {
      if inBatch { withBatchedChanges(go) } else { go() }
      #expect(log.take() == [expected, expected] && !history.isUndoing && !history.isRedoing)
    }
    extendLifetime(observations)
  }

  // MARK: - Saving

  @Test func otherPeoplesEditsAreUnsaved() {
    let history = UndoHistory(of: root)
    history.withoutRecording { (root.title, root.numbers) = ("root", []) }
    #expect(!history.hasUnsavedChanges)
    root.count = 1
    history.withoutRecording { root.title = "theirs" }
    history.undo()
    #expect(history.hasUnsavedChanges)
    history.markSaved()
    history.redo()
    history.undo()
    #expect(!history.hasUnsavedChanges)
  }

  @Test func anEditDuringASaveStaysUnsavedAndAThrowMarksNothing() async {
    let history = UndoHistory(of: root)
    func type() { history.perform("Typing", coalescing: true) { root.title += "!" } }
    type()
    await #expect(throws: Failure.self) {
      try await history.saving {
        await Task.yield()
        throw Failure()
      }
    }
    #expect(history.hasUnsavedChanges)
    let saved = await history.saving {
      let title = root.title
      await Task.yield()
      type()
      return title
    }
    #expect(history.hasUnsavedChanges)
    history.undo()
    #expect(root.title == saved && !history.hasUnsavedChanges)
  }

  @Test func aSaveInTheMiddleOfADragDoesNotEndIt() {
    let history = UndoHistory(of: root)
    let drag = history.begin("Drag")
    root.count = 1
    history.saving {}
    #expect(!history.hasUnsavedChanges)
    drag.cancel()
    #expect(root.count == 0 && history.hasUnsavedChanges)
  }

  @Test func afterMarkUnsavedNoStateIsSaved() {
    let history = UndoHistory(of: root)
    root.count = 1
    history.markUnsaved()
    history.undo()
    #expect(history.hasUnsavedChanges)
    history.saving { history.markUnsaved() }
    #expect(history.hasUnsavedChanges)
  }

  // MARK: - Threads

  final class Shared: SharedObservable, @unchecked Sendable {
    @ObservedAtomic var mine = 0
    @ObservedAtomic var hits = 0
    @ObservedAtomic var samples: [Int] = []
    @ObservedAtomic var parts: [Shared] = []
  }

  @Test func otherThreadsWritesAreOtherPeoplesEdits() {
    let shared = Shared()
    runTogether(threads: 3) { thread in
      let samples = shared.mutableArrayValue(for: \.samples)
      guard thread == 0 else {
        for sample in 0..<300 {
          if thread == 1 { samples.append(sample) } else { shared.withLock(\.$samples) { $0.insert(sample, at: 0) } }
          shared.withLock(\.$hits) { $0 += 1 }
          shared.parts = [Shared()]
        }
        return
      }
      let history = UndoHistory(of: shared)
      for step in 1...100 {
        shared.mine = step
        samples.append(-step)
        try? history.perform("Fails") {
          samples.insert(-1, at: 0)
          throw Failure()
        }
        if step % 3 == 0 { for go in [history.undo, history.redo] { go() } }
      }
      while history.canUndo { history.undo() }
    }
    #expect(shared.mine == 0 && shared.hits == 600 && shared.samples.sorted() == (0..<600).map { $0 / 2 })
  }

  @Test func withNoStepTheyAreUnsavedAndKeepNothingAlive() {
    let shared = Shared()
    shared.parts = [Shared()]
    weak let part = shared.parts[0]
    let history = UndoHistory(of: shared)
    runTogether(threads: 1) { _ in shared.parts = [] }
    #expect(history.hasUnsavedChanges && !history.canUndo && part == nil)
    history.markSaved()
    #expect(!history.hasUnsavedChanges)
  }

  @MainActor @Test func aHistoryOnAnActorHearsOfThemThere() async {
    let shared = Shared()
    let history = UndoHistory(of: shared)
    var observation: KeyValueObservation?
    await withCheckedContinuation { continuation in
      observation = history.observe(\.hasUnsavedChanges) { _, _ in
        MainActor.preconditionIsolated()
        continuation.resume()
      }
      Thread.detachNewThread { shared.hits = 1 }
    }
    observation?.invalidate()
    shared.mine = 1
    history.undo()
    #expect(shared.mine == 0 && shared.hits == 1 && !history.canUndo)
  }

  @Test func aGroupThatReplacesAnotherInItsVariableStaysOpen() {
    let account = Account()
    let history = UndoHistory(of: account)
    var drag = history.begin("First")
    account.balance = 1
    drag = history.begin("Second")
    for balance in 2...4 { account.balance = balance }
    drag.end()
    #expect(history.undoActionName == "Second")
    history.undo()
    #expect(account.balance == 1 && history.undoActionName == "First")
  }

  @Test func aThrowTakesBackAWriteToAnObjectThatWasOnItsWayBack() {
    final class Bank: KeyValueObservable { @Observed var accounts = [Account()] }
    let bank = Bank()
    let (history, account) = (UndoHistory(of: bank), bank.accounts[0])
    history.perform("Cut") { bank.accounts.removeFirst() }
    #expect(throws: CancellationError.self) {
      try history.perform("Paste") {
        account.balance += 10
        bank.accounts.append(account)
        throw CancellationError()
      }
    }
    #expect(account.balance == 0 && bank.accounts.isEmpty && history.undoActionName == "Cut")
  }

  @Test func whatABindingBringsInAfterAThrowCanBeUndone() {
    let (account, field) = (Account(), Account())
    let history = UndoHistory(of: account)
    let binding = account.bindBothWays(\.balance, to: field, \.balance)
    #expect(throws: CancellationError.self) {
      try history.perform("Type") {
        field.balance = 7
        throw CancellationError()
      }
    }
    #expect(account.balance == 7)
    history.undo()
    #expect(account.balance == 0 && field.balance == 0)
    binding.invalidate()
  }
}
