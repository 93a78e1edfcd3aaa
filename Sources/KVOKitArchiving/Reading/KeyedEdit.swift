import KVOKit

/// An edit of a set or a dictionary that hashes objects, made in the stages that a patch needs.
protocol StagedEdit {
  var change: PropertyChange { get }
  /// Comes before the patch changes what the keys are hashed by.
  func removeKeys()
  /// Comes after that.
  func putKeys()
  /// Gives the whole value if the edit has gone wrong, and otherwise nil.
  func mendedValue() -> Any?
}

/// Edits in place for as long as the keys can be found.
///
/// A key may be hashed by another set that the patch has not finished with. It may then be misplaced or missed, or displace a
/// key that it is equal to for the moment. When that shows, the value is built anew from a list of its entries.
final class KeyedEdit<Values: KeyedPatchable>: StagedEdit {
  let change: PropertyChange
  private let log: StoreLog
  /// Whether keys that the edit does not name may have other hash values for a while. Only then are all looked up.
  private let checksAllKeys: Bool
  private let outgoing: [Values.EntryKey]
  private var displaced: [Values] = []
  /// The entries to which the new ones are to be added. Nil until something has gone wrong.
  private var survivors: [Values.Element]?

  /// The patch must not have stored anything yet.
  init(_ change: PropertyChange, checksAllKeys: Bool, unheardBy log: StoreLog) {
    (self.change, self.checksAllKeys, self.log) = (change, checksAllKeys, log)
    outgoing = change.removals.compactMap { $0(change.presentValue)?.oldValue as? Values }.flatMap(\.entryKeys)
  }

  private var present: Values { change.presentValue as! Values }

  func removeKeys() {
    guard !outgoing.isEmpty else { return }
    let keys: Set<SameKey<Values.EntryKey>> = Set(outgoing.map { SameKey(key: $0) })
    if keys == Set(present.entries(like: outgoing).entryKeys.map { SameKey(key: $0) }), areOtherKeysFound {
      change.make(change.removals, unheardBy: log)
    } else {
      survivors = zip(present.entryKeys, present).filter { !keys.contains(SameKey(key: $0.0)) }.map(\.1)
    }
  }

  func putKeys() {
    if survivors == nil, !areOtherKeysFound { survivors = Array(present) }
    guard survivors == nil else { return }
    for plan in change.freshPlans {
      if let old = plan(present)?.oldValue as? Values { displaced.append(old) }
      change.make([plan], unheardBy: log)
    }
  }

  func mendedValue() -> Any? {
    let plans: [PropertyChange.Plan] = change.freshPlans
    if survivors == nil {
      let incoming: [Values] = plans.compactMap { $0(present)?.newValue as? Values }
      if (incoming + displaced).allSatisfy(isFound), areOtherKeysFound { return nil }
      survivors = Array(displaced.joined()) + present
    }
    var value = Values(rehashing: survivors ?? [])
    for plan in plans {
      if let edit: Edit<Any> = plan(value) { Differences.apply(edit.map { $0 as? Values }, to: &value) }
    }
    return value
  }

  private var areOtherKeysFound: Bool { !checksAllKeys || isFound(present) }

  private func isFound(_ part: Values) -> Bool {
    present.entries(like: Array(part.entryKeys)).count == part.count
  }
}
