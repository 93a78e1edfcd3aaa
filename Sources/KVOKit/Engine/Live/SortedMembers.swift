/// The members of an arrangement that pass its filter, sorted by their keys and then by their order in the source.
///
/// It is a plain array, since moving a hundred thousand pointers takes only microseconds. Members are found by binary
/// search on the keys that they were placed by, which stay as they are until the members are placed again.
@usableFromInline
struct SortedMembers<Element, Key: Comparable> {
  @usableFromInline typealias Item = Member<Element, Key>

  /// How the array has changed. The indexes ascend, and a member that has moved is among both.
  @usableFromInline
  struct Change {
    @usableFromInline var removed: [Int] = []
    @usableFromInline var inserted: [Int] = []
    @usableFromInline var arrivals: [Item] = []
    @usableFromInline var moves: [Splice.Move] = []

    @inlinable
    init() {}
  }

  @usableFromInline var members: [Item] = []
  @usableFromInline var isAscending: Bool = true

  @inlinable
  init() {}

  /// Gives each of these members the place that its output and rank now call for, with as few moves as it can.
  @inlinable
  mutating func place(_ touched: [Item], ascending: Bool) -> Change {
    var changed: [Item] = touched.filter {
      $0.output != $0.placedOutput || ($0.output != nil && $0.rank != $0.placedRank)
    }
    let isReversed: Bool = exchange(&isAscending, with: ascending) != ascending
    if isReversed { changed = members.reversed() + changed.filter { $0.placedOutput == nil } }
    guard !changed.isEmpty else { return Change() }

    let origins: [Int] = locate(changed)
    let incoming: [Item] = sortedByOutput(changed)
    let gaps: [Int] = gaps(for: incoming, leavingOut: origins)
    let change: Change = change(takingFrom: origins, placing: incoming, in: gaps)
    for member in changed {
      (member.placedOutput, member.placedRank, member.position) = (member.output, member.rank, nil)
    }
    members.rearrange(removingAt: change.removed, inserting: change.arrivals, at: change.inserted)
    return change
  }

  // MARK: - The order

  /// A key that does not equal itself, as NaN does not, comes last in either direction.
  @inlinable @inline(__always)
  func precedes(_ key: Key, _ rank: Int, _ otherKey: Key, _ otherRank: Int) -> Bool {
    if key < otherKey { return isAscending }
    if otherKey < key { return !isAscending }
    let (isLast, isOtherLast): (Bool, Bool) = (key != key, otherKey != otherKey)
    return isLast == isOtherLast ? rank < otherRank : isOtherLast
  }

  @inlinable @inline(__always)
  func isPlaced(at index: Int, before key: Key, _ rank: Int) -> Bool {
    precedes(members[index].placedOutput.unsafelyUnwrapped, members[index].placedRank, key, rank)
  }

  /// The first index in `range` whose member is not placed before this key and rank.
  @inlinable
  func search(_ range: Range<Int>, for key: Key, _ rank: Int) -> Int {
    var (low, high): (Int, Int) = (range.lowerBound, range.upperBound)
    while low < high {
      let middle: Int = (low + high) / 2
      if isPlaced(at: middle, before: key, rank) { low = middle + 1 } else { high = middle }
    }
    return low
  }

  /// Those of the members that pass the filter.
  @inlinable
  func sortedByOutput(_ changed: [Item]) -> [Item] {
    if changed.count == 1 { return changed[0].output == nil ? [] : changed }
    // Sorting copies of the keys spares each comparison two visits to members that lie far apart in memory.
    var entries: [(key: Key, rank: Int, index: Int)] = []
    entries.reserveCapacity(changed.count)
    for (index, member) in changed.enumerated() {
      if let key: Key = member.output { entries.append((key, member.rank, index)) }
    }
    entries.sort { precedes($0.key, $0.rank, $1.key, $1.rank) }
    return entries.map { changed[$0.index] }
  }

  // MARK: - Where members are, and where they go

  /// The ascending indexes of those members that have a place. Each one's `position` is set to its index among these.
  @inlinable
  func locate(_ changed: [Item]) -> [Int] {
    var origins: [Int] = []
    var needsScan: Bool = changed.count * 16 > members.count
    for member in changed {
      guard let key: Key = member.placedOutput else { continue }
      member.position = 0
      guard !needsScan else { continue }
      let index: Int = search(members.indices, for: key, member.placedRank)
      // Keys whose `<` is no strict order may hide a member from the search.
      if index < members.count, members[index] === member { origins.append(index) } else { needsScan = true }
    }
    if needsScan { origins = members.indices.filter { members[$0].position != nil } } else { origins.sort() }
    for (position, index) in origins.enumerated() { members[index].position = position }
    return origins
  }

  /// For each of these sorted members, how many of the unchanged ones come before it.
  @inlinable
  func gaps(for incoming: [Item], leavingOut origins: [Int]) -> [Int] {
    guard origins.count < members.count else { return Array(repeating: 0, count: incoming.count) }
    var (index, originsPassed): (Int, Int) = (0, 0)
    // Strides of the average distance make this a binary search for one member, and a merge for many.
    let stride: Int = members.count / max(incoming.count, 1) + 1
    return incoming.map { member in
      let (key, rank): (Key, Int) = (member.output.unsafelyUnwrapped, member.rank)
      while index + stride <= members.count, isPlaced(at: index + stride - 1, before: key, rank) { index += stride }
      index = search(index..<min(index + stride - 1, members.count), for: key, rank)
      while originsPassed < origins.count, origins[originsPassed] < index { originsPassed += 1 }
      return index - originsPassed
    }
  }

  /// A member that stays between the same unchanged ones has not moved, unless it has passed others that stay there too.
  @inlinable
  func change(takingFrom origins: [Int], placing incoming: [Item], in gaps: [Int]) -> Change {
    var unmoved: [Int] = []
    for (member, gap) in zip(incoming, gaps) {
      if let position: Int = member.position, origins[position] - position == gap { unmoved.append(position) }
    }
    var stays = [Bool](repeating: false, count: origins.count)
    for position in unmoved.longestAscendingSubsequence() { stays[position] = true }

    var change = Change()
    change.removed = origins.indices.compactMap { stays[$0] ? nil : origins[$0] }
    for (offset, member) in incoming.enumerated() {
      let destination: Int = gaps[offset] + offset
      if let position: Int = member.position {
        if stays[position] { continue }
        change.moves.append(Splice.Move(source: origins[position], destination: destination))
      }
      change.inserted.append(destination)
      change.arrivals.append(member)
    }
    return change
  }
}
