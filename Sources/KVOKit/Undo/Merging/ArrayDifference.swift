/// What one store did to the elements of an array, whether a proxy, a mutation in place or an assignment made it.
struct ArrayDifference<Element> {
  typealias Item = (index: Int, element: Element)

  /// With their indexes in the old array.
  private(set) var removed: [Item] = []
  /// With their indexes in the new array.
  private(set) var inserted: [Item] = []
  /// The elements that stay in their place with another value, with their indexes in the old array.
  private(set) var edited: [(index: Int, old: Element, new: Element)] = []

  init(_ change: Edit<[Element]>) {
    let (old, new): ([Element], [Element]) = (change.oldValue ?? [], change.newValue ?? [])
    if let ranges: [Range<Int>] = change.ranges {
      removed = Array(zip(ranges.joined(), old))
      inserted = Array(zip((change.splice?.insertedRanges ?? ranges).joined(), new))
    } else {
      compare(old, with: new)
    }
    if !removed.isEmpty, !inserted.isEmpty, change.splice?.moves.isEmpty != false { findEdited() }
  }

  private mutating func compare(_ old: [Element], with new: [Element]) {
    let layout: ValueLayout = .of(Element.self)
    let (start, end): (Int, Int) = old.sameEnds(as: new)
    let positions: DifferenceSearch.Positions = DifferenceSearch.positions(
      oldCount: old.count - start - end, newCount: new.count - start - end
    ) { layout.areSame(old[start + $0], new[start + $1]) }
    removed = positions.removed.map { (start + $0, old[start + $0]) }
    inserted = positions.inserted.map { (start + $0, new[start + $0]) }
  }

  /// Joins each removal with an insertion in the same place, if the two are one element.
  private mutating func findEdited() {
    let (going, coming): ([Item], [Item]) = (exchange(&removed, with: []), exchange(&inserted, with: []))
    let (goingKeys, comingKeys): ([ElementKey], [ElementKey]) = (
      going.map { ElementKey(of: $0.element) }, coming.map { ElementKey(of: $0.element) }
    )
    let isSmall: Bool = going.count + coming.count <= ElementKey.maximumUnhashed
    let moved: Set<ElementKey> = Set(goingKeys.filter { isSmall || $0.isHashed })
      .intersection(comingKeys.filter { isSmall || $0.isHashed })
    let layout: ValueLayout = .of(Element.self)

    var (old, new): (Int, Int) = (0, 0)
    while old < going.count, new < coming.count {
      // Two are in the same place if as many untouched elements come before each.
      let distance: Int = (going[old].index - old) - (coming[new].index - new)
      let (goes, comes): (ElementKey, ElementKey) = (goingKeys[old], comingKeys[new])
      let isNewValue: Bool = goes.isKnownByPlace && comes.isKnownByPlace && moved.isDisjoint(with: [goes, comes])
      if distance == 0, isNewValue || goes == comes {
        if !layout.areSame(going[old].element, coming[new].element) {
          edited.append((going[old].index, going[old].element, coming[new].element))
        }
        (old, new) = (old + 1, new + 1)
      } else if distance < 0 || distance == 0 && (moved.contains(comes) || !moved.contains(goes)) {
        removed.append(going[old])
        old += 1
      } else {
        inserted.append(coming[new])
        new += 1
      }
    }
    removed += going[old...]
    inserted += coming[new...]
  }
}
