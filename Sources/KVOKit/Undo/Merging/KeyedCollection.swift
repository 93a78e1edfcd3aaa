/// A set or a dictionary. A member of a set is an entry whose key is all there is to it.
protocol KeyedCollection: Collection, EditableCollection, MergeableCollection {
  associatedtype Key: Hashable
  associatedtype Value
  typealias Entry = (key: Key, value: Value)

  init(entries: [Entry])
  /// All the keys, and their values in the same order.
  var columns: (keys: [Key], values: [Value]) { get }
  func index(forKey key: Key) -> Index?
  func entry(at index: Index) -> Entry
}

extension KeyedCollection {
  /// An entry before and after a change. One side is nil if it was inserted or removed.
  typealias Difference = (old: Entry?, new: Entry?)

  static func makeTrack(root: WeakHandle?) -> Track { KeyedTrack<Self>(root: root) }

  /// The entry that has this key or, for a key such as NaN that no look-up finds, one of its kind.
  func entry(like key: Key) -> Entry? {
    (key == key ? index(forKey: key) : indices.first { entry(at: $0).key != entry(at: $0).key }).map(entry)
  }

  /// A copy that was edited has nearly the same order, so going through both together saves most look-ups.
  func differences(to new: Self, depth: Int = 0) -> [Difference] {
    let (keyLayout, valueLayout): (ValueLayout, ValueLayout) = (.of(Key.self), .of(Value.self))
    let (before, after): ((keys: [Key], values: [Value]), (keys: [Key], values: [Value])) = (columns, new.columns)
    var found: [Difference] = []
    var (oldIndex, newIndex): (Int, Int) = (0, 0)
    while true {
      let (from, to): (Int, Int) = (oldIndex, newIndex)
      let keyRun: Int = keyLayout.sameRun(before.keys, from: from, after.keys, from: to, depth: depth)
      while oldIndex < from + keyRun {
        let left: Int = from + keyRun - oldIndex
        let run: Int = valueLayout.sameRun(
          before.values, from: oldIndex, after.values, from: newIndex, limit: left, depth: depth)
        (oldIndex, newIndex) = (oldIndex + run, newIndex + run)
        guard run < left else { break }
        found.append(((before.keys[oldIndex], before.values[oldIndex]), (after.keys[newIndex], after.values[newIndex])))
        (oldIndex, newIndex) = (oldIndex + 1, newIndex + 1)
      }

      let old: Entry? = oldIndex < before.keys.count ? (before.keys[oldIndex], before.values[oldIndex]) : nil
      if newIndex < after.keys.count, index(forKey: after.keys[newIndex]) == nil {
        found.append((nil, (after.keys[newIndex], after.values[newIndex])))
      } else if let old {
        oldIndex += 1
        guard let match: Entry = new.index(forKey: old.key).map(new.entry) else {
          found.append((old, nil))
          continue
        }
        let isSame: Bool =
          keyLayout.areSame(old.key, match.key, depth: depth)
          && valueLayout.areSame(old.value, match.value, depth: depth)
        if !isSame { found.append((old, match)) }
      } else if newIndex == after.keys.count {
        return found
      }
      newIndex = Swift.min(newIndex + 1, after.keys.count)
    }
  }
}

extension Set: KeyedCollection {
  typealias Key = Element
  typealias Value = Void

  init(entries: [(key: Element, value: Void)]) { self.init(entries.map(\.key)) }
  var columns: (keys: [Element], values: [Void]) { (Array(self), Array(repeating: (), count: count)) }
  func index(forKey key: Element) -> Index? { firstIndex(of: key) }
  func entry(at index: Index) -> (key: Element, value: Void) { (self[index], ()) }
}

extension Dictionary: KeyedCollection {
  init(entries: [Element]) { self.init(entries.map { ($0.key, $0.value) }) { $1 } }
  var columns: (keys: [Key], values: [Value]) { (Array(keys), Array(values)) }
  func entry(at index: Index) -> Element { self[index] }
}
