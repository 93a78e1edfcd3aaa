/// Knows which keys of a set or a dictionary other people have inserted or removed since a step changed them.
final class KeyedTrack<Entries: KeyedCollection>: Track {
  /// The steps' right to change the entry that has one key. It ends once someone else inserts or removes that key.
  final class Claim: HashedByIdentity {
    fileprivate(set) var isValid: Bool = true
    fileprivate let key: KeptValue
    fileprivate let hash: Int
    private let track: KeyedTrack

    fileprivate init(on key: Entries.Key, in track: KeyedTrack) {
      (self.key, hash, self.track) = (track.keep(key), key.hashValue, track)
      track.claims[hash, default: []].append(Weak(self))
    }

    deinit {
      track.claims[hash]?.removeAll { $0.object == nil }
      if track.claims[hash]?.isEmpty == true { track.claims[hash] = nil }
    }
  }

  /// By the hash of the key, since the key itself may be the root.
  private var claims: [Int: [Weak<Claim>]] = [:]

  override func record(_ change: Edit<Any>) -> any Delta {
    let delta = KeyedDelta(of: self, isAssigned: change.kind == .setting)
    for difference in differences(in: change) {
      guard let key: Entries.Key = (difference.old ?? difference.new)?.key else { continue }
      delta.add(difference, under: claim(on: key) ?? Claim(on: key, in: self))
    }
    return delta
  }

  override func noteOthers(_ change: Edit<Any>) {
    func objects(of entry: Entries.Entry) -> [ObjectIdentifier?] {
      [entry.key, entry.value].map { unwrappedObject($0).map(ObjectIdentifier.init) }
    }
    for (old, new) in differences(in: change) {
      // A new value is an edit of the entry, whereas another object is another entry.
      if let old, let new, objects(of: old) == objects(of: new) { continue }
      if let key: Entries.Key = (old ?? new)?.key { claim(on: key)?.isValid = false }
    }
  }

  private func differences(in change: Edit<Any>) -> [Entries.Difference] {
    let (change, empty): (Edit<Entries>, Entries) = (change.typed(), Entries(entries: []))
    return (change.oldValue ?? empty).differences(to: change.newValue ?? empty)
  }

  private func claim(on key: Entries.Key) -> Claim? {
    claims[key.hashValue]?.compactMap { $0.object }.first { $0.isValid && $0.key.value as? Entries.Key == key }
  }
}

/// The entries of a set or a dictionary that a step has inserted, removed or replaced.
final class KeyedDelta<Entries: KeyedCollection>: Delta {
  typealias Claim = KeyedTrack<Entries>.Claim
  private typealias KeptEntry = (key: KeptValue, value: KeptValue)

  private let track: KeyedTrack<Entries>
  /// Observers got a setting, and so get one for the undo.
  private var isAssigned: Bool
  private var fates: [Claim: (before: KeptEntry?, after: KeptEntry?)] = [:]

  fileprivate init(of track: KeyedTrack<Entries>, isAssigned: Bool) {
    (self.track, self.isAssigned) = (track, isAssigned)
  }

  var size: Int { fates.count }

  var footprint: Footprint {
    guard Entries.Value.self != Void.self else { return .whole }
    var parts: [Int: Footprint] = [:]
    for (claim, (before, after)) in fates {
      parts[claim.hash] = before.flatMap { old in after.map { Footprint(from: old.value, to: $0.value) } } ?? .whole
    }
    return .parts(parts)
  }

  func leaveOutEdits(before later: any Delta) {
    for (claim, next) in (later as? KeyedDelta)?.fates ?? [:] {
      guard case (let before?, let left?)? = fates[claim], let found: KeptEntry = next.before else { continue }
      fates[claim]?.before = (before.key, before.value.adoptingEdits(from: left.value, to: found.value))
    }
  }

  fileprivate func add(_ difference: Entries.Difference, under claim: Claim) {
    func keep(_ entry: Entries.Entry) -> KeptEntry { (track.keep(entry.key), track.keep(entry.value)) }
    fates[claim] = (difference.old.map(keep), difference.new.map(keep))
  }

  func append(_ later: any Delta) {
    guard let later = later as? KeyedDelta else { return }
    isAssigned = isAssigned || later.isAssigned
    for (claim, fate) in later.fates {
      let before: KeptEntry? = (fates[claim] ?? fate).before
      fates[claim] = before == nil && fate.after == nil ? nil : (before, fate.after)
    }
  }

  func cancelOut() -> Bool {
    fates.values.allSatisfy { Self.areSame($0.before, $0.after) }
  }

  private static func areSame(_ one: KeptEntry?, _ other: KeptEntry?) -> Bool {
    guard let one, let other else { return false }
    return one.key.isSame(as: other.key) && one.value.isSame(as: other.value)
  }

  func reversal(from current: Any, _ referee: Referee) -> Reversal? {
    guard let entries = current as? Entries else { return nil }
    func entry(_ kept: KeptEntry) -> Entries.Entry {
      (kept.key.value as! Entries.Key, kept.value.value as! Entries.Value)
    }
    let plan: [(claim: Claim, difference: Entries.Difference)] = fates.compactMap { claim, fate in
      guard !Self.areSame(fate.before, fate.after) else { return nil }
      return undoing((fate.before.map(entry), fate.after.map(entry)), in: entries, claim, referee).map { (claim, $0) }
    }
    guard !plan.isEmpty else { return nil }

    let (old, new): (Entries, Entries) = (
      Entries(entries: plan.compactMap { $0.difference.old }), Entries(entries: plan.compactMap { $0.difference.new })
    )
    let kind: ChangeKind = new.isEmpty ? .removal : old.isEmpty ? .insertion : .replacement
    var change: Edit<Entries> = Edit(kind, old: old.isEmpty ? nil : old, new: new.isEmpty ? nil : new)
    // An edit of a dictionary cannot replace a key with an equal one.
    let replacesKey: Bool = plan.contains { _, difference in
      guard let old = difference.old, let new = difference.new else { return false }
      return !KVOKit.areSame(old.key, new.key)
    }
    if isAssigned || replacesKey {
      var result: Entries = entries
      result.apply(Edit(.removal, old: old, new: nil))
      result.apply(Edit(.insertion, old: nil, new: new))
      change = Edit(old: nil, new: result)
    }
    return Reversal(change: change.erased) { [track, isAssigned] in
      let inverse = KeyedDelta(of: track, isAssigned: isAssigned)
      for (claim, difference) in plan { inverse.add(difference, under: claim) }
      return inverse
    }
  }

  /// The change that takes back what the step did to one entry, if that can be done.
  private func undoing(_ done: Entries.Difference, in entries: Entries, _ claim: Claim, _ referee: Referee)
    -> Entries.Difference?
  {
    func element(_ entry: Entries.Entry) -> Any {
      Entries.Value.self == Void.self ? entry.key : Entries(entries: [entry])
    }
    let (before, after): (Any?, Any?) = (done.old.map(element), done.new.map(element))
    let current: Entries.Entry? =
      done.new.flatMap { entries.entry(like: $0.key) }
      ?? done.old.flatMap { entries.index(forKey: $0.key) }.map(entries.entry)
    guard claim.isValid, (current == nil) == (after == nil) else {
      referee.noteFailure(.element, taking: after, putting: before)
      return nil
    }
    // Someone else may have given it its former value already.
    if let old = done.old, let current, KVOKit.areSame(old, current) {
      referee.noteFailure(.element, taking: after, putting: before)
      return nil
    }
    if done.old == nil, let new = done.new, let current,
      let merge = ValueMerge(keepingAdditionsTo: new.value, in: current.value)
    {
      return merge.result(referee).map { (current, (current.key, $0 as! Entries.Value)) }
    }
    guard let old = done.old, let new = done.new, let current, Entries.Value.self != Void.self else {
      let old: Entries.Entry? = done.old.map { ($0.key, referee.revised($0.value) as! Entries.Value) }
      let isPermitted: Bool = referee.permits(
        .element, taking: current.map(element), expected: after, putting: old.map(element))
      return isPermitted ? (current, old) : nil
    }
    return ValueMerge(target: old.value, left: new.value, current: current.value).result(referee).map {
      (current, (old.key, $0 as! Entries.Value))
    }
  }
}
