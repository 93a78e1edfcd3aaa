extension Array: CombiningEdits {
  /// - Complexity: O(*k* log *k*) in the elements affected.
  static func combining(_ edits: [Edit<Self>]) -> Edit<Self> {
    var elements: [Element] = []
    func items(_ affected: [Element]?, at ranges: [Range<Int>]?) -> [NetEdit.Item] {
      guard let affected, let ranges else { return [] }
      defer { elements += affected }
      return zip(ranges.joined(), elements.count...).map { NetEdit.Item(index: $0, element: $1) }
    }
    let net = NetEdit(
      combining: edits.map { edit in
        NetEdit(
          removed: items(edit.oldValue, at: edit.ranges),
          inserted: items(edit.newValue, at: edit.splice?.insertedRanges ?? edit.ranges))
      }[...])
    return Edit(
      .replacement, old: net.removed.map { elements[$0.element] }, new: net.inserted.map { elements[$0.element] },
      ranges: [Range<Int>](covering: net.removed.map { $0.index }),
      splice: Splice(insertingAt: [Range<Int>](covering: net.inserted.map { $0.index })))
  }
}

/// What any number of edits of an array come to: some removals, and then some insertions.
private struct NetEdit {
  struct Item {
    let index: Int
    /// Stands for the element, so that this type need not be generic.
    let element: Int
  }

  /// By ascending index in the array before.
  let removed: [Item]
  /// By ascending index in the array after.
  let inserted: [Item]
}

extension NetEdit {
  /// Works by halves, since adding the edits one by one would go through all the earlier ones for each.
  init(combining edits: ArraySlice<NetEdit>) {
    guard edits.count > 1 else {
      self = edits.first ?? NetEdit(removed: [], inserted: [])
      return
    }
    let middle: Int = edits.startIndex + edits.count / 2
    let (first, second): (NetEdit, NetEdit) = (
      NetEdit(combining: edits[..<middle]), NetEdit(combining: edits[middle...])
    )
    removed = Self.carry(second.removed, without: first.inserted, among: first.removed)
    inserted = Self.carry(first.inserted, without: second.removed, among: second.inserted)
  }

  /// Gives items of the array between two edits their indexes in the array on the other side of one of the edits.
  ///
  /// - Parameters:
  ///   - onlyHere: What the array in between has and the other lacks. An item that is among these is left out.
  ///   - onlyThere: What only the other array has. These are in the result too.
  private static func carry(_ items: [Item], without onlyHere: [Item], among onlyThere: [Item]) -> [Item] {
    var result: [Item] = []
    var (here, there): (Int, Int) = (0, 0)
    for item in items {
      while here < onlyHere.count, onlyHere[here].index < item.index { here += 1 }
      if here < onlyHere.count, onlyHere[here].index == item.index { continue }
      let indexAmongShared: Int = item.index - here
      while there < onlyThere.count, onlyThere[there].index - there <= indexAmongShared {
        result.append(onlyThere[there])
        there += 1
      }
      result.append(Item(index: indexAmongShared + there, element: item.element))
    }
    return result + onlyThere[there...]
  }
}
