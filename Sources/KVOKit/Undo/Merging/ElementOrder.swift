/// Gives each element of an array a number that it keeps however the array is edited, and so tells where it is now.
///
/// Where a step has removed an element, it leaves a gap with a number of its own, to which undo brings the element back.
/// Consecutive numbers are stored as one span, so memory and time follow the number of edits, and not that of elements.
struct ElementOrder {
  /// That of a gap is negative.
  typealias ID = Int

  struct Place {
    let id: ID
    /// For a gap, that of the element after it.
    let index: Int
    fileprivate let span: Int
  }

  private struct Span {
    var first: ID
    var count: Int
  }

  private struct Change {
    let place: Place
    let id: ID?
    /// If not, `id` goes before what is there.
    let isReplacing: Bool
  }

  /// The array counts as endless, which saves knowing its length.
  private static let endless: Int = Int.max / 4

  private var spans: [Span] = [Span(first: 0, count: endless)]
  /// Every element that is inserted from now on has at least this number.
  private(set) var nextElement: ID = endless + 1
  private var nextGap: ID = Int.min / 2
  private var abandonedGaps: [ID] = []

  mutating func newElement() -> ID {
    exchange(&nextElement, with: nextElement + 1)
  }

  mutating func newGap() -> ID {
    exchange(&nextGap, with: nextGap + 1)
  }

  // MARK: - Finding

  /// - Parameter indexes: They must not descend.
  func places(at indexes: [Int]) -> [Place] {
    var (span, start): (Int, Int) = (0, 0)
    return indexes.map { index in
      while spans[span].first < 0 || index >= start + spans[span].count {
        if spans[span].first >= 0 { start += spans[span].count }
        span += 1
      }
      return Place(id: spans[span].first + index - start, index: index, span: span)
    }
  }

  /// The places of those that are there, from first to last.
  func places(of ids: some Sequence<ID>) -> [Place] {
    let ids: [ID] = ids.sorted()
    var (places, span, start): ([Place], Int, Int) = ([], 0, 0)
    while places.count < ids.count, span < spans.count {
      let (first, count): (ID, Int) = (spans[span].first, spans[span].count)
      var next: Int = ids.indices.partitionPoint { ids[$0] < first }
      while next < ids.count, ids[next] < first + count {
        places.append(Place(id: ids[next], index: first < 0 ? start : start + ids[next] - first, span: span))
        next += 1
      }
      (span, start) = (span + 1, first < 0 ? start : start + count)
    }
    return places
  }

  /// The places of the elements that have been inserted since `nextElement` was `id`.
  func places(since id: ID) -> [Place] {
    places(of: spans.filter { $0.first + $0.count > id }.flatMap { max($0.first, id)..<$0.first + $0.count })
  }

  // MARK: - Editing

  /// Puts gaps, or nothing, in the places of some elements, and inserts others so that they end up at ascending indexes.
  mutating func edit(removing removed: [Place], leaving gaps: [ID?], inserting ids: [ID], at indexes: [Int]) {
    // A new element comes after the gaps that are there, but before those that this edit leaves.
    var passed: Int = 0
    let formerIndexes: [Int] = indexes.enumerated().map { rank, index in
      while passed < removed.count, removed[passed].index - passed < index - rank { passed += 1 }
      return index - rank + passed
    }
    let insertions: [Change] = zip(places(at: formerIndexes), ids).map { Change(place: $0, id: $1, isReplacing: false) }
    let removals: [Change] = zip(removed, gaps).map { Change(place: $0, id: $1, isReplacing: true) }
    rewrite((insertions + removals).sorted { $0.place.index < $1.place.index })
  }

  /// Puts other elements or gaps, or nothing, in these places, which must be in order.
  mutating func replace(_ places: [Place], with ids: [ID?]) {
    rewrite(zip(places, ids).map { Change(place: $0, id: $1, isReplacing: true) })
  }

  mutating func replace(_ replacements: [ID: ID?]) {
    let places: [Place] = places(of: replacements.keys)
    replace(places, with: places.map { replacements[$0.id] ?? nil })
  }

  /// Notes that nothing will come back to a gap. Such gaps are taken out once there are enough to pay for the search.
  mutating func abandon(_ gap: ID) {
    abandonedGaps.append(gap)
    guard abandonedGaps.count > spans.count / 2 else { return }
    let places: [Place] = places(of: exchange(&abandonedGaps, with: []))
    replace(places, with: places.map { _ in nil })
  }

  private mutating func rewrite(_ changes: [Change]) {
    guard let first: Place = changes.first?.place, let last: Place = changes.last?.place else { return }
    // With a neighbour on each side, which the new spans may join.
    let window: Range<Int> = max(first.span - 1, 0)..<min(last.span + 2, spans.count)
    var result: [Span] = []
    func add(_ first: ID, count: Int) {
      if let previous: Span = result.last, previous.first + previous.count == first {
        result[result.count - 1].count += count
      } else if count > 0 {
        result.append(Span(first: first, count: count))
      }
    }

    var next: Int = 0
    for span in window {
      var rest: ID = spans[span].first
      while next < changes.count, changes[next].place.span == span {
        let change: Change = changes[next]
        add(rest, count: change.place.id - rest)
        if let id: ID = change.id { add(id, count: 1) }
        (rest, next) = (change.place.id + (change.isReplacing ? 1 : 0), next + 1)
      }
      add(rest, count: spans[span].first + spans[span].count - rest)
    }
    spans.replaceSubrange(window, with: result)
  }
}
