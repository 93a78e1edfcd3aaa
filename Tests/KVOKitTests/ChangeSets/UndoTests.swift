import KVOKit
import Testing

@Suite struct UndoTests {
  let root = Topic("root")

  @Test func eachChangeSetIsAStepAndANewOneClearsRedo() {
    let history = UndoHistory(of: root)
    root.count = 1
    history.perform("Both") {
      root.count = 2
      history.perform("Inner") { root.title = "new" }
    }
    history.perform("Nothing") {}
    #expect(history.undoActionName == "Both" && !history.canRedo)
    history.undo()
    #expect(
      root.count == 1 && root.title == "root" && history.undoActionName == nil && history.redoActionName == "Both")
    history.redo()
    #expect(root.count == 2 && root.title == "new")
    history.undo()
    root.count = 3
    #expect(!history.canRedo && history.undoActionName == nil)
    for _ in 0..<3 { history.undo() }
    #expect(root.count == 0 && !history.canUndo)
  }

  @Test func theStateCanBeObservedAndNotifiesOnlyWhenItDiffers() {
    let history = UndoHistory(of: root)
    let (canUndo, isDirty) = (Transcript(history, \.canUndo), Transcript(history, \.hasUnsavedChanges))
    let seenByObserver = Log<Bool>()
    let observation = root.observeDeeply { _ in seenByObserver.add(history.canUndo) }
    (root.count, root.count) = (1, 2)
    history.markSaved()
    history.undo()
    history.undo()
    history.redo()
    history.redo()
    #expect(canUndo.take() == ["false→true", "true→false", "false→true"])
    #expect(isDirty.take() == ["false→true", "true→false", "false→true", "true→false"])
    #expect(seenByObserver.take() == [true, true, true, false, true, true])
    extendLifetime(observation)
  }

  @Test func anEditIsUndoneAsAnEditWithTheSameObjects() {
    let (first, second) = (Topic("a"), Topic("b"))
    root.children = [first, second]
    let history = UndoHistory(of: root)
    root.mutableArrayValue(for: \.children).remove(at: 0)
    let (direct, sets) = (Transcript(root, \.children), SetTranscript(root))
    history.undo()
    #expect(root.children == [first, second])
    history.redo()
    #expect(direct.take() == ["insertion [0] _→[a]", "removal [0] [a]→_"])
    #expect(sets.take() == [["children insertion [0] _→[a]"], ["children removal [0] [a]→_"]])
  }

  @Test func aStepIsUndoneInOneBatchWithoutPropertyObservers() {
    final class Frame: KeyValueObservable {
      var didSets = 0
      @Observed var width = 1 { didSet { didSets += 1 } }
      @Observed var height = 1
      var area: Int { width * height }
    }
    let frame = Frame()
    let history = UndoHistory(of: frame)
    history.perform("Resize") { (frame.width, frame.height) = (2, 3) }
    let (area, width) = (Transcript(frame, \.area), Transcript(frame, \.width, [.prior, .old, .new]))
    history.undo()
    #expect(area.take() == ["6→1"] && width.take() == ["prior 2→_", "2→1"] && frame.didSets == 1)
  }

  @Test(arguments: [false, true]) func whatHandlersWriteInResponseMakesNoStep(inBatch: Bool) {
    let history = UndoHistory(of: root)
    root.title = "a"
    let observations = [
      root.observe(\.title) { root, _ in root.count += 1 },
      root.observeDeeply { [root] changes in
        if changes[0].key == "title" { root.isHovered.toggle() }
      },
    ]
    if inBatch { withBatchedChanges { history.undo() } } else { history.undo() }
    #expect(root.count == 1 && root.isHovered && history.canRedo && !history.canUndo)
    withBatchedChanges { history.withoutRecording { root.title = "b" } }
    #expect(root.count == 2 && history.canRedo && !history.canUndo)

    let outsider = Topic()
    let later = outsider.observe(\.count) { [root] _, _ in root.numbers = [1] }
    outsider.count = 1
    #expect(history.canUndo && !history.canRedo)
    extendLifetime((observations, later))
  }

  @Test func undoClosesTheStepUnderWay() {
    let history = UndoHistory(of: root)
    withBatchedChanges {
      root.count = 1
      history.undo()
      #expect(root.count == 0)
    }
    #expect(history.canRedo && !history.canUndo)

    let veto = root.observe(\.count) { root, change in
      guard change.newValue == 13 else { return }
      history.undo()
      root.title = "vetoed"
    }
    root.count = 13
    #expect(root.count == 0 && history.canUndo)
    history.undo()
    #expect(root.title == "root" && !history.canUndo)
    extendLifetime(veto)
  }

  @Test func unrecordedEditsCannotPutAStepOutOfPlace() {
    let child = Topic()
    root.next = child
    let (history, numbers) = (UndoHistory(of: root), child.mutableArrayValue(for: \.numbers))
    numbers.append(1)
    history.withoutRecording { for number in 2...100 { numbers.insert(number, at: 0) } }
    numbers.remove(at: 99)
    root.next = nil
    for _ in 0..<99 { numbers.removeLast() }
    #expect(child.observationInfo.observerCount == 0)
    child.numbers = [7]
    history.undo()
    #expect(child.numbers == (2...100).reversed())
    history.undo()
    #expect(child.numbers == (1...100).reversed())
    history.undo()
    #expect(child.numbers == (2...100).reversed())
    history.redo()
    #expect(child.numbers == (1...100).reversed())
  }

  @Test func aPriorHandlerThatWritesCannotEither() {
    let (history, numbers) = (UndoHistory(of: root), root.mutableArrayValue(for: \.numbers))
    numbers.append(contentsOf: [1, 2])
    numbers.append(3)
    let observation = root.observe(\.numbers, options: .prior) { _, change in
      guard change.isPrior else { return }
      numbers.remove(at: 0)
      history.undo()
    }
    history.undo()
    #expect(root.numbers == [2] && history.canUndo && history.canRedo)
    extendLifetime(observation)
  }

  @Test func aThrowTakesBackWhatWasStoredAndLeavesTheHistoryAlone() {
    let (history, child) = (UndoHistory(of: root), Topic())
    history.perform("Kept") { root.count = 1 }
    history.perform("Undone") { root.count = 2 }
    history.undo()
    let observation = root.observe(\.count) { root, _ in root.isHovered = true }
    #expect(throws: Failure.self) {
      try history.perform("Failed") {
        root.mutableArrayValue(for: \.children).append(child)
        (child.count, root.count) = (5, 5)
        history.withoutRecording { root.title = "unrecorded" }
        throw Failure()
      }
    }
    #expect(root.children == [] && child.count == 0 && root.count == 1 && root.title == "root")
    #expect(history.undoActionName == "Kept" && history.redoActionName == "Undone")

    history.perform("Outer") {
      root.title = "outer"
      try? history.perform("Inner") {
        root.title = "inner"
        throw Failure()
      }
    }
    #expect(root.title == "outer" && history.undoActionName == "Outer")
    extendLifetime(observation)
  }

  @Test func coalescingStopsAtUndoRedoAndTheSavedMark() {
    let history = UndoHistory(of: root)
    func type(_ text: String) {
      for letter in text { history.perform("Typing", coalescing: true) { root.title.append(letter) } }
    }
    type("ab")
    history.markSaved()
    type("cd")
    history.undo()
    #expect(root.title == "rootab" && !history.hasUnsavedChanges)
    history.redo()
    type("ef")
    var titles: [String] = []
    while history.canUndo {
      history.undo()
      titles.append(root.title)
    }
    #expect(titles == ["rootabcd", "rootab", "root"])
  }

  @Test func droppedStepsReleaseTheirObjectsAndKeepTheSavedMarkTrue() {
    let history = UndoHistory(of: root)
    history.levelsOfUndo = 2
    root.mutableArrayValue(for: \.children).append(Topic())
    weak let removed = root.children[0]
    removed?.mutableArrayValue(for: \.numbers).append(1)
    root.mutableArrayValue(for: \.children).removeAll()
    history.markSaved()
    root.count = 1
    #expect(removed != nil)
    root.count = 2
    #expect(removed == nil)
    for _ in 0..<3 { history.undo() }
    #expect(root.count == 0 && root.children == [] && !history.hasUnsavedChanges)
    history.redo()
    history.removeAllActions()
    #expect(history.hasUnsavedChanges && !history.canUndo && !history.canRedo)
  }

  @Test func aDocumentCanOwnItsHistoryAndWeakTargetsAreNotKept() {
    final class Document: Topic {
      @Observed var history: UndoHistory?
    }
    weak var weakDocument: Document?
    do {
      let (document, child) = (Document(), Topic())
      var friend: Topic? = Topic()
      weak let weakFriend = friend
      (weakDocument, document.next) = (document, child)
      document.history = UndoHistory(of: document, ignoring: [\Document.history])
      document.mutableArrayValue(for: \.numbers).append(1)
      (child.next, child.next, document.friend, document.friend) = (document, nil, friend, nil)
      document.history?.undo()
      #expect(document.friend === friend)
      document.history?.redo()
      friend = nil
      #expect(weakFriend == nil)
      for _ in 0..<3 { document.history?.undo() }
      #expect(document.friend == nil && child.next === document)
      document.history?.redo()
    }
    #expect(weakDocument == nil)
  }

  @Test func theRootComesBackIntoEveryContainerButIsNotKeptByOne() {
    final class Document: Topic {
      @Observed var selection: Set<Topic> = []
      @Observed var grid: [String: [Topic?]] = [:]
      @Observed var anything: Any = 0
      @Observed var key: AnyHashable = 0
    }
    weak var weakDocument: Document?
    let history: UndoHistory
    do {
      let (document, other) = (Document(), Topic())
      (weakDocument, history) = (document, UndoHistory(of: document))
      let children = document.mutableArrayValue(for: \.children)
      history.perform("Fill") {
        children.append(contentsOf: [other, document])
        (document.selection, document.grid) = ([document, other], ["a": [nil, document], "b": [other]])
        (document.anything, document.key) = (document, document)
      }
      history.perform("Clear") {
        children.removeLast()
        (document.selection, document.grid, document.anything, document.key) = ([], [:], 0, 0)
      }
      history.undo()
      #expect(document.children == [other, document] && document.selection == [document, other])
      #expect(document.grid == ["a": [nil, document], "b": [other]] && document.key == AnyHashable(document))
      #expect(type(of: document.anything) == Document.self && document.anything as? Document === document)
      history.redo()
      history.withoutRecording {
        children.append(document)
        children.removeLast()
      }
    }
    #expect(weakDocument == nil && history.canUndo)
  }

  @Test(arguments: [false, true]) func nothingIsRestoredOnceTheRootHasDied(byThrowing: Bool) {
    var document: Topic? = Topic()
    let child = Topic()
    document?.next = child
    let history = document.map { UndoHistory(of: $0) }
    child.count = 1
    try? history?.perform("Append") {
      child.mutableArrayValue(for: \.numbers).append(1)
      document = nil
      child.numbers = []
      if byThrowing { throw Failure() }
    }
    history?.undo()
    history?.undo()
    #expect(child.numbers == [] && child.count == 1 && history?.canUndo == false && history?.canRedo == false)
  }

  @Test func oddValuesComeBackExactly() {
    final class Odd: KeyValueObservable {
      @Observed var nested: Int?? = .some(nil)
      @Observed var anything: Any?
      @Observed var pair: (Int, String) = (1, "a")
      @Observed var action: () -> Int = { 1 }
    }
    let odd = Odd()
    let history = UndoHistory(of: odd)
    history.perform("All") { (odd.nested, odd.anything, odd.pair, odd.action) = (nil, 2, (2, "b"), { 2 }) }
    history.undo()
    #expect(odd.nested == .some(nil) && odd.anything == nil && odd.pair == (1, "a") && odd.action() == 1)
    history.redo()
    #expect(odd.nested == .none && odd.anything as? Int == 2 && odd.pair == (2, "b") && odd.action() == 2)
  }

  @Test func aManualPropertyKeepsItsSilentStoresAndIsAnnounced() {
    let (history, silent, announced) = (UndoHistory(of: root), Topic("s"), Topic("a"))
    root.drafts = [silent]
    root.willChange(.insertion, valuesAt: RangeSet(1..<2), for: \.drafts)
    root.drafts.append(announced)
    root.didChange(.insertion, valuesAt: RangeSet(1..<2), for: \.drafts)
    root.drafts.append(Topic("t"))
    let drafts = Transcript(root, \.drafts)
    history.undo()
    #expect(drafts.take() == ["[s, a, t]→[s, t]"] && !history.canUndo)
  }

  @Test func anUndoInsideABracketIsRecordedOnce() {
    let history = UndoHistory(of: root)
    root.withChange(of: \.drafts) { root.drafts = [Topic("a")] }
    let sets = SetTranscript(root)
    root.withChange(of: \.drafts) { history.undo() }
    #expect(sets.take() == [["drafts [a]→[]"], ["drafts []→[]"]])
  }

  @Test func membersAndKeysThatAreNaNComeAndGo() {
    final class Samples: KeyValueObservable {
      @Observed var values: Set<Double> = [.nan, 1]
      @Observed var weights: [Double: Int] = [1: 1]
    }
    let samples = Samples()
    let history = UndoHistory(of: samples)
    history.perform("Add") {
      samples.mutableSetValue(for: \.values).insert(.nan)
      samples.mutableDictionaryValue(for: \.weights)[.nan] = 2
    }
    #expect(samples.values.count == 3 && samples.weights.count == 2)
    history.undo()
    #expect(samples.values.count == 2 && samples.weights == [1: 1])
    samples.mutableSetValue(for: \.values).removeAll()
    #expect(samples.values.isEmpty)
  }

  @Test func cachedValuesAndBindingsFollowAnUndo() {
    let (history, label) = (UndoHistory(of: root), Topic())
    let binding = root.bind(\.length, to: label, \.count)
    root.title = "longer"
    history.undo()
    #expect(root.length == 4 && label.count == 4)
    extendLifetime(binding)
  }
}
