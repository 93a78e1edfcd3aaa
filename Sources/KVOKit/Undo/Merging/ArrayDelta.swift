// Generic code makes a key path anew each time that it is used, so this folder's has closures in their place.

/// The elements of an array that a step has inserted, removed, moved or edited.
final class ArrayDelta<Element>: Delta {
  typealias ID = ElementOrder.ID

  /// What has become of one element.
  struct Fate {
    /// Nil if it was inserted.
    var before: KeptValue?
    /// Where it was, if it was removed or moved.
    var gap: ID?
    /// Nil if it was removed.
    var after: KeptValue?
  }

  private let track: ArrayTrack<Element>
  /// Any element with this number or a higher one is newer than the step.
  private let firstNewID: ID
  /// Observers got a setting, and so get one for the undo.
  private var isAssigned: Bool
  private var fates: [ID: Fate] = [:]

  init(of track: ArrayTrack<Element>, isAssigned: Bool) {
    (self.track, self.isAssigned, firstNewID) = (track, isAssigned, track.order.nextElement)
  }

  deinit {
    for fate in fates.values { if let gap: ID = fate.gap { track.order.abandon(gap) } }
  }

  var size: Int { fates.count }

  var footprint: Footprint {
    var parts: [ID: Footprint] = [:]
    for (id, fate) in fates {
      guard fate.gap == nil, let before: KeptValue = fate.before, let after: KeptValue = fate.after else {
        return .whole
      }
      parts[id] = Footprint(from: before, to: after)
    }
    return .parts(parts)
  }

  func leaveOutEdits(before later: any Delta) {
    for (id, next) in (later as? ArrayDelta)?.fates ?? [:] {
      guard let fate: Fate = fates[id], let left: KeptValue = fate.after, let found: KeptValue = next.before else {
        continue
      }
      fates[id]?.before = fate.before?.adoptingEdits(from: left, to: found)
    }
  }

  func add(_ later: Fate, of id: ID) {
    guard var fate: Fate = fates[id] else {
      fates[id] = later
      return
    }
    if fate.before != nil, fate.gap == nil {
      fate.gap = later.gap
    } else if let gap: ID = later.gap {
      track.order.abandon(gap)
    }
    fate.after = later.after
    fates[id] = fate.before == nil && fate.after == nil ? nil : fate
  }

  func append(_ later: any Delta) {
    guard let later = later as? ArrayDelta else { return }
    isAssigned = isAssigned || later.isAssigned
    for (id, fate) in exchange(&later.fates, with: [:]) { add(fate, of: id) }
  }

  /// The element that each gap is for.
  private var owners: [ID: ID] {
    Dictionary(uniqueKeysWithValues: fates.compactMap { id, fate in fate.gap.map { ($0, id) } })
  }

  func cancelOut() -> Bool {
    var arrivals: [ID] = []
    for (id, fate) in fates {
      guard let after: KeptValue = fate.after else { continue }
      if fate.gap == nil, let before: KeptValue = fate.before {
        guard before.isSame(as: after) else { return false }
      } else {
        arrivals.append(id)
      }
    }
    guard arrivals.count == fates.values.count(where: { $0.gap != nil }) else { return false }

    // Each arrival must be at the index of a departure, and have its value.
    let owners: [ID: ID] = owners
    let places: [ElementOrder.Place] = track.order.places(of: arrivals + owners.keys)
    var (going, coming): ([(Int, KeptValue)], [(Int, KeptValue)]) = ([], [])
    for place in places {
      if let before: KeptValue = owners[place.id].flatMap({ fates[$0]?.before }) {
        going.append((place.index - coming.count + going.count, before))
      } else if let after: KeptValue = fates[place.id]?.after {
        coming.append((place.index, after))
      }
    }
    guard going.elementsEqual(coming, by: { $0.0 == $1.0 && $0.1.isSame(as: $1.1) }) else { return false }
    // Earlier steps know the elements by their former numbers.
    track.order.replace(places, with: places.map { owners[$0.id] })
    return true
  }

  // MARK: - Taking back

  func reversal(from current: Any, _ referee: Referee) -> Reversal? {
    guard let array = current as? [Element] else { return nil }
    let owners: [ID: ID] = owners
    // The array is ahead of the track while it is being mutated, or when another thread has just written it.
    let places: [ElementOrder.Place] = track.order.places(of: Array(fates.keys) + owners.keys)
      .filter { $0.index < array.count + ($0.id < 0 ? 1 : 0) }
    let indexes: [ID: Int] = Dictionary(uniqueKeysWithValues: places.map { ($0.id, $0.index) })
    let newcomers: Set<ElementKey> = owners.isEmpty ? [] : keysOfNewcomers(in: array)
    let outcomes: [ID: Outcome] = fates.reduce(into: [:]) { outcomes, entry in
      outcomes[entry.key] = outcome(of: entry.value, now: indexes[entry.key].map { array[$0] }, newcomers, referee)
    }

    var plan = Plan()
    for place in places {
      let id: ID = owners[place.id] ?? place.id
      guard let outcome: Outcome = outcomes[id] else { continue }
      let isGap: Bool = place.id < 0
      switch outcome {
      case .takeOut:
        break
      case .putBack(let element):
        if isGap { plan.insert(element, id, at: place.index) }
      case .edit(let element):
        plan.insert(element, id, at: place.index)
        plan.edited.insert(id)
      }
      if !isGap { plan.remove(array[place.index], id, at: place.index) }
    }
    guard !plan.removed.isEmpty || !plan.inserted.isEmpty else { return nil }

    var change: Edit<[Element]> = plan.edit
    if isAssigned {
      var result: [Element] = array
      result.apply(change)
      change = Edit(old: nil, new: result)
    }
    return Reversal(change: change.erased) { self.commit(plan) }
  }

  private enum Outcome {
    case takeOut
    /// Into its gap, from wherever it is.
    case putBack(Element)
    case edit(Element)
  }

  /// - Parameter current: Nil if the element is not in the array.
  private func outcome(of fate: Fate, now current: Element?, _ newcomers: Set<ElementKey>, _ referee: Referee)
    -> Outcome?
  {
    let (before, after): (Any?, Any?) = (fate.before?.value, fate.after?.value)
    if let before, after == nil, current == nil {
      guard newcomers.isEmpty || !newcomers.contains(ElementKey(of: before)) else { return nil }
      let element: Any = referee.revised(before)
      return referee.permits(.element, putting: element) ? .putBack(element as! Element) : nil
    }
    guard let after, let current else {
      referee.noteFailure(.element, taking: after, putting: before)
      return nil
    }
    guard let before else {
      if let merge = ValueMerge(keepingAdditionsTo: after, in: current) {
        return merge.result(referee).map { .edit($0 as! Element) }
      }
      return referee.permits(.element, taking: current, expected: after) ? .takeOut : nil
    }
    let merged: Any? =
      areSame(before, after) ? nil : ValueMerge(target: before, left: after, current: current).result(referee)
    let element: Element? = merged.flatMap { areSame($0, current) ? nil : .some($0 as! Element) }
    return fate.gap == nil ? element.map(Outcome.edit) : .putBack(element ?? current)
  }

  /// Those of the objects, and the elements with an id, that other people have inserted since the step.
  private func keysOfNewcomers(in array: [Element]) -> Set<ElementKey> {
    guard track.hasOthersEdits else { return [] }
    let places: [ElementOrder.Place] = track.order.places(since: firstNewID)
    return Set(
      places.filter { fates[$0.id] == nil && $0.index < array.count }.map { ElementKey(of: array[$0.index]) }
        .filter(\.isUnique))
  }

  private func commit(_ plan: Plan) -> any Delta {
    let inverse = ArrayDelta(of: track, isAssigned: isAssigned)
    var replacements: [ID: ID?] = [:]
    for (id, _, element) in plan.removed {
      let gap: ID? = plan.edited.contains(id) ? nil : track.order.newGap()
      if let gap { replacements[id] = gap }
      inverse.fates[id] = Fate(before: track.keep(element), gap: gap)
    }
    for (id, _, element) in plan.inserted {
      if let gap: ID = fates[id]?.gap.take() { replacements[gap] = id }
      inverse.fates[id, default: Fate()].after = track.keep(element)
    }
    track.order.replace(replacements)
    return inverse
  }

  /// The removals and insertions of an undo, which must be added from the start of the array to its end.
  private struct Plan {
    typealias Item = (id: ID, index: Int, element: Element)

    private(set) var removed: [Item] = []
    private(set) var inserted: [Item] = []
    /// Those that are in both lists, and stay in their place.
    var edited: Set<ID> = []

    mutating func remove(_ element: Element, _ id: ID, at index: Int) {
      removed.append((id, index, element))
    }

    mutating func insert(_ element: Element, _ id: ID, at index: Int) {
      inserted.append((id, index - removed.count + inserted.count, element))
    }

    var edit: Edit<[Element]> {
      let (old, new): ([Element], [Element]) = (removed.map { $0.element }, inserted.map { $0.element })
      let (from, to): ([Range<Int>], [Range<Int>]) = (
        .init(covering: removed.map { $0.index }), .init(covering: inserted.map { $0.index })
      )
      if new.isEmpty { return Edit(.removal, old: old, new: nil, ranges: from) }
      if old.isEmpty { return Edit(.insertion, old: nil, new: new, ranges: to) }
      if from == to { return Edit(.replacement, old: old, new: new, ranges: from) }
      let layout: ValueLayout = .of(Element.self)
      let sources: [ID: Item] = Dictionary(uniqueKeysWithValues: removed.map { ($0.id, $0) })
      let moves: [Splice.Move] = inserted.compactMap { id, index, element in
        guard let source: Item = sources[id], layout.areSame(source.element, element) else { return nil }
        return Splice.Move(source: source.index, destination: index)
      }
      return Edit(.replacement, old: old, new: new, ranges: from, splice: Splice(insertingAt: to, moves: moves))
    }
  }
}
