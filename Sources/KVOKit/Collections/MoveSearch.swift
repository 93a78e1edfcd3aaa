/// Pairs the elements that an assignment removed with equivalent ones that it inserted, in linear time.
@usableFromInline
struct MoveSearch {
  /// For each moved element, its position in the new array by its position in the old one, and the reverse.
  @usableFromInline private(set) var destinations: [Int: Int] = [:]
  @usableFromInline private(set) var origins: [Int: Int] = [:]

  /// Finds every move of an object. It finds the others if few enough changes are left to compare each pair.
  @usableFromInline
  init<Element>(
    among changed: DifferenceSearch.Positions, from old: [Element], to new: [Element], match: (Int, Int) -> Bool
  ) {
    guard let first: Int = changed.removed.first, !changed.inserted.isEmpty else { return }
    if type(of: old[first] as Any) is AnyClass { pairObjects(among: changed, from: old, to: new, match) }

    let pairs: Int = (changed.removed.count - origins.count) * (changed.inserted.count - origins.count)
    guard pairs <= DifferenceSearch.comparisonLimit(elementCount: old.count + new.count) else { return }
    var unpaired: [Int] = changed.inserted.filter { origins[$0] == nil }
    for origin in changed.removed where destinations[origin] == nil {
      if let index: Int = unpaired.firstIndex(where: { match(origin, $0) }) { pair(origin, unpaired.remove(at: index)) }
    }
  }

  private mutating func pairObjects<Element>(
    among changed: DifferenceSearch.Positions, from old: [Element], to new: [Element], _ match: (Int, Int) -> Bool
  ) {
    // Last to first, so that the copies of an object that appears twice are popped in order.
    var insertions: [ObjectIdentifier: [Int]] = [:]
    for position in changed.inserted.reversed() {
      insertions[ObjectIdentifier(new[position] as AnyObject), default: []].append(position)
    }
    for origin in changed.removed {
      let destination: Int? = insertions[ObjectIdentifier(old[origin] as AnyObject)]?.popLast()
      if let destination, match(origin, destination) { pair(origin, destination) }
    }
  }

  private mutating func pair(_ origin: Int, _ destination: Int) {
    (destinations[origin], origins[destination]) = (destination, origin)
  }
}
