extension CollectionDifference {
  /// The difference that a notification with old and new values describes.
  @inlinable
  init(_ change: KeyValueChange<[ChangeElement]>, by areEquivalent: (ChangeElement, ChangeElement) -> Bool) {
    let (old, new): ([ChangeElement], [ChangeElement]) = (change.oldValue ?? [], change.newValue ?? [])
    if change.kind == .setting {
      self.init(from: old, to: new, by: areEquivalent)
      return
    }
    // For an edit, `old` and `new` hold only the affected elements, and these say where each of them is.
    let oldOffsets = Array((change.ranges ?? []).joined())
    let newOffsets: [Int] = change.splice.map { Array($0.insertedRanges.joined()) } ?? oldOffsets
    var changed: DifferenceSearch.Positions = (Array(old.indices), Array(new.indices))
    var moves: [Splice.Move] = change.splice?.moves ?? []

    if change.kind == .replacement, change.splice == nil {
      let replaced: [Int] = old.indices.filter { !areEquivalent(old[$0], new[$0]) }
      changed = (replaced, replaced)
    } else if let splice: Splice = change.splice,
      moves.isEmpty
        || splice.insertedRanges.count == 1 && change.ranges?.count == 1 && oldOffsets.first == newOffsets.first
    {
      // Where one stretch of the array takes the place of another, the two may have elements in common.
      changed = DifferenceSearch.positions(removingAt: oldOffsets, insertingAt: newOffsets) {
        areEquivalent(old[$0], new[$1])
      }
      moves = []
    }
    if moves.isEmpty, change.kind == .replacement {
      let search = MoveSearch(among: changed, from: old, to: new) { areEquivalent(old[$0], new[$1]) }
      moves = changed.removed.compactMap { position in
        search.destinations[position].map { Splice.Move(source: oldOffsets[position], destination: newOffsets[$0]) }
      }
    }

    let destinations = Dictionary(uniqueKeysWithValues: moves.map { ($0.source, $0.destination) })
    let sources = Dictionary(uniqueKeysWithValues: moves.map { ($0.destination, $0.source) })
    let removals: [Change] = changed.removed.map {
      .remove(offset: oldOffsets[$0], element: old[$0], associatedWith: destinations[oldOffsets[$0]])
    }
    let insertions: [Change] = changed.inserted.map {
      .insert(offset: newOffsets[$0], element: new[$0], associatedWith: sources[newOffsets[$0]])
    }
    // Valid because no offset occurs twice, and the two halves of each move name each other.
    self = CollectionDifference(removals + insertions)!
  }

  /// The difference between two whole arrays, with its moves marked.
  @inlinable
  init(from old: [ChangeElement], to new: [ChangeElement], by areEquivalent: (ChangeElement, ChangeElement) -> Bool) {
    let changed: DifferenceSearch.Positions = DifferenceSearch.positions(oldCount: old.count, newCount: new.count) {
      areEquivalent(old[$0], new[$1])
    }
    let moves = MoveSearch(among: changed, from: old, to: new) { areEquivalent(old[$0], new[$1]) }
    let changes: [Change] =
      changed.removed.map { .remove(offset: $0, element: old[$0], associatedWith: moves.destinations[$0]) }
      + changed.inserted.map { .insert(offset: $0, element: new[$0], associatedWith: moves.origins[$0]) }
    // Valid because no offset occurs twice, and the two halves of each move name each other.
    self = CollectionDifference(changes)!
  }
}
