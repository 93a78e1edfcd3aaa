extension CollectionDifference {
  /// The difference that a notification with old and new values describes.
  @inlinable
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
  @usableFromInline
  static func positionsThatDiffer(
    from oldCount: Int, to newCount: Int, match: (Int, Int) -> Bool
  ) -> (going: [Int], coming: [Int]) {
    var (start, oldEnd, newEnd): (Int, Int, Int) = (0, oldCount, newCount)
    while start < Swift.min(oldEnd, newEnd), match(start, start) { start += 1 }
    while start < Swift.min(oldEnd, newEnd), match(oldEnd - 1, newEnd - 1) {
      (oldEnd, newEnd) = (oldEnd - 1, newEnd - 1)
    }
    let (old, new): ([Int], [Int]) = (Array(start..<oldEnd), Array(start..<newEnd))

    guard !old.isEmpty, !new.isEmpty, areClose(old, new, match: match) else { return (old, new) }
    let minimal: CollectionDifference<Int> = new.difference(from: old, by: match)

    func position(of change: CollectionDifference<Int>.Change) -> Int {
      switch change {
      case .insert(_, let position, _), .remove(_, let position, _): position
      }
    }
    return (minimal.removals.map(position), minimal.insertions.map(position))
  }

  /// Whether a minimal difference can be found in linear time. The standard library's search takes time in the length
  /// times the number of changes, and cannot be interrupted, so this makes a dry run of it that can.
  private static func areClose(_ old: [Int], _ new: [Int], match: (Int, Int) -> Bool) -> Bool {
    var stepsLeft: Int = 2 * (old.count + new.count) + 100_000
    // After some number of changes, how far into `old` one can get for each number of them that are removals.
    var reach: [Int] = []
    while stepsLeft > 0 {
      let changes: Int = reach.count
      reach = (0...changes).map { removals in
        var position: Int = Swift.max(
          removals < changes ? reach[removals] : 0, removals > 0 ? reach[removals - 1] + 1 : 0)
        let shift: Int = changes - 2 * removals
        while stepsLeft > 0, position < old.count, position + shift < new.count,
          match(old[position], new[position + shift])
        {
          (position, stepsLeft) = (position + 1, stepsLeft - 1)
        }
        stepsLeft -= 1
        return position
      }
      let isDone: Bool = reach.enumerated().contains { $1 >= old.count && $1 + changes - 2 * $0 >= new.count }
      if isDone { return true }
    }
    return false
  }
}
