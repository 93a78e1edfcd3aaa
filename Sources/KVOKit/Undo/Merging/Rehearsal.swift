/// Works out what is left of a step that other people have edited round, without changing anything.
final class Rehearsal {
  let referee: Referee
  /// Whether undoing the step would change the document.
  private(set) var hasEffect: Bool = false
  /// The weak properties that must stay as they are, since they name the holder of an object that does not move back.
  private(set) var keptLinks: Set<PropertyID> = []

  private let step: UndoStep
  private let parts: [PropertyChanges.Part]
  private let others: OthersEdits
  private let journal: Journal
  /// How many more objects it may look into. After that the answer is only a guess.
  private var budget: Int
  /// What the undo would take out of each property, and put in.
  private var taken: [PropertyID: Set<ObjectIdentifier>] = [:]
  private var put: [PropertyID: [AnyObject]] = [:]
  /// The weak properties of objects in the document. They give no object a place, and are judged once all else is.
  private var links: [PropertyChanges.Part] = []

  /// - Parameter edits: What has been written to the step's objects since it took them out of the document.
  init(
    of step: UndoStep, and edits: PropertyChanges = PropertyChanges(), after others: OthersEdits, in journal: Journal,
    budget: Int = .max
  ) {
    parts = step.resets.parts + step.changes.parts + edits.parts
    (self.step, self.others, self.journal, self.budget) = (step, others, journal, budget)
    referee = Referee(isNeeded: true, inherited: step.revisions)
    repeat { rehearse() } while referee.forbidHalfMoves(mayReturn: mayReturn) || anchorWhatOthersAddedTo()
    referee.rehearsing = nil
    for link in links { if mustKeep(link) { keptLinks.insert(link.property.id) } else { hasEffect = true } }
    if self.budget < 0 { hasEffect = true }
  }

  private func rehearse() {
    referee.beginRehearsal()
    (hasEffect, taken, put, links) = (false, [:], [:], [])
    var waiting: [ObjectIdentifier: [PropertyChanges.Part]] = [:]
    let visitors: Set<ObjectIdentifier> = step.visitors
    for part in parts {
      let owner: ObjectIdentifier = part.property.id.owner
      if journal.covers(owner) || visitors.contains(owner) {
        rehearse(part, isInDocument: true)
      } else {
        waiting[owner, default: []].append(part)
      }
    }

    // The other parts count if the undo brings their objects back.
    var seen: Set<ObjectIdentifier> = []
    while !waiting.isEmpty, let object: AnyObject = referee.arrivals.popLast() {
      let id = ObjectIdentifier(object)
      guard !journal.covers(id), seen.insert(id).inserted else { continue }
      for part in waiting.removeValue(forKey: id) ?? [] { rehearse(part, isInDocument: true) }
      forEachTarget(of: object) { _, target in referee.arrivals.append(target) }
    }
    for part in waiting.values.joined() { rehearse(part, isInDocument: false) }
  }

  private func rehearse(_ part: PropertyChanges.Part, isInDocument: Bool) {
    guard !part.property.isWeak else {
      links += isInDocument ? [part] : []
      return
    }
    referee.rehearsing = (part.property.id, isInDocument)
    guard let value: Any = part.property.value, part.delta.reversal(from: value, referee) != nil else { return }
    if isInDocument { hasEffect = true }
  }

  private func mayReturn(_ key: ElementKey, _ object: AnyObject?) -> Bool {
    guard let object else { return others.strays[key, default: 0] <= step.time }
    guard let record: OthersEdits.Record = others[object] else { return true }
    let isPlaced: Bool = record.placed.values.contains { $0 > step.time }
    if journal.covers(ObjectIdentifier(object)) {
      return record.broughtBack <= step.time && !(isPlaced && record.takenOver > step.time)
    }
    // Nothing tells whether an object that is not observable is in the document.
    return object is any KeyValueObservable ? record.removed <= step.time : !isPlaced && record.removed <= step.time
  }

  // MARK: - Links to parents

  private func mustKeep(_ link: PropertyChanges.Part) -> Bool {
    guard let delta = link.delta as? ValueDelta else { return false }
    let child: ObjectIdentifier = link.property.id.owner
    let (former, present): (AnyObject?, AnyObject?) = (
      unwrappedObject(delta.old.value), link.property.value.flatMap(unwrappedObject)
    )
    let tally: Referee.Tally = referee.tallies[.object(child)] ?? Referee.Tally()
    let isRefused: Bool = tally.isMissing || !tally.lostPlaces.isEmpty
    guard isRefused || present !== unwrappedObject(delta.new.value) else { return false }

    /// The properties of an object that have the child after the undo.
    func places(in holder: AnyObject?) -> [(property: PropertyID, child: AnyObject?)] {
      guard let holder else { return [] }
      var found: [(PropertyID, AnyObject?)] = []
      journal.forEachLink(of: holder) { property, targets in
        let object: AnyObject? = targets.first { ObjectIdentifier($0) == child }
        let stays: Bool = object != nil && !tally.takenFrom.contains(property)
        if stays || tally.putInto.contains(property) { found.append((property, object)) }
      }
      return found
    }
    guard places(in: former).isEmpty else { return false }
    if let former, tally.lostPlaces.contains(where: { $0.owner == ObjectIdentifier(former) }) { return true }
    // The child should have left the document, where it would not have mattered what its link says.
    if former != nil, tally.isMissing, tally.lostPlaces.isEmpty, tally.takenFrom.isEmpty { return true }
    // If the link was a step of its own, only the record of their edits shows that they have moved the child.
    return places(in: present).contains { property, child in
      isRefused || child.flatMap { others[$0]?.placed[property] } ?? 0 > step.time
    }
  }

  // MARK: - What other people have added

  /// Forbids taking away an object that others have added, or that holds one, if that would then be out of the document.
  private func anchorWhatOthersAddedTo() -> Bool {
    guard others.lastPlacing > step.time || !referee.stranded.isEmpty, let root: AnyObject = journal.root else {
      return false
    }
    var leaving: [(object: AnyObject, places: [PropertyID])] = []
    for tally in referee.tallies.values {
      guard let object: AnyObject = tally.object else { continue }
      for property in tally.takenFrom { taken[property, default: []].insert(ObjectIdentifier(object)) }
      for property in tally.putInto { put[property, default: []].append(object) }
      if tally.putInto.isEmpty, !tally.takenFrom.isEmpty { leaving.append((object, tally.takenFrom)) }
    }

    func losesAddition(
      _ start: (object: AnyObject, places: [PropertyID]), staying: Set<ObjectIdentifier>,
      _ seen: inout Set<ObjectIdentifier>
    ) -> Bool {
      func isLost(_ object: AnyObject, in property: PropertyID) -> Bool {
        let isTheirs: Bool = (others[object]?.placed[property] ?? 0) > step.time
        return (isTheirs || referee.stranded[property]?[ObjectIdentifier(object)] != nil)
          && !staying.contains(ObjectIdentifier(object))
      }
      var isFound: Bool = start.places.contains { isLost(start.object, in: $0) }
      walk(from: start.object, avoiding: staying, &seen) { if isLost($1, in: $0) { isFound = true } }
      return isFound
    }

    // Going through the whole document is worth it only if there is such an object.
    var (seen, staying): (Set<ObjectIdentifier>, Set<ObjectIdentifier>) = ([], [])
    guard leaving.contains(where: { losesAddition($0, staying: [], &seen) }) else { return false }
    walk(from: root, avoiding: [], &staying) { _, _ in }
    let anchored: [AnyObject] = leaving.filter { start in
      var seen: Set<ObjectIdentifier> = []
      return losesAddition(start, staying: staying, &seen)
    }.map(\.object)
    anchored.forEach(referee.anchor)
    return !anchored.isEmpty
  }

  /// Goes through all that an object would hold after the undo.
  private func walk(
    from start: AnyObject, avoiding avoided: Set<ObjectIdentifier>, _ seen: inout Set<ObjectIdentifier>,
    _ visit: (PropertyID, AnyObject) -> Void
  ) {
    var unvisited: [AnyObject] = [start]
    while let object: AnyObject = unvisited.popLast() {
      guard !avoided.contains(ObjectIdentifier(object)), seen.insert(ObjectIdentifier(object)).inserted else {
        continue
      }
      forEachTarget(of: object) { property, target in
        visit(property, target)
        unvisited.append(target)
      }
    }
  }

  private func forEachTarget(of object: AnyObject, _ body: (PropertyID, AnyObject) -> Void) {
    budget -= 1
    guard budget >= 0 else { return }
    journal.forEachLink(of: object) { property, targets in
      for target in targets where taken[property]?.contains(ObjectIdentifier(target)) != true { body(property, target) }
      for target in put[property] ?? [] { body(property, target) }
    }
  }
}
