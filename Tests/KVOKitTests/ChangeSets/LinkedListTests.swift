import KVOKit
import Testing

private final class Link: KeyValueObservable {
  @Observed var value: Int = 0
  @Observed var next: Link?
  @Observed var previous: Link?
}

/// A document that is as deep as it is large, and in which each object is reached in two ways.
struct LinkedListTests {
  @Test func justTheNodesThatAreLinkedAreHeardWhateverIsSpliced() throws {
    for seed in seeds(40) {
      var random = SeededGenerator(state: seed)
      let all: [Link] = (0..<40).map { _ in Link() }
      var list: [Link] = []
      func relink(as new: [Link]) {
        list = new
        for (index, node) in list.enumerated().shuffled(using: &random) {
          let (previous, next) = (index > 0 ? list[index - 1] : nil, index + 1 < list.count ? list[index + 1] : nil)
          if node.next !== next { node.next = next }
          if node.previous !== previous { node.previous = previous }
        }
      }
      relink(as: all)
      var heard: Int = 0
      let observation = all[0].observeDeeply { heard += $0.count }
      for step in 0..<30 {
        var new: [Link] = list
        let start: Int = 1 + random.below(new.count)
        let range: Range<Int> = start..<min(new.count, start + random.below(6))
        let stretch: [Link] = random.below(2) == 0 ? Array(new[range]) : new[range].reversed()
        let absent: [Link] = all.filter { node in !list.contains { $0 === node } }
        new.removeSubrange(range)
        new.insert(
          contentsOf: [[], stretch, Array(absent.prefix(4))][random.below(3)], at: 1 + random.below(new.count))
        if random.below(2) == 0 { withBatchedChanges { relink(as: new) } } else { relink(as: new) }
        for node in all {
          heard = 0
          node.value += 1
          try #require(heard == list.count { $0 === node }, "seed \(seed), step \(step)")
        }
      }
      observation.invalidate()
      for node in all { (node.next, node.previous) = (nil, nil) }
    }
  }
}
