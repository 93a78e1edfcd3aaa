extension CollectionDifference {
  /// The difference that a notification with old and new values describes.
  @inlinable
  init(_ change: KeyValueChange<[ChangeElement]>, by areEquivalent: (ChangeElement, ChangeElement) -> Bool) {
    let (old, new): ([ChangeElement], [ChangeElement]) = (change.oldValue ?? [], change.newValue ?? [])
    // Positions in `old` and in `new`, which for an edit hold only the affected elements.
    let changed: DifferenceSearch.Positions
    switch change.kind {
    case .setting:
      self.init(from: old, to: new, by: areEquivalent)
      return
    case .insertion, .removal:
      changed = (Array(old.indices), Array(new.indices))
    case .replacement:
      let replaced: [Int] = old.indices.filter { !areEquivalent(old[$0], new[$0]) }
      changed = (replaced, replaced)
    }

    let offsets = Array((change.ranges ?? []).joined())
    let changes: [Change] =
      changed.removed.map { .remove(offset: offsets[$0], element: old[$0], associatedWith: nil) }
      + changed.inserted.map { .insert(offset: offsets[$0], element: new[$0], associatedWith: nil) }
    // Valid because no offset occurs twice among the removals or among the insertions.
    self = CollectionDifference(changes)!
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
