/// How an arranged array has changed. The indexes ascend, and an element that has moved is both removed and inserted.
@usableFromInline
struct Rearrangement<Element> {
  @usableFromInline var removed: [Int] = []
  @usableFromInline var inserted: [Int] = []
  @usableFromInline var arrivals: [Element] = []
  @usableFromInline var moves: [Splice.Move] = []

  @inlinable
  init() {}

  /// Leaves out each element that is back between the same unchanged ones, unless it has passed others that are there too.
  ///
  /// - Parameters:
  ///   - origins: The indexes at which elements were taken out.
  ///   - destinations: The indexes at which elements were put in.
  ///   - departure: For an offset in `destinations`, the one in `origins` that had the same element, if any.
  ///   - element: The element for an offset in `destinations`.
  @inlinable @inline(__always)
  init(from origins: [Int], to destinations: [Int], departure: (Int) -> Int?, element: (Int) -> Element) {
    var unmoved: [Int] = []
    for (offset, destination) in destinations.enumerated() {
      guard let departure: Int = departure(offset) else { continue }
      if origins[departure] - departure == destination - offset { unmoved.append(departure) }
    }
    var stays = [Bool](repeating: false, count: unmoved.isEmpty ? 0 : origins.count)
    for departure in unmoved.longestAscendingSubsequence() { stays[departure] = true }

    removed = stays.isEmpty ? origins : origins.indices.compactMap { stays[$0] ? nil : origins[$0] }
    for (offset, destination) in destinations.enumerated() {
      if let departure: Int = departure(offset) {
        if !stays.isEmpty, stays[departure] { continue }
        moves.append(Splice.Move(source: origins[departure], destination: destination))
      }
      inserted.append(destination)
      arrivals.append(element(offset))
    }
  }

  @inlinable var isEmpty: Bool { removed.isEmpty && inserted.isEmpty }

  @inlinable
  func map<Result>(_ transform: (Element) -> Result) -> Rearrangement<Result> {
    var result = Rearrangement<Result>()
    (result.removed, result.inserted, result.arrivals, result.moves) = (
      removed, inserted, arrivals.map(transform), moves
    )
    return result
  }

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
