// An edit is worked out before anything is stored or announced. Applying it is the only way in which a proxy changes an
// array, so observers that replay it cannot end up with anything else.

extension Array: EditableCollection {
  @inlinable
  mutating func apply(step: Edit<Self>) {
    guard let ranges: [Range<Int>] = step.ranges else { return }
    switch step.kind {
    case .insertion:
      if let incoming: [Element] = step.newValue { insert(incoming, at: ranges) }
    case .removal:
      if ranges.count == 1 { removeSubrange(ranges[0]) } else { removeSubranges(RangeSet(ranges)) }
    case .replacement, .setting:
      for (index, element) in zip(ranges.joined(), step.newValue ?? []) { self[index] = element }
    }
  }

  /// Works from the back, so that each element moves once.
  @inlinable
  mutating func insert(_ incoming: [Element], at ranges: [Range<Int>]) {
    if incoming.count == 1 {
      return ranges[0].lowerBound == count ? append(incoming[0]) : insert(incoming[0], at: ranges[0].lowerBound)
    }
    if ranges.count == 1 { return insert(contentsOf: incoming, at: ranges[0].lowerBound) }
    var unplaced: Int = incoming.count
    var end: Int = count + unplaced
    append(contentsOf: incoming)
    for range in ranges.reversed() {
      for index in (range.upperBound..<end).reversed() { self[index] = self[index - unplaced] }
      unplaced -= range.count
      replaceSubrange(range, with: incoming[unplaced..<unplaced + range.count])
      end = range.lowerBound
    }
  }

  @inlinable
  func elements(at ranges: [Range<Int>]) -> [Element] {
    ranges.flatMap { self[$0] }
  }

  @inlinable
  func insertion(of incoming: consuming [Element], at index: Int) -> Edit<Self> {
    require((0...count).contains(index), "Array index is out of range")
    let range: Range<Int> = index..<index + incoming.count
    return Edit(.insertion, old: nil, new: incoming, ranges: range.isEmpty ? [] : [range])
  }

  @inlinable
  func insertion(of incoming: [Element], at ranges: [Range<Int>]) -> Edit<Self> {
    require(ranges.lie(within: count + incoming.count), "Array index is out of range")
    require(ranges.indexCount == incoming.count, "The number of indexes differs from the number of elements")
    return Edit(.insertion, old: nil, new: incoming, ranges: ranges)
  }

  @inlinable
  func removal(at ranges: [Range<Int>]) -> Edit<Self> {
    require(ranges.lie(within: count), "Index out of range")
    return Edit(.removal, old: elements(at: ranges), new: nil, ranges: ranges.filter { !$0.isEmpty })
  }

  @inlinable
  func replacement(at ranges: [Range<Int>], with incoming: [Element]) -> Edit<Self> {
    require(ranges.lie(within: count), "Index out of range")
    return Edit(.replacement, old: elements(at: ranges), new: incoming, ranges: ranges.filter { !$0.isEmpty })
  }

  /// Removes a range, and then inserts elements at an index of what is left.
  func splice(removing range: Range<Int>, inserting incoming: [Element], at index: Int, moves: [Splice.Move] = [])
    -> Edit<Self>
  {
    require([range].lie(within: count) && (0...count - range.count).contains(index), "Index out of range")
    return Edit(
      .replacement, old: Array(self[range]), new: incoming, ranges: [range],
      splice: Splice(insertingAt: [index..<index + incoming.count], moves: moves))
  }

  /// Unlike `precondition`, this keeps its message in a release build.
  @inlinable
  func require(_ condition: Bool, _ message: StaticString) {
    if !condition { fatalError("\(message)") }
  }
}
