/// Keeps an undo from doubling, losing or bringing back something that other people have moved.
///
/// A step that moved a card is a removal from one property and an insertion into another, and neither half may be taken
/// back without the other. So the deltas first rehearse the undo, and tell the referee what they could and could not do.
/// It then forbids the other halves, until a rehearsal leaves nothing more to forbid.
final class Referee {
  enum Place {
    /// In a collection.
    case element
    /// In a single value.
    case slot
  }

  /// An element with an id as a step left it, and as other people have edited it since.
  typealias Revision = (left: Any, current: Any)

  /// What one rehearsal would do with one object or element.
  struct Tally {
    var object: AnyObject?
    var takenFrom: [PropertyID] = []
    var putInto: [PropertyID] = []
    fileprivate var isTakenAsElement: Bool = false
    fileprivate var isMissingAsElement: Bool = false
    fileprivate var isMissingFromSlot: Bool = false
    /// The properties that it should have gone back to, and cannot.
    fileprivate(set) var lostPlaces: [PropertyID] = []
    /// Whether it has an id, and was not yet there when the step left the value that it is taken away with.
    fileprivate var isLaterAddition: Bool = false

    /// Whether it is no longer where the step put it. A slot, such as a selection, counts only if nothing else does.
    var isMissing: Bool { isMissingAsElement || isMissingFromSlot && !isTakenAsElement }
  }

  /// False if nobody else has edited the document since the step, so that there is nothing to decide.
  private let isNeeded: Bool
  /// The property whose delta is rehearsing, and whether its object is in the document.
  var rehearsing: (property: PropertyID, isInDocument: Bool)?
  private(set) var tallies: [ElementKey: Tally] = [:]
  /// The objects that this rehearsal has put somewhere, for whoever takes them.
  var arrivals: [AnyObject] = []
  /// The objects that it has had to leave where the step put them.
  private(set) var stranded: [PropertyID: [ObjectIdentifier: AnyObject]] = [:]
  /// What must not be put anywhere, and what must not be taken from where it is.
  private var barred: Set<ElementKey> = []
  private var anchored: Set<ElementKey> = []
  /// The elements with an id that the undo takes away, and that others have edited. A step has only copies of these.
  private var revisions: [ElementKey: Revision] = [:]
  /// The same for the elements that undoing later steps has taken away.
  private let inherited: [ElementKey: Revision]
  private var hasNewRevisions: Bool = false

  init(isNeeded: Bool, inherited: [ElementKey: Revision] = [:]) {
    (self.isNeeded, self.inherited) = (isNeeded, inherited)
  }

  // MARK: - For the deltas

  /// If so, even a value that is as the step left it must be merged, for the elements in it to be ``revised(_:)``.
  var hasRevisions: Bool { !revisions.isEmpty || !inherited.isEmpty }

  /// An element that is to be put back, with the edits that others made to it in the place that the step moved it to.
  func revised(_ element: Any) -> Any {
    guard hasRevisions, case let key = ElementKey(of: element), let (left, current) = revisions[key] ?? inherited[key]
    else { return element }
    if areSame(element, left) { return current }
    return ValueMerge(target: element, left: left, current: current).result(Referee(isNeeded: false)) ?? current
  }

  /// Whether one value may be taken away and another put in its place.
  ///
  /// - Parameter expected: What the step left there.
  func permits(_ place: Place, taking current: Any? = nil, expected: Any? = nil, putting target: Any? = nil) -> Bool {
    guard isNeeded else { return true }
    let (present, wanted): (Contents, Contents) = (Contents(current, place), Contents(target, place))
    let (taken, put): (Contents, Contents) = (present.without(wanted), wanted.without(present))
    guard rehearsing?.isInDocument != false, anchored.isDisjoint(with: taken.keys), barred.isDisjoint(with: put.keys),
      !put.identified.contains(where: isOutdated)
    else {
      guard let (property, isInDocument) = rehearsing else { return false }
      noteFailure(place, taking: expected, putting: target)
      for object in taken.objects.values where isInDocument {
        stranded[property, default: [:]][ObjectIdentifier(object)] = object
      }
      return false
    }
    guard let property: PropertyID = rehearsing?.property else { return true }
    let left = Contents(expected, place)
    noteMissing(left.without(present).without(wanted), from: place)
    noteEdits(of: taken, since: left)
    update(taken) { tally in
      tally.takenFrom.append(property)
      if place == .element { tally.isTakenAsElement = true }
    }
    update(put) { $0.putInto.append(property) }
    arrivals += put.objects.values
    return true
  }

  func noteFailure(_ place: Place, taking expected: Any?, putting target: Any?) {
    guard let property: PropertyID = rehearsing?.property else { return }
    let (left, wanted): (Contents, Contents) = (Contents(expected, place), Contents(target, place))
    noteMissing(left.without(wanted), from: place)
    update(wanted.without(left)) { $0.lostPlaces.append(property) }
  }

  private func isOutdated(_ key: ElementKey, _ element: Any) -> Bool {
    revisions[key].map { areSame($0.left, element) } == true
  }

  private func noteEdits(of taken: Contents, since left: Contents) {
    for (key, current) in taken.identified {
      guard let earlier: Any = left.identified[key] else {
        tallies[key, default: Tally()].isLaterAddition = true
        continue
      }
      if revisions[key] == nil, !areSame(earlier, current) {
        (revisions[key], hasNewRevisions) = ((earlier, current), true)
      }
    }
  }

  private func noteMissing(_ contents: Contents, from place: Place) {
    update(contents) { if place == .element { $0.isMissingAsElement = true } else { $0.isMissingFromSlot = true } }
    for key in contents.identified.keys { tallies[key]?.isMissingAsElement = true }
  }

  private func update(_ contents: Contents, _ body: (inout Tally) -> Void) {
    for key in contents.keys { body(&tallies[key, default: Tally(object: contents.objects[key])]) }
  }

  /// The revisions of the elements that are out of the document after the undo. The next step may be the other half of
  /// their move.
  var unusedRevisions: [ElementKey: Revision] {
    inherited.merging(revisions.filter { tallies[$0.key]?.takenFrom.isEmpty == false }) { $1 }
      .filter { tallies[$0.key]?.putInto.isEmpty != false }
  }

  // MARK: - Between rehearsals

  func beginRehearsal() {
    (tallies, arrivals, stranded, hasNewRevisions) = ([:], [], [:], false)
  }

  /// Forbids the half of each move whose other half has failed. It returns whether to rehearse again.
  ///
  /// - Parameter mayReturn: Whether an object or an element may be given a place without losing one.
  func forbidHalfMoves(mayReturn: (ElementKey, AnyObject?) -> Bool) -> Bool {
    guard !hasNewRevisions else { return true }
    let count: Int = barred.count + anchored.count
    for (key, tally) in tallies {
      if !tally.putInto.isEmpty {
        if tally.isMissing || tally.takenFrom.isEmpty && !mayReturn(key, tally.object) { barred.insert(key) }
      } else if !tally.takenFrom.isEmpty, tally.isLaterAddition || !tally.lostPlaces.isEmpty && !tally.isMissing {
        anchored.insert(key)
      }
    }
    return barred.count + anchored.count > count
  }

  func anchor(_ object: AnyObject) {
    anchored.insert(.object(ObjectIdentifier(object)))
  }
}
