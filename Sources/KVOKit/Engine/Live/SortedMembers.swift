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

    @inlinable
    init(key: Key, of member: Item) {
      (self.key, rank, self.member) = (key, member.rank, .passUnretained(member))
    }
  }

  /// A placement that is to enter the order, and the one that its member had before, or -1.
  @usableFromInline typealias Arrival = (key: Key, rank: Int, placement: Int32, former: Int32)

  @usableFromInline var placements: [Placement] = []
  @usableFromInline var unusedPlacements: [Int32] = []
  @usableFromInline var order: [Int32] = []
  @usableFromInline var isAscending: Bool = true
  @usableFromInline let comparisons: TrackedComparisons? = .ifNeeded(for: Key.self)
  @usableFromInline let keyKind: ValueKind = ValueKind(of: Key.self)
  /// Set if another thread changed a key while it was being placed.
  @usableFromInline var needsSorting: Bool = false
  /// What `note` has collected for `settle`.
  @usableFromInline var leaving: [Int32] = []
  @usableFromInline var arriving: [Arrival] = []

  @inlinable
  init() {}

  /// Takes in a member's present output and rank.
  @inlinable @inline(__always)
  mutating func note(_ member: Item) {
    if !isInPlace(member) { displace(member) }
  }

  @inlinable @inline(__always)
  func isInPlace(_ member: Item) -> Bool {
    guard let index: Int = member.position, placements[index].rank == member.rank, let new: Key = member.output
    else { return false }
    let old: Key = placements[index].key.unsafelyUnwrapped
    guard let comparisons else { return old == new && old.ties(with: new) }
    // Keys that are equal for now may not stay so.
    var isSame: Bool = false
    return !comparisons.isInUse
      && !TrackedComparisons.readsProperties { isSame = keyKind.areSame(old, new) && old.ties(with: new) } && isSame
  }

  @inlinable @inline(__always)
  mutating func displace(_ member: Item) {
    let former: Int32 = Int32(member.position.take() ?? -1)
    if former >= 0 { leaving.append(former) }
    guard let key: Key = member.output else { return }
    let placement = Placement(key: key, of: member)
    let index: Int = unusedPlacements.popLast().map(Int.init) ?? placements.count
    if index == placements.count { placements.append(placement) } else { placements[index] = placement }
    member.position = index
    arriving.append((key, member.rank, Int32(index), former))
  }

  /// Gives the noted members their places, with as few moves as it can. The caller must finish the run of `comparisons`.
  ///
  /// - Parameter stale: What `comparisons` has found to be out of date.
  @inlinable
  mutating func settle(ascending: Bool, stale: [TrackedComparisons.Numbers]) -> Rearrangement<Element> {
    displaceMembers(of: stale)
    if exchange(&isAscending, with: ascending) != ascending { needsSorting = true }
    guard !leaving.isEmpty || !arriving.isEmpty || needsSorting else { return Rearrangement() }
    var origins: [Int] = exchange(&needsSorting, with: false) ? displaceAll() : locateLeavers()
    if let comparisons, !closeGaps(at: origins, comparisons) { origins = displaceAll() }
    var arrivals: [Arrival] = exchange(&arriving, with: [])
    if arrivals.count > 1 { arrivals.sort { precedes($0.key, $0.rank, $1.key, $1.rank) } }
    let destinations: [Int] = destinations(of: arrivals, leavingOut: origins)
    let change = Rearrangement<Element>(from: origins, to: destinations) {
      arrivals[$0].former < 0 ? nil : Int(placements[Int(arrivals[$0].former)].departure)
    } element: {
      placements[Int(arrivals[$0].placement)].member.borrow { $0.element }
    }

    for index in origins { placements[Int(order[index])].departure = -1 }
    for index in leaving { placements[Int(index)].key = nil }
    unusedPlacements += exchange(&leaving, with: [])
    order.rearrange(removingAt: origins, inserting: arrivals.map(\.placement), at: destinations)
    if let comparisons { compareWithNeighbours(at: destinations, comparisons) }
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
    range.partitionPoint { isPlaced(at: $0, before: key, rank) }
  }

  /// The first member that passes a test, of those whose key is neither less nor greater than this one.
  @inlinable
  func firstMember(tiedWith key: Key, where isWanted: (Item) -> Bool) -> Item? {
    for index in search(order.indices, for: key, .min)..<order.count {
      let member: Item = placements[Int(order[index])].member.takeUnretainedValue()
      if isWanted(member) { return member }
      if !isPlaced(at: index, before: key, .max) { break }
    }
    return nil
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
  mutating func displaceAll() -> [Int] {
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
    if !origins.isEmpty, comparisons?.isInUse == true {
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
}

extension Comparable {
  /// It does not follow from `==`, which may compare no more than an id.
  @inlinable @inline(__always)
  func ties(with other: Self) -> Bool { !(self < other) && !(other < self) }
}
