/// The members of an arrangement that pass its filter, sorted by their keys and then by their order in the source.
///
/// The order is a plain array of small numbers, since shifting a hundred thousand of those takes only microseconds. They
/// refer to a table of keys, so that searching and sorting visit no members, which lie far apart in memory.
@usableFromInline
struct SortedMembers<Element, Key: Comparable> {
  @usableFromInline typealias Item = Member<Element, Key>

  /// What a member has its place by. A member whose key or rank changes gets a new one, and is still found by the old.
  @usableFromInline
  struct Placement {
    /// Nil while the entry is not in use.
    @usableFromInline var key: Key?
    @usableFromInline let rank: Int
    @usableFromInline let member: Unmanaged<Item>
    /// Its index among the placements that are leaving the order, or -1.
    @usableFromInline var departure: Int32 = -1
    /// Whether the key may no longer compare as it did when it was placed.
    @usableFromInline let isMutable: Bool

    @inlinable
    init(key: Key, of member: Item) {
      (self.key, rank, self.member, isMutable) = (key, member.rank, .passUnretained(member), member.isOutputMutable)
    }
  }

  /// A placement that is to enter the order, and the one that its member had before, or -1.
  @usableFromInline typealias Arrival = (key: Key, rank: Int, placement: Int32, former: Int32)

  @usableFromInline var placements: [Placement] = []
  @usableFromInline var unusedPlacements: [Int32] = []
  @usableFromInline var order: [Int32] = []
  @usableFromInline var isAscending: Bool = true
  /// What `note` has collected for `settle`.
  @usableFromInline var leaving: [Int32] = []
  @usableFromInline var arriving: [Arrival] = []

  @inlinable
  init() {}

  /// Takes in a member's present output and rank.
  @inlinable @inline(__always)
  mutating func note(_ member: Item) {
    let former: Int32 = Int32(member.position ?? -1)
    if former >= 0 {
      let mayStay: Bool = !placements[Int(former)].isMutable && placements[Int(former)].rank == member.rank
      if mayStay, placements[Int(former)].key == member.output { return }
      leaving.append(former)
    }
    member.position = nil
    guard let key: Key = member.output else { return }
    let placement = Placement(key: key, of: member)
    let index: Int = unusedPlacements.popLast().map(Int.init) ?? placements.count
    if index == placements.count { placements.append(placement) } else { placements[index] = placement }
    member.position = index
    arriving.append((key, member.rank, Int32(index), former))
  }

  /// Gives the noted members their places, with as few moves as it can.
  @inlinable
  mutating func settle(ascending: Bool) -> Rearrangement<Element> {
    guard !leaving.isEmpty || !arriving.isEmpty || ascending != isAscending else { return Rearrangement() }
    let origins: [Int] = ascending == isAscending ? locateLeavers() : turnRound()
    var arrivals: [Arrival] = exchange(&arriving, with: [])
    if arrivals.count > 1 { arrivals.sort { precedes($0.key, $0.rank, $1.key, $1.rank) } }
    let destinations: [Int] = destinations(of: arrivals, leavingOut: origins)
    let change: Rearrangement<Element> = rearrangement(bringing: arrivals, from: origins, to: destinations)

    for index in origins { placements[Int(order[index])].departure = -1 }
    for index in leaving { placements[Int(index)].key = nil }
    unusedPlacements += exchange(&leaving, with: [])
    order.rearrange(removingAt: origins, inserting: arrivals.map(\.placement), at: destinations)
    if order.isEmpty { (placements, unusedPlacements) = ([], []) }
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
    let placement: Placement = placements[Int(order[index])]
    return precedes(placement.key.unsafelyUnwrapped, placement.rank, key, rank)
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

  // MARK: - Where members are

  /// The ascending indexes of the placements that are leaving the order.
  @inlinable
  mutating func locateLeavers() -> [Int] {
    var origins: [Int] = []
    var needsScan: Bool = leaving.count * 16 > order.count
    for leaver in leaving {
      placements[Int(leaver)].departure = 0
      guard !needsScan, let key: Key = placements[Int(leaver)].key else { continue }
      let index: Int = search(order.indices, for: key, placements[Int(leaver)].rank)
      // Keys that have changed, or whose `<` is no strict order, may hide a member from the search.
      if index < order.count, order[index] == leaver { origins.append(index) } else { needsScan = true }
    }
    if needsScan {
      origins = order.indices.filter { placements[Int(order[$0])].departure >= 0 }
    } else {
      origins.sort()
    }
    for (departure, index) in origins.enumerated() { placements[Int(order[index])].departure = Int32(departure) }
    return origins
  }

  /// Makes every member leave the order, and those that have not changed arrive again.
  @inlinable
  mutating func turnRound() -> [Int] {
    isAscending.toggle()
    for leaver in leaving { placements[Int(leaver)].departure = 0 }
    for index in order.indices.reversed() {
      let placement: Placement = placements[Int(order[index])]
      if placement.departure < 0, let key: Key = placement.key {
        arriving.append((key, placement.rank, order[index], order[index]))
      }
      placements[Int(order[index])].departure = Int32(index)
    }
    return Array(order.indices)
  }

  // MARK: - Where they go

  /// The indexes that these sorted arrivals will have.
  @inlinable
  func destinations(of arrivals: [Arrival], leavingOut origins: [Int]) -> [Int] {
    guard origins.count < order.count else { return Array(arrivals.indices) }
    if !origins.isEmpty, leaving.contains(where: { placements[Int($0)].isMutable }) {
      // A key that has changed where it stands would lead the search astray.
      var rest: Self = self
      rest.order.rearrange(removingAt: origins, inserting: [], at: [])
      return rest.destinations(of: arrivals, leavingOut: [])
    }
    var (index, originsPassed): (Int, Int) = (0, 0)
    // Strides of the average distance make this a binary search for one member, and a merge for many.
    let stride: Int = order.count / max(arrivals.count, 1) + 1
    return arrivals.indices.map { offset in
      let (key, rank, _, _): Arrival = arrivals[offset]
      while index + stride <= order.count, isPlaced(at: index + stride - 1, before: key, rank) { index += stride }
      index = search(index..<min(index + stride - 1, order.count), for: key, rank)
      while originsPassed < origins.count, origins[originsPassed] < index { originsPassed += 1 }
      return index - originsPassed + offset
    }
  }

  /// A member that stays between the same unchanged ones has not moved, unless it has passed others that stay there too.
  @inlinable
  func rearrangement(bringing arrivals: [Arrival], from origins: [Int], to destinations: [Int]) -> Rearrangement<
    Element
  > {
    func departure(of arrival: Arrival) -> Int? {
      arrival.former < 0 ? nil : Int(placements[Int(arrival.former)].departure)
    }
    var unmoved: [Int] = []
    for (offset, arrival) in arrivals.enumerated() {
      guard let departure: Int = departure(of: arrival) else { continue }
      if origins[departure] - departure == destinations[offset] - offset { unmoved.append(departure) }
    }
    var stays = [Bool](repeating: false, count: unmoved.isEmpty ? 0 : origins.count)
    for departure in unmoved.longestAscendingSubsequence() { stays[departure] = true }

    var change = Rearrangement<Element>()
    change.removed = stays.isEmpty ? origins : origins.indices.compactMap { stays[$0] ? nil : origins[$0] }
    for (arrival, destination) in zip(arrivals, destinations) {
      if let departure: Int = departure(of: arrival) {
        if !stays.isEmpty, stays[departure] { continue }
        change.moves.append(Splice.Move(source: origins[departure], destination: destination))
      }
      change.inserted.append(destination)
      change.arrivals.append(placements[Int(arrival.placement)].member.borrow { $0.element })
    }
    return change
  }
}

/// How an arranged array has changed. The indexes ascend, and an element that has moved is both removed and inserted.
@usableFromInline
struct Rearrangement<Element> {
  @usableFromInline var removed: [Int] = []
  @usableFromInline var inserted: [Int] = []
  @usableFromInline var arrivals: [Element] = []
  @usableFromInline var moves: [Splice.Move] = []

  @inlinable
  init() {}

  @inlinable
  func edit(of array: [Element]) -> Edit<[Element]> {
    let (from, to) = ([Range<Int>](covering: removed), [Range<Int>](covering: inserted))
    if from.isEmpty { return Edit(.insertion, old: nil, new: arrivals, ranges: to) }
    // That is what an assignment of values comes to, and only an observer knows which of them count as the same.
    if removed.count == array.count, !to.isEmpty, moves.isEmpty { return Edit(old: array, new: arrivals) }
    let leavers: [Element] = removed.map { array[$0] }
    if to.isEmpty { return Edit(.removal, old: leavers, new: nil, ranges: from) }
    let splice: Splice? = from == to && moves.isEmpty ? nil : Splice(insertingAt: to, moves: moves)
    return Edit(.replacement, old: leavers, new: arrivals, ranges: from, splice: splice)
  }
}
