extension Array {
  /// Removes the elements at some indexes, and inserts others so that they end up at theirs. Both lists must ascend.
  ///
  /// Each stretch of the remaining elements is moved once, as a block, and not at all if it ends where it began.
  @inlinable
  mutating func rearrange(removingAt removed: [Int], inserting incoming: [Element], at inserted: [Int]) {
    if removed.count == count {
      self = incoming
      return
    }
    // The usual edits of a section need none of the temporary arrays below.
    if removed.count == 1, inserted.isEmpty {
      _ = remove(at: removed[0])
      return
    }
    if removed.isEmpty, inserted.count == 1 { return insert(incoming[0], at: inserted[0]) }
    let growth: Int = inserted.count - removed.count
    guard growth == 0 else {
      // Stand-ins at the end keep the count the same while the buffer has holes.
      let (end, standIns): (Int, [Element]) = (count, Array(repeating: self[0], count: abs(growth)))
      if growth > 0 {
        append(contentsOf: standIns)
        rearrange(removingAt: removed + (end..<end + growth), inserting: incoming, at: inserted)
      } else {
        rearrange(removingAt: removed, inserting: incoming + standIns, at: inserted + (end + growth..<end))
        removeLast(-growth)
      }
      return
    }
    let stretches: [Stretch] = Stretch.between(removed, inserted, count: count)
    withUnsafeMutableBufferPointer { buffer in
      let base: UnsafeMutablePointer<Element> = buffer.baseAddress.unsafelyUnwrapped
      func move(_ stretch: Stretch) {
        (base + stretch.to).moveInitialize(from: base + stretch.from, count: stretch.count)
      }
      for index in removed { (base + index).deinitialize(count: 1) }
      // In these orders, no stretch lands on one that has yet to move.
      for stretch in stretches where stretch.to < stretch.from { move(stretch) }
      for stretch in stretches.reversed() where stretch.to > stretch.from { move(stretch) }
      for (index, element) in zip(inserted, incoming) { (base + index).initialize(to: element) }
    }
  }
}

/// Elements of an array that stay next to each other when it is rearranged.
@usableFromInline
struct Stretch {
  @usableFromInline let from: Int
  @usableFromInline let to: Int
  @usableFromInline let count: Int

  /// For an array that has `count` elements both before and after.
  @usableFromInline
  static func between(_ removed: [Int], _ inserted: [Int], count: Int) -> [Stretch] {
    var stretches: [Stretch] = []
    var (from, to, removals, insertions): (Int, Int, Int, Int) = (0, 0, 0, 0)
    while from < count, to < count {
      let untilRemoval: Int = (removals < removed.count ? removed[removals] : count) - from
      let untilInsertion: Int = (insertions < inserted.count ? inserted[insertions] : count) - to
      let length: Int = min(untilRemoval, untilInsertion)
      if length > 0, from != to { stretches.append(Stretch(from: from, to: to, count: length)) }
      (from, to) = (from + length, to + length)
      if untilRemoval == length { (from, removals) = (from + 1, removals + 1) }
      if untilInsertion == length { (to, insertions) = (to + 1, insertions + 1) }
    }
    return stretches
  }
}

extension [Int] {
  /// As many of these distinct numbers as ascend in the order in which they stand, last to first.
  @usableFromInline
  func longestAscendingSubsequence() -> [Int] {
    guard count > 1 else { return self }
    // `ends[n]` is the index of the least number that ends an ascending subsequence of `n + 1` numbers.
    var ends: [Int] = []
    var predecessors: [Int] = []
    for (index, number) in enumerated() {
      let isLongest: Bool = ends.last.map { self[$0] < number } ?? true
      let length: Int = isLongest ? ends.count : ends.indices.partitionPoint { self[ends[$0]] < number }
      predecessors.append(length > 0 ? ends[length - 1] : index)
      if isLongest { ends.append(index) } else { ends[length] = index }
    }
    return sequence(first: ends[ends.count - 1]) { predecessors[$0] == $0 ? nil : predecessors[$0] }.map { self[$0] }
  }
}
