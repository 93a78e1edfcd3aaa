/// Some of a live collection's members, in the order of its source: the rows of one section, or all of a mapped list.
@usableFromInline
struct RankedMembers<Element, Output> {
  @usableFromInline typealias Item = Member<Element, Output>

  /// The members that have been taken out and put in since the last time, with their ascending indexes.
  @usableFromInline
  struct Turnover {
    @usableFromInline var leavers: [(rank: Int, member: Item)] = []
    @usableFromInline var origins: [Int] = []
    @usableFromInline var arrivals: [(rank: Int, member: Item, formerRank: Int?)] = []
    @usableFromInline var destinations: [Int] = []

    @inlinable
    init() {}

    /// For an offset among the arrivals, the offset of the same member among the leavers.
    @inlinable
    func departure(of arrival: Int) -> Int? {
      arrivals[arrival].formerRank.map { rank in leavers.indices.partitionPoint { leavers[$0].rank < rank } }
    }
  }

  @usableFromInline var ranks: RankIndex = RankIndex()
  @usableFromInline var noted: Turnover = Turnover()

  @inlinable
  init() {}

  @inlinable var isSettled: Bool { noted.leavers.isEmpty && noted.arrivals.isEmpty }

  @inlinable
  mutating func remove(_ member: Item, rankedAt rank: Int) {
    noted.leavers.append((rank, member))
  }

  /// - Parameter formerRank: That with which the member has just been removed, if it has only moved.
  @inlinable
  mutating func insert(_ member: Item, formerRank: Int?) {
    noted.arrivals.append((member.rank, member, formerRank))
  }

  @inlinable
  mutating func settle() -> Turnover {
    var turnover: Turnover = exchange(&noted, with: Turnover())
    if turnover.leavers.count > 1 { turnover.leavers.sort { $0.rank < $1.rank } }
    if turnover.arrivals.count > 1 { turnover.arrivals.sort { $0.rank < $1.rank } }
    (turnover.origins, turnover.destinations) = (turnover.leavers.map { $0.rank }, turnover.arrivals.map { $0.rank })
    ranks.remove(&turnover.origins)
    ranks.insert(&turnover.destinations)
    return turnover
  }
}
