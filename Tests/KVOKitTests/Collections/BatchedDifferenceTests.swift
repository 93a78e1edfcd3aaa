import KVOKit
import Testing

/// A list view, which knows the array only from its differences.
private final class ListView {
  private(set) var rows: [Int]?
  private(set) var (calls, comparisons): (Int, Int) = (0, 0)
  private var observation: KeyValueObservation?

  init<Root: KeyValueObservable>(_ root: Root, _ keyPath: KeyPath<Root, [Int]>) {
    rows = root[keyPath: keyPath].map { $0 }
    let match: (Int, Int) -> Bool = { [unowned self] in
      comparisons += 1
      return $0 == $1
    }
    observation = root.observeDifferences(of: keyPath, by: match) { [unowned self] difference in
      for case .remove(let offset, let element, _) in difference { #expect(rows?[offset] == element) }
      rows = rows?.applying(difference)
      calls += 1
    }
  }
}

/// Proxy edits in a batch, as `observeDifferences` hears them.
struct BatchedDifferenceTests {
  private let parent: Order = Order()
  private let order: Order = Order()

  init() {
    parent.next = order
  }

  private func makeViews() -> [ListView] {
    [ListView(order, \.items), ListView(parent, \.next!.items)]
  }

  private var storage: UnsafePointer<Int>? { order.items.withUnsafeBufferPointer(\.baseAddress) }

  /// In the fallback, the nested path hides its end, and so hears a setting.
  @Test(.enabled(if: !isFallback), arguments: [1, 5]) func theArrayIsNeitherCopiedNorCompared(edits: Int) {
    order.items = Array(0..<1_000)
    order.items.reserveCapacity(2_000)
    let (history, views, items) = (UndoHistory(of: parent), makeViews(), order.mutableArrayValue(for: \.items))
    let original: UnsafePointer<Int>? = storage
    for round in 0..<10 {
      history.perform("Add") {
        for edit in 0..<edits { items.insert(-round, at: 100 * edit) }
        if edits > 1 { items[700] = -round - 1 }
      }
      #expect(storage == original)
    }
    withBatchedChanges { history.undo() }
    #expect(storage == original)
    for view in views { #expect(view.rows == order.items && view.calls == 11 && view.comparisons < 200) }
  }

  @Test func editsThatCancelOutAreNoDifference() {
    order.items = [1, 2, 3, 4, 5]
    let (views, items) = (makeViews(), order.mutableArrayValue(for: \.items))
    withBatchedChanges {
      items.append(6)
      items.swapAt(0, 4)
      items.insert(items.remove(at: 2), at: 2)
      items.swapAt(0, 4)
      items.removeLast()
    }
    #expect(views.map(\.calls) == [0, 0])
  }

  @Test func aRemovalAndAnInsertionOfOneElementAreMarkedAsAMove() {
    order.items = [7, 8, 9]
    var heard: [[CollectionDifference<Int>.Change]] = []
    let observation = order.observeDifferences(of: \.items) { heard.append(Array($0)) }
    let items = order.mutableArrayValue(for: \.items)
    withBatchedChanges { items.insert(items.remove(at: 2), at: 0) }
    #expect(
      heard == [[.remove(offset: 2, element: 9, associatedWith: 0), .insert(offset: 0, element: 9, associatedWith: 2)]])
    observation.invalidate()
  }

  @Test func otherObserversStillHearOneSetting() {
    let (views, items) = (makeViews(), order.mutableArrayValue(for: \.items))
    let transcripts: [Transcript] = [Transcript(order, \.items), Transcript(parent, \.next!.items)]
    withBatchedChanges { for number in 1...2 { items.append(number) } }
    #expect(transcripts.map { $0.take() } == [["[]→[1, 2]"], ["[]→[1, 2]"]])
    #expect(views.map(\.rows) == [[1, 2], [1, 2]])
  }

  @Test func aLongBatchDoesNotKeepAllThatPassedThrough() {
    order.people = [Person()]
    var counts: [Int] = []
    let observation = order.observeDifferences(of: \.people, by: ===) { counts.append($0.count) }
    let people = order.mutableArrayValue(for: \.people)
    withBatchedChanges {
      people[0] = Person()
      weak let early: Person? = people[0]
      for _ in 0..<1_100 { people[0] = Person() }
      #expect(early == nil)
    }
    #expect(counts == [2])
    observation.invalidate()
  }

  @Test func anEditWhoseDidSetWritesAgainIsHeardWithThatWrite() {
    final class Capped: KeyValueObservable {
      @Observed var next: Capped?
      @Observed var items: [Int] = [] {
        didSet { if items.count > 2 { items = Array(oldValue.dropFirst()) + items.suffix(1) } }
      }
    }
    let (parent, capped) = (Capped(), Capped())
    parent.next = capped
    let views: [ListView] = [ListView(capped, \.items), ListView(parent, \.next!.items)]
    withBatchedChanges { for number in 1...4 { capped.mutableArrayValue(for: \.items).append(number) } }
    for view in views { #expect(view.rows == [3, 4] && view.calls == 1) }
  }

  @Test func anyBatchGivesOneCorrectDifference() throws {
    for seed in seeds(300) {
      var random = SeededGenerator(state: seed)
      let (parent, orders) = (Order(), [Order([1, 2, 3]), Order([3, 4])])
      parent.next = orders[0]
      var views: [(view: ListView, array: () -> [Int])] = []
      var others: [Transcript] = []
      func addObserver() {
        let order: Order = orders[random.below(2)]
        switch random.below(5) {
        case 0, 1: views.append((ListView(order, \.items), { order.items }))
        case 2, 3: views.append((ListView(parent, \.next!.items), { parent.next!.items }))
        default: others.append(Transcript(order, \.items))
        }
      }
      func write(onlyEdits: Bool) {
        let order: Order = orders[random.below(2)]
        let (items, number) = (order.mutableArrayValue(for: \.items), random.below(20))
        let (place, other) = (random.below(items.count + 1), random.below(items.count + 1))
        switch random.below(onlyEdits ? 7 : 11) {
        case 0, 1: items.insert(contentsOf: number..<number + random.below(3), at: place)
        case 2: items.replaceSubrange(min(place, other)..<max(place, other), with: [number, 1])
        case 3: items.removeAll { $0 % 5 == number % 5 }
        case 4: if max(place, other) < items.count { items.move(from: place, to: other) }
        case 5: if max(place, other) < items.count { items.swapAt(place, other) }
        case 6: if place < items.count { items[place] = number }
        case 7: order.items.append(number)
        case 8: parent.next = order
        case 9: order.withChange(of: \.items) { items.append(number) }
        default: addObserver()
        }
      }
      for _ in 0..<2 { addObserver() }
      for step in 0..<10 {
        let (calls, onlyEdits): ([Int], Bool) = (views.map(\.view.calls), random.below(2) == 0)
        withBatchedChanges { for _ in 0...random.below(12) { write(onlyEdits: onlyEdits) } }
        try #require(views.allSatisfy { $0.view.rows == $0.array() }, "seed \(seed), step \(step)")
        #expect(zip(views, calls).allSatisfy { $0.view.calls <= $1 + 1 })
        checkInvariants([parent] + orders)
      }
    }
  }
}
