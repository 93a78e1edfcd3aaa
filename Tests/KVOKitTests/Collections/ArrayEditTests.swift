import KVOKit
import Testing

/// One edit, as a proxy makes it and as a plain array does.
private struct Edit {
  let proxy: (ArrayProxy<Order, Int>) -> Void
  let plain: (inout [Int]) -> Void

  static func all(forCount count: Int) -> [Edit] {
    func subsets(of size: Int) -> [RangeSet<Int>] {
      (0..<1 << size).map { bits in RangeSet((0..<size).filter { bits >> $0 & 1 == 1 }, within: 0..<size) }
    }
    var edits: [Edit] = [
      Edit(proxy: { $0.append(90) }, plain: { $0.append(90) }),
      Edit(proxy: { $0.append(contentsOf: [90, 91]) }, plain: { $0 += [90, 91] }),
      Edit(proxy: { $0.removeAll() }, plain: { $0.removeAll() }),
      Edit(proxy: { $0.removeAll { $0 % 2 == 1 } }, plain: { $0.removeAll { $0 % 2 == 1 } }),
      Edit(proxy: { $0.sort { $0 % 3 > $1 % 3 } }, plain: { $0.sort { $0 % 3 > $1 % 3 } }),
    ]
    if count > 0 { edits.append(Edit(proxy: { $0.removeLast() }, plain: { $0.removeLast() })) }
    if count > 0 { edits.append(Edit(proxy: { $0.removeFirst() }, plain: { $0.removeFirst() })) }
    for start in 0...count {
      edits.append(Edit(proxy: { $0.insert(90, at: start) }, plain: { $0.insert(90, at: start) }))
      for new in [[], [90], [90, 91]] {
        edits.append(
          Edit(proxy: { $0.insert(contentsOf: new, at: start) }, plain: { $0.insert(contentsOf: new, at: start) }))
        edits += (start...count).map { end in
          Edit(
            proxy: { $0.replaceSubrange(start..<end, with: new) }, plain: { $0.replaceSubrange(start..<end, with: new) }
          )
        }
      }
    }
    for one in 0..<count {
      edits.append(Edit(proxy: { $0[one] = 90 }, plain: { $0[one] = 90 }))
      edits.append(Edit(proxy: { $0.remove(at: one) }, plain: { $0.remove(at: one) }))
      for other in 0..<count {
        edits.append(Edit(proxy: { $0.swapAt(one, other) }, plain: { $0.swapAt(one, other) }))
        edits.append(
          Edit(proxy: { $0.move(from: one, to: other) }, plain: { $0.insert($0.remove(at: one), at: other) }))
      }
    }
    edits += subsets(of: count).map { set in
      Edit(proxy: { $0.removeSubranges(set) }, plain: { $0.removeSubranges(set) })
    }
    for set in subsets(of: count + 3) where set.ranges.joined().count == 3 {
      edits.append(
        Edit(
          proxy: { $0.insert(contentsOf: 90...92, at: set) },
          plain: { for (index, element) in zip(set.ranges.joined(), 90...) { $0.insert(element, at: index) } }))
    }
    return edits
  }
}

/// Everything that observers of an order's items hear: directly, through a link, and as differences.
private final class Audience {
  let (direct, nested): (Log<KeyValueChange<[Int]>>, Log<KeyValueChange<[Int]>>) = (Log(), Log())
  let differences: Log<CollectionDifference<Int>> = Log()
  private let parent: Order = Order()
  private var observations: [KeyValueObservation] = []

  init(of order: Order) {
    parent.next = order
    observations = [
      order.observe(\.items, options: [.prior, .old, .new]) { [direct] in direct.add($1) },
      parent.observe(\.next!.items, options: [.old, .new]) { [nested] in nested.add($1) },
      order.observeDifferences(of: \.items) { [differences] in differences.add($0) },
    ]
  }

  func rebuild(from start: [Int]) -> [[Int]?] {
    [start.replaying(direct.entries), start.replaying(nested.entries), start.applying(differences.entries)]
  }
}

struct ArrayEditTests {
  @Test(arguments: 0...4)
  func everyEditOfASmallArrayMatchesArrayAndReplays(count: Int) {
    let start = Array(0..<count)
    for edit in Edit.all(forCount: count) {
      let order = Order(start)
      let proxy = order.mutableArrayValue(for: \.items)
      let audience = Audience(of: order)
      var expected: [Int] = start
      edit.plain(&expected)
      edit.proxy(proxy)
      #expect(Array(proxy) == expected)
      #expect(audience.rebuild(from: start) == [expected, expected, expected])
      #expect((1...2).contains(audience.nested.count))
      #expect(!audience.direct.entries.contains { $0.kind == .setting })
      #expect(audience.nested.entries.allSatisfy { ($0.kind == .setting) == isFallback })
    }
  }

  @Test(arguments: seeds(12))
  func longRunsWithBatchesAndEditsFromHandlersReplay(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let edits: [[Edit]] = (0...6).map(Edit.all)
    let order = Order()
    var model: [Int] = []
    var handlerBudget: Int = 0
    func editAtRandom() {
      guard model.count <= 6 else {
        model.removeFirst(4)
        return order.items.removeFirst(4)
      }
      let edit: Edit = edits[model.count][random.below(edits[model.count].count)]
      edit.plain(&model)
      if random.below(6) == 0 { edit.plain(&order.items) } else { edit.proxy(order.mutableArrayValue(for: \.items)) }
    }
    func meddle(_: Order, _: KeyValueChange<[Int]>) {
      guard handlerBudget > 0 else { return }
      handlerBudget -= 1
      editAtRandom()
    }
    let before = order.observe(\.items, changeHandler: meddle)
    let audience = Audience(of: order)
    let after = order.observe(\.sameItems, changeHandler: meddle)
    for _ in 0..<150 {
      handlerBudget = random.below(3)
      if random.below(5) == 0 { withBatchedChanges { for _ in 0..<3 { editAtRandom() } } } else { editAtRandom() }
    }
    #expect(order.items == model)
    #expect(audience.rebuild(from: []) == [model, model, model])
    extendLifetime((before, after))
  }

  @Test func anEditHoldsOnlyTheAffectedElements() {
    let order = Order([10, 20, 30])
    let items = order.mutableArrayValue(for: \.items)
    let transcript = Transcript(order, \.items, [.prior, .old, .new])
    items.insert(contentsOf: [1, 2], at: RangeSet([0..<1, 2..<3]))
    items.removeAll { $0 < 10 }
    items[1] = 21
    items.move(from: 0, to: 2)
    #expect(
      transcript.take() == [
        "prior insertion [0, 2] _→_", "insertion [0, 2] _→[1, 2]",
        "prior removal [0, 2] [1, 2]→_", "removal [0, 2] [1, 2]→_",
        "prior replacement [1] [20]→_", "replacement [1] [20]→[21]",
        "prior removal [0] [10]→_", "removal [0] [10]→_", "insertion [2] _→[10]",
      ])
  }

  @Test func plainMutationsBatchedEditsAndComputedValuesAreSettings() {
    let order = Order([2])
    let items = order.mutableArrayValue(for: \.items)
    let computed = [Transcript(order, \.evenItems), Transcript(order, \.sameItems)]
    let count = Transcript(order, \.items.count)
    var whole: [[Int]] = []
    let observation = order.onChange(of: \.items) { whole = [$0, $1] }
    items.append(4)
    #expect(computed.map { $0.take() } == [["[2]→[2, 4]"], ["[2]→[2, 4]"]])
    #expect(count.take() == ["1→2"])
    #expect(whole == [[2], [2, 4]])

    let transcript = Transcript(order, \.items)
    order.items.append(5)
    withBatchedChanges { items.append(6) }
    #expect(transcript.take() == ["[2, 4]→[2, 4, 5]", "[2, 4, 5]→[2, 4, 5, 6]"])
    observation.invalidate()
  }

  @Test func anEditIsWorkedOutAgainIfAPriorHandlerChangesTheArray() {
    let order = Order([1])
    let meddler = order.observe(\.items, options: [.prior]) { order, change in
      if change.isPrior { order.items.insert(0, at: 0) }
    }
    let transcript = Transcript(order, \.items)
    order.mutableArrayValue(for: \.items).append(2)
    #expect(transcript.take() == ["[1]→[0, 1]", "insertion [2] _→[2]"])
    meddler.invalidate()
  }

  @Test func anEditRunsWillSetAndDidSetWithTheRightValues() {
    final class List: KeyValueObservable {
      let events: Log<String> = Log()
      @Observed var items: [Int] = [1] {
        willSet { events.add("will \(items) \(newValue)") }
        didSet { events.add("did \(oldValue) \(items)") }
      }
    }
    let list = List()
    let observation = list.observe(\.items, options: [.old, .new]) { $0.events.add($1.text) }
    list.mutableArrayValue(for: \.items).append(2)
    #expect(list.events.entries == ["will [1] [1, 2]", "insertion [1] _→[2]", "did [1] [1, 2]"])
    observation.invalidate()
  }

  @Test func anEditWhoseWillSetWritesFirstIsASetting() {
    final class List: KeyValueObservable {
      @Observed var items: [Int] = [1] { willSet { clear() } }
      private var isClearing: Bool = false

      private func clear() {
        guard !exchange(&isClearing, with: true) else { return }
        items = []
      }
    }
    let list = List()
    let transcript = Transcript(list, \.items)
    list.mutableArrayValue(for: \.items).append(2)
    #expect(transcript.take() == ["[1]→[1, 2]"])
  }

  @Test func anEditThroughAComputedPropertyIsAnAssignment() {
    final class Front: KeyValueObservable {
      @Observed var storage: [Int] = []
      var items: [Int] {
        get { storage }
        set { storage = newValue.sorted() }
      }
    }
    let front = Front()
    let transcript = Transcript(front, \.items)
    front.mutableArrayValue(for: \.items).append(contentsOf: [2, 1])
    #expect(transcript.take() == ["[]→[1, 2]"])
  }

  @Test func editsDoNotCopyTheArray() {
    func address(_ array: [Int]) -> UnsafeRawPointer? { array.withUnsafeBytes(\.baseAddress) }
    let (order, counter) = (Order(), Counter())
    order.items.reserveCapacity(100)
    counter.withLock(\.$items) { $0.reserveCapacity(100) }
    let before: [UnsafeRawPointer?] = [address(order.items), address(counter.items)]

    let newOnly = [
      Transcript(order, \.items, [.new]), Transcript(order, \.items.count), Transcript(counter, \.items, [.new]),
    ]
    order.items.append(1)
    counter.withLock(\.$items) { $0.append(1) }
    #expect([address(order.items), address(counter.items)] == before)

    let withOld: [AnyObject] = [
      isFallback ? Transcript(order, \.items) : Audience(of: order), Transcript(counter, \.items),
    ]
    order.mutableArrayValue(for: \.items).insert(2, at: 0)
    counter.mutableArrayValue(for: \.items).insert(2, at: 0)
    #expect([address(order.items), address(counter.items)] == before)
    extendLifetime((newOnly, withOld))
  }

  @Test func aClosureThatThrowsChangesNothing() {
    let (order, counter) = (Order([2, 1]), Counter())
    counter.items = [2, 1]
    let transcripts = [Transcript(order, \.items), Transcript(counter, \.items)]
    #expect(throws: Failure.self) { try order.mutableArrayValue(for: \.items).sort { _, _ in throw Failure() } }
    #expect(throws: Failure.self) { try counter.mutableArrayValue(for: \.items).removeAll { _ in throw Failure() } }
    #expect(transcripts.map { $0.take() } == [[], []])
    #expect([order.items, counter.items] == [[2, 1], [2, 1]])
  }

  @Test func anIndexOutOfRangeTrapsBeforeAnythingIsAnnounced() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let order = Order([1])
      let observation = order.observe(\.items, options: [.prior]) { _, _ in fatalError("announced") }
      order.mutableArrayValue(for: \.items).remove(at: 1)
      observation.invalidate()
    }
    #expect(standardError(of: result).contains("Index out of range"))
  }
}
