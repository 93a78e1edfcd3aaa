extension CollectionDifference {
  /// The difference that a notification with old and new values describes.
  init(_ change: KeyValueChange<[ChangeElement]>, by areEquivalent: (ChangeElement, ChangeElement) -> Bool) {
    let (old, new): ([ChangeElement], [ChangeElement]) = (change.oldValue ?? [], change.newValue ?? [])
    let offsets = Array((change.ranges ?? []).joined())
    // Positions in `old` and in `new`, which for an edit hold only the affected elements.
    let (going, coming): ([Int], [Int])
    switch change.kind {
    case .setting:
      (going, coming) = Self.positionsThatDiffer(from: old.count, to: new.count) { areEquivalent(old[$0], new[$1]) }
    case .insertion, .removal:
      (going, coming) = (Array(old.indices), Array(new.indices))
    case .replacement:
      going = old.indices.filter { !areEquivalent(old[$0], new[$0]) }
      coming = going
    }

    func offset(_ position: Int) -> Int { change.kind == .setting ? position : offsets[position] }
    let changes: [Change] =
      going.map { .remove(offset: offset($0), element: old[$0], associatedWith: nil) }
      + coming.map { .insert(offset: offset($0), element: new[$0], associatedWith: nil) }
    // Valid because the offsets of each kind ascend and none is associated.
    self = CollectionDifference(changes)!
  }

  /// Trims the common ends, and leaves the rest to the standard library for as long as that stays linear.
  private static func positionsThatDiffer(
    from oldCount: Int, to newCount: Int, match: (Int, Int) -> Bool
  ) -> (going: [Int], coming: [Int]) {
    var (start, oldEnd, newEnd): (Int, Int, Int) = (0, oldCount, newCount)
    while start < Swift.min(oldEnd, newEnd), match(start, start) { start += 1 }
    while start < Swift.min(oldEnd, newEnd), match(oldEnd - 1, newEnd - 1) {
      (oldEnd, newEnd) = (oldEnd - 1, newEnd - 1)
    }
    let (old, new): ([Int], [Int]) = (Array(start..<oldEnd), Array(start..<newEnd))

    // Myers' algorithm takes time and memory in the square of the number of changes, which is at least the gap in length.
    var comparisonsLeft: Int = 2 * (old.count + new.count) + 100_000
    guard !old.isEmpty, !new.isEmpty, abs(old.count - new.count) < Int(Double(comparisonsLeft).squareRoot()) else {
      return (old, new)
    }
    // It cannot be interrupted, but it finishes quickly once everything matches. That result is then thrown away.
    let minimal: CollectionDifference<Int> = new.difference(from: old) { oldPosition, newPosition in
      comparisonsLeft -= 1
      return comparisonsLeft < 0 || match(oldPosition, newPosition)
    }
    guard comparisonsLeft >= 0 else { return (old, new) }

    func position(of change: CollectionDifference<Int>.Change) -> Int {
      switch change {
      case .insert(_, let position, _), .remove(_, let position, _): position
      }
    }
    return (minimal.removals.map(position), minimal.insertions.map(position))
  }
}
