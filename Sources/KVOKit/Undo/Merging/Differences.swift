/// What undo knows of the differences between values, for the other modules.
package enum Differences {
  /// The keys to take out of a set or a dictionary, and the entries to put in afterwards.
  package typealias Entries<Key, Values> = (removed: [Key], put: Values)

  package static func areSame(_ one: Any, _ other: Any) -> Bool {
    KVOKit.areSame(one, other)
  }

  /// The value that some stores began with. If one of them is a setting, `end` is not used.
  package static func value<Value>(before stores: [Edit<Value>], endingIn end: Value) -> Value {
    let firstSetting: Int = stores.firstIndex { $0.kind == .setting } ?? stores.count
    var value: Value = stores.dropFirst(firstSetting).first?.oldValue ?? end
    for edit in stores[..<firstSetting].reversed() { edit.inverse.apply(to: &value) }
    return value
  }

  package static func apply<Value>(_ change: Edit<Value>, to value: inout Value) {
    if change.kind == .setting, let new: Value = change.newValue { value = new } else { change.apply(to: &value) }
  }

  /// One store to an array as edits without a splice, to be made in order. Any of them may be empty.
  package static func steps<Element>(of store: Edit<[Element]>) -> [(ChangeKind, RangeSet<Int>, new: [Element])] {
    func set(_ indexes: [Int]) -> RangeSet<Int> { RangeSet(indexes.map { $0..<$0 + 1 }) }
    let difference = ArrayDifference(store)
    let (removed, inserted): (RangeSet<Int>, RangeSet<Int>) = (
      set(difference.removed.map(\.index)), set(difference.inserted.map(\.index))
    )
    let incoming: [Element] = difference.inserted.map(\.element)
    return [(.replacement, set(difference.edited.map(\.index)), difference.edited.map(\.new))]
      + (removed == inserted
        ? [(.replacement, removed, incoming)] : [(.removal, removed, []), (.insertion, inserted, incoming)])
  }

  /// How many bytes two strings share at the start, and how many of the others at the end.
  package static func sameEnds(_ one: UnsafeBufferPointer<UInt8>, _ other: UnsafeBufferPointer<UInt8>) -> (Int, Int) {
    one.sameEnds(as: other)
  }
}

extension Set {
  package func netChange(after stores: [Edit<Self>]) -> Differences.Entries<Element, Self> { changedEntries(stores) }
  package func subset(like members: some Sequence<Element>) -> Self { Self(entries: members.compactMap(entry(like:))) }
}

extension Dictionary {
  package func netChange(after stores: [Edit<Self>]) -> Differences.Entries<Key, Self> { changedEntries(stores) }
  package func subset(like keys: some Sequence<Key>) -> Self { Self(entries: keys.compactMap(entry(like:))) }
}

extension KeyedCollection {
  /// If the stores are all edits, this looks only at the keys that they name.
  fileprivate func changedEntries(_ stores: [Edit<Self>]) -> Differences.Entries<Key, Self> {
    var end: Self = self
    if stores.allSatisfy({ $0.kind != .setting }) {
      let keys: [Key] = stores.flatMap { ($0.oldValue?.columns.keys ?? []) + ($0.newValue?.columns.keys ?? []) }
      // No look-up finds a key such as NaN.
      if keys.allSatisfy({ $0 == $0 }) { end = Self(entries: keys.compactMap(entry(like:))) }
    }
    let found: [Difference] = Differences.value(before: stores, endingIn: end).differences(to: end)
    // Putting an entry in would keep a key that is equal, but not the same.
    let removed: [Key] = found.compactMap { old, new in
      old.flatMap { old in new.map { areSame(old.key, $0.key) } == true ? nil : old.key }
    }
    return (removed, Self(entries: found.compactMap(\.new)))
  }
}
