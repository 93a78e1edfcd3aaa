/// How a collection's present value relates to the steps that have changed it.
///
/// An edit can be undone only on the very value that it left behind. So writes that are not recorded are noted here, and
/// are taken back first. Every step that changes the property keeps its track alive.
final class CollectionTrack {
  /// The tracks of one history, which it does not keep alive.
  final class Table {
    fileprivate var tracks: [PropertyID: Weak<CollectionTrack>] = [:]

    func existing(for property: PropertyReference) -> CollectionTrack? {
      property.takesEdits ? tracks[property.id]?.object : nil
    }

    /// Nil for a property that is only ever set.
    func track(for property: PropertyReference) -> CollectionTrack? {
      property.takesEdits ? existing(for: property) ?? CollectionTrack(property, in: self) : nil
    }
  }

  /// With fewer unrecorded changes than this, it is not worth asking whether one setting would be smaller.
  private static let smallDrift: Int = 32

  private let property: PropertyReference
  private let table: Table
  /// What has been written unrecorded since a step was last recorded, undone or redone.
  private var drift: ChangeList = ChangeList()
  /// If a step was last undone: the unrecorded changes that lay between the previous step and that one.
  private var gapBeforeUndoneStep: ChangeList?

  private init(_ property: PropertyReference, in table: Table) {
    (self.property, self.table) = (property, table)
    table.tracks[property.id] = Weak(self)
  }

  deinit { table.tracks[property.id] = nil }

  func noteUnrecorded(_ change: Edit<Any>) {
    drift.append(property.weakening(change))
  }

  /// Keeps the drift no larger than the collection. Every store so far must have been noted.
  func condense() {
    guard drift.changes.count > Self.smallDrift, let setting: Edit<Any> = property.condensing(drift.changes) else {
      return
    }
    drift = ChangeList()
    drift.append(setting)
  }

  /// The way from the value after the latest step that is done, to the present one.
  var gap: ChangeList {
    var gap: ChangeList = gapBeforeUndoneStep ?? ChangeList()
    gap.append(contentsOf: drift)
    return gap
  }

  /// The way from the present value to the one before the next step to redo, which came after `gap`.
  func wayToRedo(after gap: ChangeList?) -> ChangeList {
    var way: ChangeList = drift.inverse
    if gapBeforeUndoneStep == nil { way.append(contentsOf: gap) }
    return way
  }

  /// The property now has the value after a step.
  func moveAfterStep() {
    (drift, gapBeforeUndoneStep) = (ChangeList(), nil)
  }

  /// The property now has the value before a step, which came after `gap`.
  func moveBeforeStep(after gap: ChangeList?) {
    (drift, gapBeforeUndoneStep) = (ChangeList(), gap ?? ChangeList())
  }
}
