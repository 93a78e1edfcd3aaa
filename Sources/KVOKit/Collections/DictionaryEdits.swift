// An edit of a dictionary holds the affected entries as they were and as they are. A key that is only in the old ones
// was removed, and one that is only in the new ones was inserted.

extension Dictionary: EditableCollection {
  @inlinable
  mutating func apply(step: Edit<Self>) {
    let incoming: Self = step.newValue ?? [:]
    for key in (step.oldValue ?? [:]).keys where incoming.index(forKey: key) == nil {
      if removeValue(forKey: key) == nil, let index: Index = keys.indexOfUnequal(like: key) { remove(at: index) }
    }
    for (key, value) in incoming { updateValue(value, forKey: key) }
  }

  /// The dictionary's own entries for these keys, whose keys may be other objects than the equal ones given.
  @inlinable
  func entries(for keys: some Sequence<Key>) -> Self {
    var found: Self = [:]
    for key in keys {
      if let index: Index = index(forKey: key) { found.updateValue(self[index].value, forKey: self[index].key) }
    }
    return found
  }

  /// An insertion, unless one of the keys is there already.
  @inlinable
  func update(with incoming: Self) -> Edit<Self> {
    let replaced: Self = entries(for: incoming.keys)
    if replaced.isEmpty { return Edit(.insertion, old: nil, new: incoming) }
    // A dictionary keeps the key that it has, and so does this merge.
    return Edit(.replacement, old: replaced, new: replaced.merging(incoming) { $1 })
  }
}
