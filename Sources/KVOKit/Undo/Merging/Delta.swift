/// What some stores did to one property, in a form that can be taken back after other people have edited it too.
protocol Delta: AnyObject {
  /// How many elements or values it concerns.
  var size: Int { get }
  var footprint: Footprint { get }
  /// Keeps what other people have written between this delta and a later one from counting as its own once they are joined.
  func leaveOutEdits(before later: any Delta)
  /// Takes over the changes of a later delta of the same property, which must not be used again.
  func append(_ later: any Delta)
  /// Returns true if the property has ended up as it was, after which the delta must not be used again.
  func cancelOut() -> Bool
  /// The write that takes back what is left of it, or nil if nothing is. This changes nothing yet.
  func reversal(from current: Any, _ referee: Referee) -> Reversal?
}

struct Reversal {
  let change: Edit<Any>
  /// Must be called as the change is stored. It returns the delta of that store, and so redo is the undoing of an undo.
  let commit: () -> any Delta
}

/// Follows one property from store to store, for as long as any delta of it exists.
class Track {
  /// Nil if the property cannot hold the root, or if its deltas do not last.
  let root: WeakHandle?
  /// Keeps the stores coming if the object leaves the document.
  fileprivate var owner: KeptObject?
  fileprivate var listing: (table: Weak<TrackTable>, property: PropertyID)?

  init(root: WeakHandle?) {
    self.root = root
  }

  deinit {
    if let listing { listing.table.object?.tracks[listing.property] = nil }
  }

  func record(_ change: Edit<Any>) -> any Delta {
    ValueDelta(change, keeping: keep)
  }

  /// Notes a store that is in no delta.
  func noteOthers(_ change: Edit<Any>) {}

  /// An element that has been removed and is inserted after this is a new one, and not one that moved.
  func endChangeSet() {}

  func keep(_ value: Any) -> KeptValue {
    KeptValue(value, root: root)
  }
}

/// A collection whose edits by several people can be merged.
protocol MergeableCollection {
  init()
  static func makeTrack(root: WeakHandle?) -> Track
}

/// The tracks of one history, which it does not keep alive.
final class TrackTable {
  fileprivate var tracks: [PropertyID: Weak<Track>] = [:]
  private var inChangeSet: [ObjectIdentifier: Track] = [:]

  func record(_ store: RestorableChange) -> any Delta {
    let property: PropertyReference = store.property
    if let track: Track = existing(for: property) ?? makeTrack(for: store) { return track.record(store.change) }
    return ValueDelta(store.change, keeping: KeptValue.keeper(for: property))
  }

  func noteOthers(_ store: RestorableChange) {
    existing(for: store.property)?.noteOthers(store.change)
  }

  func endChangeSet() {
    guard !inChangeSet.isEmpty else { return }
    for track in exchange(&inChangeSet, with: [:]).values { track.endChangeSet() }
  }

  private func existing(for property: PropertyReference) -> Track? {
    guard let track: Track = tracks[property.id]?.object else { return nil }
    inChangeSet[ObjectIdentifier(track)] = track
    return track
  }

  /// Nil for a value that is simply kept whole.
  private func makeTrack(for store: RestorableChange) -> Track? {
    let property: PropertyReference = store.property
    let track: Track
    if property.takesEdits, let collection = property.type as? any MergeableCollection.Type {
      track = collection.makeTrack(root: property.rootIfLink)
      track.owner = property.keepOwner()
    } else if TextTrack.isWorthwhile(for: store.change, of: property.type) {
      track = TextTrack(root: nil)
    } else {
      return nil
    }
    track.listing = (Weak(self), property.id)
    (tracks[property.id], inChangeSet[ObjectIdentifier(track)]) = (Weak(track), track)
    return track
  }
}
