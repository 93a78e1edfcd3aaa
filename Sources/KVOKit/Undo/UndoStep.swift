/// What one change set did to the document, or several that were joined. Undoing it makes the step that redo undoes.
final class UndoStep {
  /// The start of a change set.
  struct Opening {
    var time: Int = 0
    /// Each object that has joined the document since has at least this number.
    var arrival: Int = 0
  }

  @exclusivity(unchecked) var name: String?
  let opening: Opening
  /// When it made its first change.
  let time: Int
  let stateBefore: Int
  @exclusivity(unchecked) var changes: PropertyChanges = PropertyChanges()
  /// What an undo or redo did before those, to give the objects that it brought back the values that they left with.
  @exclusivity(unchecked) var resets: PropertyChanges = PropertyChanges()
  /// The objects that it took out of the document.
  @exclusivity(unchecked) var absences: [Absence] = []
  /// Those that it brought back.
  var returned: Set<ObjectIdentifier> = []
  /// Other people's edits of the elements that undoing later steps has taken out, and that this one may put back.
  var revisions: [ElementKey: Referee.Revision] = [:]
  /// What happened to the properties in `restoringAlso` between the previous step and this one, and in this one.
  @exclusivity(unchecked) var asideBefore: AsideChanges = AsideChanges()
  @exclusivity(unchecked) var aside: AsideChanges = AsideChanges()

  init(opening: Opening, time: Int, stateBefore: Int) {
    (self.opening, self.time, self.stateBefore) = (opening, time, stateBefore)
  }

  /// How many elements and values it concerns, or nil if that is more than `limit`.
  func size(upTo limit: Int) -> Int? {
    changes.size(upTo: limit).flatMap { size in resets.size(upTo: limit - size).map { size + $0 } }
  }

  func inherit(_ later: [ElementKey: Referee.Revision]) {
    // The later step may have been undone, redone and undone again, with more edits in between.
    revisions.merge(later) { areSame($0.current, $1.left) ? ($0.left, $1.current) : $1 }
  }

  /// The objects that it has both brought back and taken out. Their changes are taken back although they stay away.
  var visitors: Set<ObjectIdentifier> {
    returned.isEmpty ? [] : returned.intersection(absences.map(\.object.id))
  }
}

/// The deltas of some properties, in the order in which those were first changed.
struct PropertyChanges {
  struct Part {
    let property: PropertyReference
    let delta: any Delta
  }

  /// With no more parts than this, searching them is quicker than a table.
  private static let few: Int = 8

  private(set) var parts: [Part] = []
  /// Made when it is needed.
  private var indexes: [PropertyID: Int] = [:]
  /// The properties that were written, but have ended up as they were.
  private var unchanged: Set<PropertyID> = []
  /// What the first of the coalesced steps changed in each property. Made when it is needed.
  private var footprints: [PropertyID: Footprint] = [:]

  var isEmpty: Bool { parts.isEmpty }

  /// How many elements and values it concerns, or nil if that is more than `limit`.
  func size(upTo limit: Int) -> Int? {
    guard parts.count <= limit else { return nil }
    let size: Int = parts.reduce(0) { $0 + $1.delta.size }
    return size <= limit ? size : nil
  }

  mutating func hasWritten(_ property: PropertyID) -> Bool {
    index(of: property) != nil || unchanged.contains(property)
  }

  /// Whether this has written every field that a later part changes.
  mutating func includes(_ later: Part) -> Bool {
    let property: PropertyID = later.property.id
    if footprints[property] == nil, hasWritten(property) {
      footprints[property] = delta(of: property)?.footprint ?? .whole
    }
    return footprints[property]?.includes(later.delta.footprint) == true
  }

  mutating func delta(of property: PropertyID) -> (any Delta)? {
    index(of: property).map { parts[$0].delta }
  }

  mutating func append(_ part: Part) {
    if let earlier: any Delta = delta(of: part.property.id) { return earlier.append(part.delta) }
    if !indexes.isEmpty { indexes[part.property.id] = parts.count }
    parts.append(part)
  }

  mutating func append(_ later: PropertyChanges) {
    for part in later.parts { append(part) }
  }

  mutating func prepend(_ earlier: PropertyChanges) {
    for part in earlier.parts {
      guard let index: Int = index(of: part.property.id) else {
        append(part)
        continue
      }
      part.delta.append(parts[index].delta)
      parts[index] = part
    }
  }

  /// Takes out the parts whose properties `other` has changed too.
  mutating func remove(sharedWith other: inout PropertyChanges) -> PropertyChanges {
    var shared = PropertyChanges()
    for part in parts where other.delta(of: part.property.id) != nil { shared.append(part) }
    if !shared.isEmpty { removeAll { shared.delta(of: $0) != nil } }
    return shared
  }

  mutating func removeUnchanged() {
    var ids: Set<PropertyID> = []
    for part in parts where part.delta.cancelOut() { ids.insert(part.property.id) }
    guard !ids.isEmpty else { return }
    unchanged.formUnion(ids)
    removeAll { ids.contains($0) }
  }

  mutating func removeAll(where isRemoved: (PropertyID) -> Bool) {
    parts.removeAll { isRemoved($0.property.id) }
    indexes = [:]
  }

  /// Lets go of what is needed only while parts may be added.
  mutating func seal() {
    (indexes, unchanged, footprints) = ([:], [], [:])
  }

  private mutating func index(of property: PropertyID) -> Int? {
    guard parts.count > Self.few else { return parts.firstIndex { $0.property.id == property } }
    if indexes.isEmpty { indexes = Dictionary(uniqueKeysWithValues: zip(parts.map(\.property.id), 0...)) }
    return indexes[property]
  }
}
