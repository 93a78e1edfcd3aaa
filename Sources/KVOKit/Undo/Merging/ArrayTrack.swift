extension Array: MergeableCollection {
  static func makeTrack(root: WeakHandle?) -> Track { ArrayTrack<Element>(root: root) }
}

/// Keeps the ``ElementOrder`` of an array in step with it.
final class ArrayTrack<Element>: Track {
  typealias ID = ElementOrder.ID

  var order: ElementOrder = ElementOrder()
  private(set) var hasOthersEdits: Bool = false
  /// What has been removed in this change set. If it is inserted again it has moved, and keeps its number.
  private var loose: [(id: ID, element: Element)] = []
  /// The same, once an insertion has made it worth finding their keys. The first to have been removed is the last.
  private var looseByKey: [ElementKey: [(id: ID, element: Element)]] = [:]
  private var areLooseOwn: Bool = true

  override func record(_ change: Edit<Any>) -> any Delta {
    let delta = ArrayDelta(of: self, isAssigned: change.kind == .setting)
    follow(change.typed(), into: delta)
    return delta
  }

  override func noteOthers(_ change: Edit<Any>) {
    hasOthersEdits = true
    follow(change.typed(), into: nil)
  }

  override func endChangeSet() {
    extendLifetime((exchange(&loose, with: []), exchange(&looseByKey, with: [:])))
  }

  private func follow(_ change: Edit<[Element]>, into delta: ArrayDelta<Element>?) {
    if exchange(&areLooseOwn, with: delta != nil) != areLooseOwn { endChangeSet() }
    let difference = ArrayDifference(change)
    if let delta {
      for (place, edit) in zip(order.places(at: difference.edited.map({ $0.index })), difference.edited) {
        delta.add(.init(before: keep(edit.old), after: keep(edit.new)), of: place.id)
      }
    }

    // A proxy says which elements it moves.
    let moves: [Splice.Move] = change.splice?.moves ?? []
    let destinations: [Int: Int] = Dictionary(moves.map { ($0.source, $0.destination) }) { first, _ in first }
    var arriving: [Int: ID] = [:]
    let places: [ElementOrder.Place] = order.places(at: difference.removed.map { $0.index })
    let gaps: [ID?] = places.map { _ in delta == nil ? nil : order.newGap() }
    for (place, (index, element)) in zip(places, difference.removed) {
      if let destination: Int = destinations[index] {
        arriving[destination] = place.id
      } else {
        loose.append((place.id, element))
      }
    }
    let ids: [ID] = difference.inserted.map { arriving[$0.index] ?? takeLoose($0.element) ?? order.newElement() }
    order.edit(removing: places, leaving: gaps, inserting: ids, at: difference.inserted.map { $0.index })

    guard let delta else { return }
    for ((place, gap), item) in zip(zip(places, gaps), difference.removed) {
      delta.add(.init(before: keep(item.element), gap: gap), of: place.id)
    }
    for (id, item) in zip(ids, difference.inserted) { delta.add(.init(after: keep(item.element)), of: id) }
  }

  private func takeLoose(_ element: Element) -> ID? {
    for removed in exchange(&loose, with: []).reversed() {
      let key = ElementKey(of: removed.element)
      if key.isHashed || looseByKey.count < ElementKey.maximumUnhashed { looseByKey[key, default: []].append(removed) }
    }
    return looseByKey.isEmpty ? nil : looseByKey[ElementKey(of: element)]?.popLast()?.id
  }
}
