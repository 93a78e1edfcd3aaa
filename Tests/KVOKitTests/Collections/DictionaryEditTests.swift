import KVOKit
import Testing

struct DictionaryEditTests {
  private final class Shop: SharedObservable, @unchecked Sendable {
    @Observed var stock: [Int: Int] = [:]
    @ObservedAtomic var sales: [Int: Int] = [:]
    @Observed var branch: Shop?
    @Observed var notes: [Int: Int?] = [:]
    @Observed var audited: [Int: Int] = [:] {
      didSet { formerAudits.append(oldValue) }
    }
    var formerAudits: [[Int: Int]] = []
  }

  /// Every dictionary with keys from 0 to 2 and values of 1 or 2.
  private static let small: [[Int: Int]] = (0..<27).map { [0: $0 % 3, 1: $0 / 3 % 3, 2: $0 / 9].filter { $1 > 0 } }

  @Test(arguments: [false, true])
  func everyEditOfASmallDictionaryMatchesDictionaryAndReplays(isAtomic: Bool) {
    let path: ReferenceWritableKeyPath<Shop, [Int: Int]> = isAtomic ? \.sales : \.stock
    for start in Self.small {
      typealias Case = (ChangeKind, [Int: Int], (DictionaryProxy<Shop, Int, Int>) -> Void)
      let merges: [Case] = Self.small.map { others in
        let kind: ChangeKind = Set(others.keys).isDisjoint(with: start.keys) ? .insertion : .replacement
        return (kind, start.merging(others) { $1 }, { $0.merge(others) })
      }
      let single: [Case] = [
        (start[1] == nil ? .insertion : .replacement, start.merging([1: 7]) { $1 }, { $0[1] = 7 }),
        (.removal, start.filter { $0.key != 1 }, { $0[1] = nil }),
        (.removal, start.filter { $0.key != 2 }, { #expect($0.removeValue(forKey: 2) == start[2]) }),
        (.removal, [:], { $0.removeAll() }),
      ]
      for (kind, expected, edit) in merges + single {
        let shop = Shop()
        shop[keyPath: path] = start
        var changes: [KeyValueChange<[Int: Int]>] = []
        let observation = shop.observe(path, options: [.old, .new]) { changes.append($1) }
        let proxy = shop.mutableDictionaryValue(for: path)
        edit(proxy)
        #expect(shop[keyPath: path] == expected && proxy.count == expected.count && proxy[1] == expected[1])
        #expect(proxy.indices.map { proxy[$0].key }.sorted() == expected.keys.sorted())
        #expect(changes.map(\.kind) == [kind] && start.replaying(changes) == expected)
        observation.invalidate()
      }
    }
  }

  @Test(.disabled(if: isFallback, "A nested path gets whole values"))
  func anEditHoldsOnlyTheAffectedEntriesAlsoThroughALink() {
    let (shop, branch) = (Shop(), Shop())
    (shop.branch, branch.stock) = (branch, [1: 10, 2: 20])
    let transcript = Transcript(shop, \.branch?.stock)
    let stock = branch.mutableDictionaryValue(for: \.stock)
    stock[3] = 30
    stock[1] = 11
    stock[2] = nil
    #expect(transcript.take() == ["insertion _→[3: 30]", "replacement [1: 10]→[1: 11]", "removal [2: 20]→_"])
  }

  @Test func didSetSeesTheDictionaryFromBeforeEachEdit() {
    let shop = Shop()
    let audited = shop.mutableDictionaryValue(for: \.audited)
    audited[1] = 1
    audited.merge([1: 2, 2: 2])
    audited.removeAll()
    #expect(shop.formerAudits == [[:], [1: 1], [1: 2, 2: 2]] && shop.audited.isEmpty)
  }

  @Test func aValueMayItselfBeNil() {
    let shop = Shop()
    shop.mutableDictionaryValue(for: \.notes).merge([1: nil, 2: 2])
    shop.mutableDictionaryValue(for: \.notes)[2] = .some(nil)
    #expect(shop.notes == [1: nil, 2: nil])
  }

  @Test func editsFromSeveralThreadsReplayInOrder() {
    let (shop, changes) = (Shop(), Log<KeyValueChange<[Int: Int]>>())
    let observation = shop.observe(\.sales, options: [.old, .new]) { changes.add($1) }
    runTogether(threads: 4) { thread in
      var random = SeededGenerator(state: UInt64(thread))
      let sales = shop.mutableDictionaryValue(for: \.sales)
      for step in 0..<200 { sales[random.below(8)] = random.below(3) == 0 ? nil : step }
    }
    #expect(changes.count == 800 && [:].replaying(changes.entries) == shop.sales)
    observation.invalidate()
  }
}
