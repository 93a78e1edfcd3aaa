import Foundation
import KVOKit
import Testing

/// What makes a step, and what a step holds.
@Suite struct UndoStepTests {
  typealias Box = UndoMergingTests.Box

  struct Person: Hashable {
    var id = 1
    var name = "Ann"
    static func == (lhs: Person, rhs: Person) -> Bool { lhs.id == rhs.id }
    func hash(into hasher: inout Hasher) { hasher.combine(id) }
  }

  enum Fill {
    case none, clear
    case named(String, isBold: Bool)
  }

  let root = Topic("root")

  func makesStep<Value>(_ old: Value, _ new: Value) -> Bool {
    let box = Box(old)
    let history = UndoHistory(of: box)
    box.value = new
    #expect(history.hasUnsavedChanges == history.canUndo)
    return history.canUndo
  }

  @Test func aWriteOfTheSameValueIsNoStep() {
    func text() -> String { String(repeating: "a", count: 200) }
    #expect(!makesStep(Double.nan, .nan) && !makesStep(text(), text()) && !makesStep(root, root))
    #expect(!makesStep((true, 1.5, text()), (true, 1.5, text())))
    #expect(!makesStep([Person(name: text())], [Person(name: text())]))
    #expect(!makesStep(Fill.named(text(), isBold: true), .named(text(), isBold: true)))
    #expect(!makesStep(["a": Set([text()])] as Any, ["a": Set([text()])]))
    #expect(!makesStep(URL(string: "file:///a"), URL(string: "file:///a")))
    #expect(!makesStep(Data(text().utf8), Data(text().utf8)))
  }

  @Test func butOneThatIsMerelyEqualIs() {
    let (ann, bea) = (Person(), Person(name: "Bea"))
    #expect(makesStep(ann, bea) && makesStep([ann], [bea]) && makesStep(Set([ann]), [bea]))
    #expect(makesStep([1: ann], [1: bea]) && makesStep([ann: 1], [bea: 1]) && makesStep(ann as Any?, bea))
    #expect(makesStep(0.0, -0.0) && makesStep("\u{E9}", "e\u{301}") && makesStep(1 as Any, 1.0))
    #expect(makesStep(Fill.none, .clear) && makesStep(Fill.named("a", isBold: true), .named("a", isBold: false)))
    #expect(makesStep(SIMD2(1, 2), SIMD2(1, 3)) && makesStep(Topic(), Topic()))

    let box = Box((Set([ann]), 0))
    let (set, keys) = (Box(Set([ann])), Box([ann: 1]))
    let holder = Box((box, set, keys))
    let history = UndoHistory(of: holder)
    history.perform("Rename") { (box.value.0, set.value, keys.value) = ([bea], [bea], [bea: 1]) }
    history.undo()
    #expect([box.value.0.first, set.value.first, keys.value.keys.first].map(\.?.name) == ["Ann", "Ann", "Ann"])
  }

  @Test func changesThatCancelOutKeepRedoAndTheEarlierSteps() {
    let (history, numbers) = (UndoHistory(of: root), root.mutableArrayValue(for: \.numbers))
    numbers.append(contentsOf: [1, 2])
    root.count = 1
    history.undo()
    history.markSaved()
    numbers.removeAll { $0 > 5 }
    history.perform("Nothing") {
      (root.count, root.numbers) = (5, [])
      (root.count, root.numbers) = (0, [1, 2])
      root.next = Topic()
      root.next?.count = 1
      root.next = nil
    }
    #expect(history.canRedo && !history.hasUnsavedChanges)
    history.undo()
    #expect(root.numbers == [] && !history.canUndo)
  }

  @Test func coalescingKeepsTwoFieldsApart() {
    root.children = [Topic(), Topic()]
    let history = UndoHistory(of: root)
    for (topic, text) in zip(root.children, ["Tea", "Milk"]) {
      for letter in text { history.perform("Typing", coalescing: true) { topic.title.append(letter) } }
    }
    history.undo()
    #expect(root.children.map(\.title) == ["Tea", ""])
  }

  @Test(arguments: [false, true]) func aGrowingStepLetsGoOfWhatWasAddedAndRemovedAgain(inGroup: Bool) {
    let history = UndoHistory(of: root)
    let group = inGroup ? history.begin("Drag") : nil
    weak var first: Topic?
    for index in 0..<3 {
      history.perform("Drag", coalescing: true) { root.children = [Topic("\(index)")] }
      if index == 0 { first = root.children[0] }
    }
    #expect(first == nil)
    history.undo()
    #expect(root.children == [] && !history.canUndo)
    extendLifetime(group)
  }

  @Test(arguments: [false, true], [false, true])
  func aGrowingStepLetsGoOfEveryObjectThatPassedThrough(byProxy: Bool, afterOthersEdit: Bool) {
    let (kept, shelf) = (Topic("kept"), Topic("shelf"))
    (root.children, root.next) = ([kept], shelf)
    let (history, children) = (UndoHistory(of: root), root.mutableArrayValue(for: \.children))
    history.perform("Drag", coalescing: true) { children.append(Topic("first")) }
    if afterOthersEdit { history.withoutRecording { shelf.children.append(Topic("theirs")) } }
    var living: [() -> Bool] = []
    for index in 0..<200 {
      let (topic, child) = (Topic("\(index)"), Topic())
      topic.children = [child]
      living += [{ [weak topic] in topic != nil }, { [weak child] in child != nil }]
      history.perform("Drag", coalescing: true) {
        if byProxy { children.append(topic) } else { root.children += [topic] }
      }
      history.perform("Drag", coalescing: true) {
        if byProxy { children.removeLast() } else { root.children.removeLast() }
      }
    }
    #expect(living.count { $0() } == 0)
    history.undo()
    #expect(root.children == [kept] && !history.canUndo)
  }

  @Test(arguments: [false, true]) func anObjectThatWasEditedWhileAwayComesBackAsItWas(isPasted: Bool) {
    let (child, grandchild) = (Topic("Tea"), Topic("Milk"))
    (root.children, child.children) = ([child], [grandchild])
    let history = UndoHistory(of: root)
    root.children = []
    (child.title, grandchild.title, child.children) = ("Tea (copy)", "Milk (copy)", [])
    if isPasted { root.next = child }
    while history.canUndo { history.undo() }
    #expect(child.title == "Tea" && child.children == [grandchild] && grandchild.title == "Milk")
    #expect(!history.hasUnsavedChanges)
    while history.canRedo { history.redo() }
    #expect(!isPasted || root.next?.title == "Tea (copy)" && root.next?.children == [])
  }

  @Test(arguments: [false, true], ["undo", "redo"])
  func soDoesOneThatAnotherStepHasBroughtBackAndTakenOutAgain(isEditedByPaste: Bool, first: String) {
    let child = Topic("Tea")
    root.children = [child]
    let history = UndoHistory(of: root)
    root.children = []
    history.perform("Paste") {
      root.next = child
      if isEditedByPaste { child.title = "Coffee" }
    }
    history.undo()
    child.title = "Edited while away"
    for isUndo in first == "undo" ? [true, false, true] : [false, true, false] {
      if isUndo { history.undo() } else { history.redo() }
      #expect(child.title == (isEditedByPaste && !isUndo ? "Coffee" : "Tea"))
      if isUndo { history.redo() } else { history.undo() }
      #expect(child.title == "Edited while away")
    }
  }

  @Test func everyStoreOfAnUndoIsInItsChangeSet() {
    let (child, children) = (Topic("old"), root.mutableArrayValue(for: \.children))
    root.children = [child]
    let history = UndoHistory(of: root)
    history.perform("Replace") {
      children.append(Topic())
      child.title = "new"
      children.remove(at: 0)
    }
    let sets = SetTranscript(root)
    history.undo()
    #expect(sets.take() == [["children replacement [0] []→[old]", "children/0/title new→old"]])
  }

  @Test(arguments: [false, true]) func aBindingDoesNotConvertARestoredValue(writesNumber: Bool) {
    let binding = root.bindBothWays(\.count, to: root, \.title, transform: { "\($0)" }, reverse: { Int($0) ?? 0 })
    let history = UndoHistory(of: root)
    root.title = "021"
    if writesNumber { root.count = 5 } else { root.title = "05" }
    history.undo()
    #expect(root.title == "021" && root.count == 21)
    history.redo()
    #expect(root.title == (writesNumber ? "5" : "05") && root.count == 5)
    root.count = 6
    #expect(root.title == "6")
    extendLifetime(binding)
  }

  @Test func aStepKeepsOnlyWhatItChanged() {
    final class Counted {}
    // A copy of the collection in a step would hold a reference to each element.
    let element = Counted()
    let (array, dictionary) = (Box([element]), Box([0: element]))
    let holder = Box((array, dictionary))
    let history = UndoHistory(of: holder)
    let before = _getRetainCount(element)
    for index in 1...50 {
      array.value.append(Counted())
      array.value[1] = Counted()
      dictionary.value[index] = Counted()
    }
    #expect(_getRetainCount(element) == before)
    while history.canUndo { history.undo() }
    #expect(array.value.count == 1 && dictionary.value.count == 1)
  }

  @Test(arguments: seeds(20)) func everyVersionOfALongTextComesBack(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let box = Box<String?>(String(repeating: "aé😀", count: 30))
    let history = UndoHistory(of: box)
    var (texts, position) = ([box.value], 0)
    for _ in 0..<100 {
      if random.below(2) == 0 {
        var letters = Array(box.value ?? "")
        let start = random.below(letters.count + 1)
        letters[start..<min(start + random.below(30), letters.count)] = Array("è😁\(position)è😁è😁è😁è😁è😁")[...]
        guard String(letters) != box.value else { continue }
        box.value = String(letters)
        (texts, position) = (texts[...position] + [box.value], position + 1)
      } else if random.below(3) > 0 {
        history.undo()
        position = max(position - 1, 0)
      } else {
        history.redo()
        position = min(position + 1, texts.count - 1)
      }
      #expect(box.value == texts[position])
      checkInvariants([box])
    }
  }

  @Test func aLongChainOfVersionsNeedsNoDeepStack() async {
    await onSmallStack {
      let box = Box(String(repeating: "a", count: 200))
      let history = UndoHistory(of: box)
      for _ in 0..<5_000 { history.perform("Typing", coalescing: true) { box.value += "b" } }
      history.undo()
      #expect(box.value.count == 200)
      history.removeAllActions()
    }
  }
}
