/// Finds which elements an assignment removed from an array and which it inserted, in linear time.
///
/// The result is minimal if one array is a subsequence of the other, or if the changes are few. Otherwise it replaces
/// everything between the start and the end that the arrays have in common.
@usableFromInline
struct DifferenceSearch {
  /// Ascending positions in the old array and in the new one.
  @usableFromInline typealias Positions = (removed: [Int], inserted: [Int])

  /// What is left of each array without the common start and end.
  private let old: Range<Int>
  private let new: Range<Int>

  /// - Parameter match: Compares the old array's element at one position with the new array's at another.
  @usableFromInline
  static func positions(oldCount: Int, newCount: Int, match: (Int, Int) -> Bool) -> Positions {
    var (start, oldEnd, newEnd): (Int, Int, Int) = (0, oldCount, newCount)
    while start < min(oldEnd, newEnd), match(start, start) { start += 1 }
    while start < min(oldEnd, newEnd), match(oldEnd - 1, newEnd - 1) { (oldEnd, newEnd) = (oldEnd - 1, newEnd - 1) }

    let search = DifferenceSearch(old: start..<oldEnd, new: start..<newEnd)
    return search.onlyRemovalsOrInsertions(match) ?? search.fewestChanges(match)
      ?? (Array(search.old), Array(search.new))
  }

  /// The same for an edit, whose removals and insertions are searched wherever they are in the same place.
  ///
  /// The positions, and those that `match` gets, are in the two lists of offsets.
  @usableFromInline
  static func positions(removingAt old: [Int], insertingAt new: [Int], match: (Int, Int) -> Bool) -> Positions {
    // A place is told by the number of untouched elements before it.
    func place(_ position: Int, in offsets: [Int]) -> Int {
      position < offsets.count ? offsets[position] - position : .max
    }
    var (found, oldEnd, newEnd): (Positions, Int, Int) = (([], []), 0, 0)
    while oldEnd < old.count || newEnd < new.count {
      let (oldStart, newStart, next): (Int, Int, Int) = (
        oldEnd, newEnd, min(place(oldEnd, in: old), place(newEnd, in: new))
      )
      while place(oldEnd, in: old) == next { oldEnd += 1 }
      while place(newEnd, in: new) == next { newEnd += 1 }
      let changed: Positions = positions(oldCount: oldEnd - oldStart, newCount: newEnd - newStart) {
        match(oldStart + $0, newStart + $1)
      }
      for position in changed.removed { found.removed.append(oldStart + position) }
      for position in changed.inserted { found.inserted.append(newStart + position) }
    }
    return found
  }

  /// How many comparisons a search over this many elements may make. The constant allows a few hundred changes.
  static func comparisonLimit(elementCount: Int) -> Int {
    2 * elementCount + 100_000
  }

  // MARK: - One array is a subsequence of the other

  private func onlyRemovalsOrInsertions(_ match: (Int, Int) -> Bool) -> Positions? {
    if old.count >= new.count { return Self.surplus(of: old, over: new, match).map { ($0, []) } }
    return Self.surplus(of: new, over: old) { match($1, $0) }.map { ([], $0) }
  }

  /// The positions to leave out of `longer` to get `shorter`, or nil if that takes more than leaving out.
  private static func surplus(of longer: Range<Int>, over shorter: Range<Int>, _ match: (Int, Int) -> Bool) -> [Int]? {
    var surplus: [Int] = []
    var wanted: Int = shorter.lowerBound
    for position in longer {
      if wanted < shorter.upperBound, match(position, wanted) {
        wanted += 1
      } else {
        guard surplus.count < longer.count - shorter.count else { return nil }
        surplus.append(position)
      }
    }
    return surplus
  }

  // MARK: - The changes are few

  /// Myers's algorithm, which the standard library uses too. This one gives up before its time stops being linear.
  private func fewestChanges(_ match: (Int, Int) -> Bool) -> Positions? {
    var stepsLeft: Int = Self.comparisonLimit(elementCount: old.count + new.count)
    // `reach[c][r]` is how far into the old array one gets with `c` changes, of which `r` are removals.
    var reach: [[Int]] = []
    while stepsLeft > 0 {
      let (changes, previous): (Int, [Int]) = (reach.count, reach.last ?? [])
      var row: [Int] = []
      row.reserveCapacity(changes + 1)
      for removals in 0...changes {
        var position: Int = changes == 0 ? old.lowerBound : Self.lastChange(after: previous, removals).end
        // Both ranges start at the same position, so the changes alone say how far apart the two arrays are.
        let shift: Int = changes - 2 * removals
        while stepsLeft > 0, position < old.upperBound, position + shift < new.upperBound,
          match(position, position + shift)
        {
          (position, stepsLeft) = (position + 1, stepsLeft - 1)
        }
        if position == old.upperBound, position + shift == new.upperBound {
          return Self.retrace(reach, removals: removals)
        }
        row.append(position)
        stepsLeft -= 1
      }
      reach.append(row)
    }
    return nil
  }

  /// Chooses the change that gets further from the row `previous`, and says where in the old array it ends.
  private static func lastChange(after previous: [Int], _ removals: Int) -> (isRemoval: Bool, end: Int) {
    let isRemoval: Bool = removals == previous.count || (removals > 0 && previous[removals - 1] >= previous[removals])
    return (isRemoval, isRemoval ? previous[removals - 1] + 1 : previous[removals])
  }

  /// Walks back from the end of both arrays, one change for each row.
  private static func retrace(_ reach: [[Int]], removals: Int) -> Positions {
    var (found, removals): (Positions, Int) = (([], []), removals)
    for (earlierChanges, row) in reach.enumerated().reversed() {
      let (isRemoval, end): (Bool, Int) = lastChange(after: row, removals)
      if isRemoval {
        found.removed.append(end - 1)
        removals -= 1
      } else {
        found.inserted.append(end + earlierChanges - 2 * removals)
      }
    }
    return (found.removed.reversed(), found.inserted.reversed())
  }
}
