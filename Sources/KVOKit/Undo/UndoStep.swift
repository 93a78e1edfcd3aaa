/// What one change set, or several that were coalesced, did to each property.
final class UndoStep {
  enum Direction {
    case undo, redo
  }

  /// What the step did to one property.
  struct Part {
    let property: PropertyReference
    private let track: CollectionTrack?
    /// The unrecorded changes of a collection between the previous step that changed it and this one.
    private let gap: ChangeList?
    private var changes: ChangeList = ChangeList()

    fileprivate init(_ property: PropertyReference, track: CollectionTrack?) {
      (self.property, self.track, gap) = (property, track, track?.gap)
      track?.moveAfterStep()
    }

    fileprivate mutating func add(_ change: Edit<Any>) {
      changes.append(contentsOf: track?.gap)
      track?.moveAfterStep()
      changes.append(property.weakening(change))
    }

    /// The changes that lead from the present value to the one before the step, or after it.
    func way(to direction: Direction) -> [Edit<Any>] {
      var way: ChangeList = (direction == .undo ? track?.gap.inverse : track?.wayToRedo(after: gap)) ?? ChangeList()
      way.append(contentsOf: direction == .undo ? changes.inverse : changes)
      return way.essentials
    }

    func didGo(_ direction: Direction) {
      if direction == .undo { track?.moveBeforeStep(after: gap) } else { track?.moveAfterStep() }
    }
  }

  /// Also stands for the state after the step.
  let id: Int
  let name: String?
  /// In the order in which the properties were first changed.
  private(set) var parts: [Part] = []
  /// Kept only while the step may still grow.
  private var partIndexes: [PropertyID: Int] = [:]

  init(id: Int, name: String?) {
    (self.id, self.name) = (id, name)
  }

  func add(_ change: Edit<Any>, to property: PropertyReference, tracks: CollectionTrack.Table) {
    let index: Int = partIndexes[property.id] ?? parts.count
    if index == parts.count {
      partIndexes[property.id] = index
      parts.append(Part(property, track: tracks.track(for: property)))
    }
    parts[index].add(change)
  }

  /// Nothing will be added any more.
  func seal() {
    partIndexes = [:]
  }
}
