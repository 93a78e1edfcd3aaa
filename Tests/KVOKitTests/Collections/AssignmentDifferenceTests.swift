import KVOKit
import Testing

private final class List<Element>: KeyValueObservable {
  @Observed var rows: [Element] = []
}

/// Assigns `new` over `old`, and checks that the difference rebuilds it and that each move joins equivalent elements.
private func assign<Element>(
  _ new: [Element], over old: [Element], by areEquivalent: @escaping (Element, Element) -> Bool
) -> (changes: Int, moves: Int, comparisons: Int) {
  let list = List<Element>()
  list.rows = old
  var (heard, comparisons) = (CollectionDifference<Element>([])!, 0)
  func match(_ one: Element, _ other: Element) -> Bool {
    comparisons += 1
    return areEquivalent(one, other)
  }
  let observation = list.observeDifferences(of: \.rows, by: match) { heard = $0 }
  list.rows = new
  observation.invalidate()

  #expect(old.applying(heard)?.elementsEqual(new, by: areEquivalent) == true)
  var moves: [(from: Int, to: Int)] = []
  for case .remove(let offset, _, let destination?) in heard.removals { moves.append((offset, destination)) }
  #expect(moves.allSatisfy { areEquivalent(old[$0.from], new[$0.to]) })
  return (heard.count, moves.count, comparisons)
}

struct AssignmentDifferenceTests {
  @Test(arguments: [5_000, 50_000], [2, 10])
  func hidingOrShowingRowsIsMinimalAndLinear(count: Int, every: Int) {
    let all = (0..<count).map { $0 % 1_000 }
    let shown = all.filter { $0 % every != 0 }
    for result in [assign(shown, over: all, by: ==), assign(all, over: shown, by: ==)] {
      #expect(result.changes == count / every && result.moves == 0)
      #expect(result.comparisons <= count + 2)
    }
  }

  @Test func randomArraysGiveAMinimalDifferenceWithEveryMoveMarked() {
    var random = SeededGenerator(state: 1)
    for _ in 0..<1_000 {
      let variety = 1 + random.below(20)
      let old = (0..<random.below(25)).map { _ in random.below(variety) }
      let new = (0..<random.below(25)).map { _ in random.below(variety) }
      let result = assign(new, over: old, by: ==)
      let fewest = new.difference(from: old).count
      let inBoth = (0..<variety).map { value in min(old.count { $0 == value }, new.count { $0 == value }) }
      let unmoved = (old.count + new.count - fewest) / 2
      #expect(result.changes == fewest && result.moves == inBoth.reduce(0, +) - unmoved, "\(old) to \(new)")
    }
  }

  @Test func oneRowMovedAcrossALargeArrayIsOneMove() {
    let result = assign(Array(1..<10_000) + [0], over: Array(0..<10_000), by: ==)
    #expect(result.changes == 2 && result.moves == 1)
  }

  @Test func everyObjectOfALargeShuffleIsAMoveEvenIfItAppearsTwice() {
    var random = SeededGenerator(state: 2)
    let people = (0..<2_500).map { _ in Person() }
    let (old, new) = (people + people, (people + people).shuffled(using: &random))
    for result in [assign(new, over: old, by: ===), assign(new as [AnyObject], over: old, by: ===)] {
      #expect(result.changes > 9_000 && result.changes == 2 * result.moves)
      #expect(result.comparisons < 150_000)
    }
  }

  @Test func equivalenceDecidesWhatAMoveIsAndNotIdentity() {
    let (ada, bob, cy) = (Person("Ada"), Person("Bob"), Person("Cy"))
    #expect(assign([bob, cy, Person("Ada")], over: [ada, bob, cy]) { $0.name == $1.name }.moves == 1)

    let list = List<Person>()
    list.rows = [ada]
    var heard: [CollectionDifference<Person>.Change] = []
    let observation = list.observeDifferences(of: \.rows, by: { _, _ in false }, changeHandler: { heard += $0 })
    list.rows = [ada]
    #expect(heard.count == 2)
    for case .remove(_, _, let destination) in heard { #expect(destination == nil) }
    observation.invalidate()
  }
}
