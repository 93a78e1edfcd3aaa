import KVOKit
import Testing

// Replays notifications one element at a time, as a user's list view would, checking the old values on the way.

extension Array where Element: Equatable {
  func replaying(_ changes: [KeyValueChange<Self>]) -> Self {
    changes.filter { !$0.isPrior }.reduce(into: self) { array, change in
      let indexes = [Int]((change.indexes ?? RangeSet()).ranges.joined())
      switch change.kind {
      case .setting:
        #expect(change.oldValue == array && change.indexes == nil)
        array = change.newValue ?? []
      case .insertion:
        #expect(change.oldValue == nil && change.newValue?.count == indexes.count)
        for (index, element) in zip(indexes, change.newValue ?? []) { array.insert(element, at: index) }
      case .removal:
        #expect(change.oldValue == indexes.map { array[$0] } && change.newValue == nil)
        for index in indexes.reversed() { array.remove(at: index) }
      case .replacement:
        #expect(change.oldValue == indexes.map { array[$0] })
        for (index, element) in zip(indexes, change.newValue ?? []) { array[index] = element }
      }
    }
  }

  func applying(_ differences: [CollectionDifference<Element>]) -> Self? {
    differences.reduce(self) { $0?.applying($1) }
  }
}

extension Set<Int> {
  func replaying(_ changes: [KeyValueChange<Set<Int>>]) -> Set<Int> {
    changes.reduce(into: self) { set, change in
      let (old, new): (Set<Int>, Set<Int>) = (change.oldValue ?? [], change.newValue ?? [])
      #expect(change.indexes == nil)
      #expect(change.kind == .setting ? old == set : old.isSubset(of: set) && new.isDisjoint(with: set))
      set = set.subtracting(old).union(new)
    }
  }
}

extension [Int: Int] {
  func replaying(_ changes: [KeyValueChange<[Int: Int]>]) -> [Int: Int] {
    changes.reduce(into: self) { dictionary, change in
      if change.kind == .setting { #expect(change.oldValue == dictionary) }
      for (key, value) in change.oldValue ?? [:] { #expect(dictionary.removeValue(forKey: key) == value) }
      for (key, value) in change.newValue ?? [:] { #expect(dictionary.updateValue(value, forKey: key) == nil) }
    }
  }
}
