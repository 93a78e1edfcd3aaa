import Foundation
import KVOKitClassic
import Testing

private final class Manual: KVObject {
  @ObservedManually var progress: Int = 0
  @ObservedManually var items: [Int] = []
  @ObservedManually var tags: Set<String> = []

  override class var keys: [KVCKey] {
    [KVCKey("progress", \Manual.progress), KVCKey("items", \Manual.items), KVCKey("tags", \Manual.tags)]
  }
}

private class Shelf: KVObject {
  @Observed var items: [Int] = []
  @Observed var next: Shelf?

  override class var keys: [KVCKey] { [KVCKey("items", \Shelf.items), KVCKey("next", \Shelf.next)] }
}

private final class FilteredShelf: Shelf {
  let inner = Shelf()

  override var items: [Int] {
    get { inner.items.filter { $0 > 0 } }
    set { inner.items = newValue }
  }
}

@Suite struct EditTests {
  @Test(arguments: [false, true])
  func arrayEditsByNameArriveAsEdits(isNested: Bool) throws {
    let (ada, listener): (Person, Listener) = (Person(), Listener())
    let team = Team(ada)
    try (isNested ? team : ada).addObserver(
      listener, forKeyPath: isNested ? "lead.scores" : "scores", options: [.old, .new])
    let scores: KVCArrayProxy = try team.mutableArrayValue(forKeyPath: "lead.scores")
    try scores.append(contentsOf: ["1", 2.0] as [Any])
    try scores.insert(0, at: 0)
    try scores.replace(at: 1, with: 5)
    #expect(try scores.remove(at: 0) as? Int == 0)
    #expect(
      listener.changes == [
        "indexes=[0, 1] kind=2 new=[1, 2]", "indexes=[0] kind=2 new=[0]", "indexes=[1] kind=4 new=[5] old=[1]",
        "indexes=[0] kind=3 old=[0]",
      ])
    #expect(Array(scores) as? [Int] == [5, 2])
  }

  @Test func bulkEditsAndReorderingMatchAPlainArray() throws {
    let ada = Person()
    let scores: KVCArrayProxy = try ada.mutableArrayValue(forKey: "scores")
    let edits: [(() throws -> Void, [Int])] = [
      ({ try scores.append(1) }, [1]),
      ({ try scores.insert(contentsOf: [2, 3], at: RangeSet([0..<1, 2..<3])) }, [2, 1, 3]),
      ({ try scores.move(from: 0, to: 2) }, [1, 3, 2]),
      ({ try scores.swapAt(0, 1) }, [3, 1, 2]),
      ({ try scores.sort { "\($0)" < "\($1)" } }, [1, 2, 3]),
      ({ try scores.replaceSubrange(0..<1, with: [7, 8, 9]) }, [7, 8, 9, 2, 3]),
      ({ try scores.removeAll { $0 as? Int == 8 } }, [7, 9, 2, 3]),
      ({ try scores.removeSubranges(RangeSet(1..<2)) }, [7, 2, 3]),
      ({ try scores.removeLast() }, [7, 2]),
      ({ scores.removeAll() }, []),
    ]
    for (edit, result) in edits {
      try edit()
      #expect(ada.scores == result)
    }
  }

  @Test func aBadEditThrowsAndNobodyHearsOfIt() throws {
    let ada = Person()
    let log = try Log(ada, "scores", options: [.prior])
    let scores: KVCArrayProxy = try ada.mutableArrayValue(forKey: "scores")
    #expect(failure { try scores.append(contentsOf: [1, "x"] as [Any]) }?.kind == .typeMismatch)
    let edits: [() throws -> Any?] = [
      { try scores.insert(1, at: 1) }, { try scores.insert(1, at: .min) }, { try scores.remove(at: .max) },
      { try scores.removeLast() }, { try scores.swapAt(0, 0) }, { try scores.move(from: 0, to: 0) },
      { try scores.removeSubranges(RangeSet(Int.min..<Int.max)) },
      { try scores.insert(contentsOf: [1, 2], at: RangeSet(0..<1)) },
    ]
    for edit in edits { #expect(failure(edit)?.kind == .indexOutOfRange) }
    #expect(ada.scores.isEmpty && log.lines.isEmpty)
  }

  @Test func aProxyNeedsACollectionOfOneObject() {
    #expect(failure { try Person().mutableArrayValue(forKey: "tags") }?.kind == .notACollection)
    #expect(failure { try Person().mutableSetValue(forKey: "scores") }?.kind == .notACollection)
    #expect(failure { try Team().mutableArrayValue(forKeyPath: "lead.scores") }?.kind == .nilValue)
    #expect(failure { try Team().mutableSetValue(forKeyPath: "members.tags") }?.kind == .invalidPath)
  }

  @Test func setEditsByNameArriveAsEdits() throws {
    let box: Box<Set<Int>> = Box([1])
    let log = try Log(box, "value")
    let set: KVCSetProxy = try box.mutableSetValue(forKey: "value")
    try set.formUnion(["1", "2"])
    try set.subtract([1, 9])
    try set.insert(3)
    try set.formIntersection([3])
    try set.replace(with: [4])
    #expect(failure { try set.remove("x") }?.kind == .typeMismatch)
    #expect(set.contains("4") && !set.contains("x") && Array(set) as? [Int] == [4])
    set.removeAll()
    #expect(log.lines == [">[2]", "[1]>", ">[3]", "[2]>", "[3]>[4]", "[4]>"])
  }

  @Test func changesAreAnnouncedByName() throws {
    let (manual, listener): (Manual, Listener) = (Manual(), Listener())
    try listener.kvoController.observe(manual, keyPaths: Manual.keys.map(\.name), options: [.new], context: nil)
    try manual.willChangeValue(forKey: "progress")
    manual.progress = 1
    try manual.didChangeValue(forKey: "progress")
    try manual.willChange(.insertion, valuesAt: IndexSet(integer: 0), forKey: "items")
    manual.items.append(7)
    try manual.didChange(.insertion, valuesAt: [0], forKey: "items")
    try manual.willChangeValue(forKey: "tags", withSetMutation: .union, using: ["a"])
    manual.tags.insert("a")
    try manual.didChangeValue(forKey: "tags", withSetMutation: .union, using: ["a"])
    #expect(listener.changes == ["kind=1 new=1", "indexes=[0] kind=2 new=[7]", "kind=2 new=[\"a\"]"])
    #expect(failure { try manual.willChange(.removal, valuesAt: [0], forKey: "tags") }?.kind == .notACollection)
    #expect(failure { try manual.willChangeValue(forKey: "nope") }?.kind == .undefinedKey)
  }

  @Test func theEditOfAnObjectThatAnOverrideReadsArrivesAsASetting() throws {
    let (shelf, filtered, listener) = (Shelf(), FilteredShelf(), Listener())
    shelf.next = filtered
    try shelf.addObserver(listener, forKeyPath: "next.items", options: [.old, .new])
    filtered.inner.mutableArrayValue(for: \.items).append(-7)
    #expect(listener.changes == ["kind=1 new=[] old=[]"])
  }
}
