/// Which properties refer weakly to which objects.
///
/// A replica has such a link only while its target is in the document. So the property is sent again whenever the target
/// joins or leaves, although nothing was stored in it.
struct WeakLinks {
  private var targets: [PropertyKey: Set<ObjectIdentifier>] = [:]
  private var referrers: [ObjectIdentifier: Set<PropertyKey>] = [:]

  func has(_ property: PropertyKey) -> Bool {
    !targets.isEmpty && targets[property] != nil
  }

  func properties(referringTo target: ObjectIdentifier) -> Set<PropertyKey> {
    referrers[target] ?? []
  }

  mutating func set(_ new: Set<ObjectIdentifier>, for property: PropertyKey) {
    guard !new.isEmpty || has(property) else { return }
    for target in targets[property] ?? [] {
      referrers[target]?.remove(property)
      if referrers[target]?.isEmpty == true { referrers[target] = nil }
    }
    targets[property] = new.isEmpty ? nil : new
    for target in new { referrers[target, default: []].insert(property) }
  }
}

/// One property of one object.
struct PropertyKey: Hashable {
  let owner: ObjectIdentifier
  let offset: Int
}
