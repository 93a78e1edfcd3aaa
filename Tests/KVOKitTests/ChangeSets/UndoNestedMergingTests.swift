import KVOKit
import Testing

/// Other people's edits of collections that are inside other values.
@Suite struct UndoNestedMergingTests {
  typealias Row = UndoMergingTests.Row

  indirect enum Tree: Equatable {
    case leaf
    case branch([Int])
    case wrapped(Tree)
  }

  enum Content<Element: Equatable>: Equatable {
    case empty
    case text(String)
    case list([Element])
    case labelled(items: [Element])
    case titled(String, [Row])
  }

  /// The value after undoing my assignment, which came before theirs. Redo must then give back theirs.
  func undoing<Value: Equatable>(_ start: Value, mine: Value, theirs: Value) -> Value {
    let box = UndoMergingTests.Box(start)
    let history = UndoHistory(of: box)
    box.value = mine
    history.withoutRecording { box.value = theirs }
    history.undo()
    let result = box.value
    history.redo()
    #expect(box.value == theirs)
    return result
  }

  @Test func aCollectionThatTheStepCreatedKeepsWhatOthersAdded() {
    #expect(undoing([:], mine: [1: ["mine"]], theirs: [1: ["mine", "theirs"]]) == [1: ["theirs"]])
    #expect(undoing([:], mine: [1: [2: [3]]], theirs: [1: [2: [3, 4]]]) == [1: [2: [4]]])
    #expect(undoing([], mine: [[1]], theirs: [[1, 2]]) == [[2]])
    #expect(undoing(Set<Int>?.none, mine: [1], theirs: [1, 2]) == [2])
    #expect(undoing(Content.empty, mine: .list([1]), theirs: .list([1, 2])) == .list([2]))
  }

  @Test func itGoesIfTheyAddedNothing() {
    #expect(undoing([:], mine: [1: [2, 3]], theirs: [1: [3]]) == [:])
    #expect(undoing([Int]?.none, mine: [1, 2], theirs: [2]) == nil)
  }

  @Test func nilCountsAsNoElements() {
    #expect(undoing([1] as [Int]?, mine: nil, theirs: [2])?.sorted() == [1, 2])
    #expect(undoing([1] as [Int]?, mine: [1, 2], theirs: nil) == nil)
  }

  @Test func payloadsOfOneCaseAreMerged() {
    #expect(undoing(Content.list([0]), mine: .list([0, 1]), theirs: .list([0, 1, 2])) == .list([0, 2]))
    #expect(
      undoing(Content.labelled(items: []), mine: .labelled(items: [1]), theirs: .labelled(items: [1, 2]))
        == .labelled(items: [2]))
    let (one, two) = (Row(id: 1), Row(id: 2))
    #expect(
      undoing(Content<Int>.titled("a", []), mine: .titled("a", [one]), theirs: .titled("b", [one, two]))
        == .titled("b", [two]))
    #expect(
      undoing(Tree.leaf, mine: .wrapped(.branch([1])), theirs: .wrapped(.branch([1, 2]))) == .wrapped(.branch([2])))
  }

  @Test func aPositionIdentifiesAValueOnlyAsAKey() {
    #expect(undoing(["a", "b"], mine: ["mine", "b"], theirs: ["theirs", "b"]).sorted() == ["a", "b", "theirs"])
    #expect(undoing([0: "a", 1: "b"], mine: [0: "mine", 1: "b"], theirs: [0: "theirs", 1: "b"]) == [0: "a", 1: "b"])
  }

  @Test func anyOtherEnumIsASingleValue() {
    #expect(undoing(Content<Int>.text("a"), mine: .text("b"), theirs: .text("c")) == .text("a"))
    #expect(undoing(Content.list([1]), mine: .list([1, 2]), theirs: .text("c")) == .list([1]))
  }
}
