import KVOKit
import Testing

struct SetEditTests {
  private static let subsets: [Set<Int>] = (0..<8).map { bits in Set((0..<3).filter { bits >> $0 & 1 == 1 }) }

  @Test(arguments: subsets, subsets)
  func everyEditOfASmallSetMatchesSetAndReplays(start: Set<Int>, others: Set<Int>) {
    let member: Int = others.count
    let edits: [(ChangeKind, Set<Int>, (SetProxy<Order, Int>) -> Void)] = [
      (.insertion, start.union(others), { $0.formUnion(others) }),
      (.removal, start.subtracting(others), { $0.subtract(others) }),
      (.removal, start.intersection(others), { $0.formIntersection(others) }),
      (.replacement, others, { $0.replace(with: others) }),
      (.removal, [], { $0.removeAll() }),
      (.insertion, start.union([member]), { #expect($0.insert(member).inserted != start.contains(member)) }),
      (.removal, start.subtracting([member]), { #expect(($0.remove(member) == member) == start.contains(member)) }),
    ]
    for (kind, expected, edit) in edits {
      let order = Order()
      order.tags = start
      var changes: [KeyValueChange<Set<Int>>] = []
      let observation = order.observe(\.tags, options: [.old, .new]) { changes.append($1) }
      let proxy = order.mutableSetValue(for: \.tags)
      edit(proxy)
      #expect(Set(proxy) == expected && proxy.count == expected.count)
      #expect(changes.map(\.kind) == [kind])
      #expect(start.replaying(changes) == expected)
      observation.invalidate()
    }
  }

  @Test(arguments: seeds(8))
  func longRunsWithBatchesAndEditsFromHandlersReplay(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let order = Order()
    let tags = order.mutableSetValue(for: \.tags)
    func editAtRandom() {
      let others: [Int] = (0..<random.below(5)).map { _ in random.below(10) }
      let edits: [([Int]) -> Void] = [
        tags.formUnion, tags.formUnion, tags.subtract, tags.formIntersection, tags.replace,
        { order.tags.formUnion($0) },
      ]
      edits[random.below(edits.count)](others)
    }
    let meddler = order.observe(\.tags) { _, _ in if random.below(3) == 0 { editAtRandom() } }
    var changes: [KeyValueChange<Set<Int>>] = []
    let observation = order.observe(\.tags, options: [.old, .new]) { changes.append($1) }
    for _ in 0..<200 {
      if random.below(5) == 0 { withBatchedChanges { for _ in 0..<3 { editAtRandom() } } } else { editAtRandom() }
    }
    #expect(Set().replaying(changes) == order.tags)
    extendLifetime((meddler, observation))
  }

  @Test func anAtomicSetIsEditedAlike() {
    let counter = Counter()
    let transcript = Transcript(counter, \.tags)
    counter.mutableSetValue(for: \.tags).formUnion([1, 2])
    counter.mutableSetValue(for: \.tags).replace(with: [2, 3])
    #expect(transcript.take() == ["insertion _→{1, 2}", "replacement {1}→{3}"])
  }
}
