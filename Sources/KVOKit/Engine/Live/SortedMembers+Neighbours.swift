// Keeping keys in order that can change while they stay the same value, as objects can.
//
// The order is right for as long as each member precedes the next, so those are the comparisons that are tracked. Each has
// the number of its first member's placement.

extension SortedMembers {
  /// Takes the members of each comparison that is out of date from their places. It must come after the last `note`.
  @inlinable
  mutating func displaceMembers(of stale: [TrackedComparisons.Numbers]) {
    for (first, second) in stale {
      for case let placement? in [first, second] {
        let member: Item = placements[placement].member.takeUnretainedValue()
        if member.position == placement { displace(member) }
      }
    }
  }

  /// Compares the members that become neighbours once those at `origins` have left.
  ///
  /// - Returns: False if some are out of order. One write can move many keys, such as those that share a parent.
  @inlinable
  func closeGaps(at origins: [Int], _ comparisons: TrackedComparisons) -> Bool {
    for leaver in leaving { comparisons.forget(Int(leaver)) }
    return [Range<Int>](covering: origins).allSatisfy { gap in
      gap.lowerBound == 0 || isInOrder(gap.lowerBound - 1, before: gap.upperBound, comparisons)
    }
  }

  /// Compares the members that have just arrived with their neighbours.
  @inlinable
  mutating func compareWithNeighbours(at destinations: [Int], _ comparisons: TrackedComparisons) {
    for arrivals in [Range<Int>](covering: destinations) {
      for index in max(arrivals.lowerBound - 1, 0)..<arrivals.upperBound {
        if !isInOrder(index, before: index + 1, comparisons) { needsSorting = true }
      }
    }
  }

  /// A comparison that reads no property has not changed, so sorting again would not mend it, and it counts as in order.
  @inlinable
  func isInOrder(_ index: Int, before nextIndex: Int, _ comparisons: TrackedComparisons) -> Bool {
    guard nextIndex < order.count else {
      comparisons.forget(Int(order[index]))
      return true
    }
    let (first, second): (Placement, Placement) = (placements[Int(order[index])], placements[Int(order[nextIndex])])
    var isInOrder: Bool = true
    let isTracked: Bool = comparisons.track(Int(order[index]), with: Int(order[nextIndex])) {
      isInOrder =
        isPlaced(at: index, before: second.key.unsafelyUnwrapped, second.rank)
        || !isPlaced(at: nextIndex, before: first.key.unsafelyUnwrapped, first.rank)
    }
    return isInOrder || !isTracked
  }
}
