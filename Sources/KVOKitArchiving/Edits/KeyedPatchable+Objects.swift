import KVOKit

// An object may be given another hash value while it is out of a set. The values from before that can still be gone through,
// but nothing can be looked up in them, so the usual comparison would be wrong.

extension KeyedPatchable {
  /// It changes when the hash value of a key does.
  var hashSum: Int { entryKeys.reduce(0) { $0 &+ $1.hashValue } }

  /// The steps for a collection whose keys are hashed by objects, or nil to send it whole.
  ///
  /// - Parameter sentHashSum: What this returned for the last patch. Nil if that would have taken linear time.
  func steps(after untyped: [Edit<Any>], sentHashSum: Int?, mayHaveRehashed: Bool) -> (steps: [Step]?, hashSum: Int?) {
    let stores: [Edit<Self>] = untyped.map { $0.map { $0 as? Self } }
    if stores.allSatisfy({ $0.kind != .setting }), let (removed, put) = netChange(ofEdits: stores) {
      // A key that was removed may have counted with a hash value that is gone.
      let start: Int? = mayHaveRehashed && !removed.isEmpty ? nil : sentHashSum
      let gain: Int = stores.reduce(0) { $0 &+ ($1.newValue?.hashSum ?? 0) &- ($1.oldValue?.hashSum ?? 0) }
      return (Self.steps(removing: removed, putting: put), start.map { $0 &+ gain })
    }
    guard let first: Edit<Self> = stores.first, first.kind == .setting,
      sentHashSum.map({ $0 == first.oldValue?.hashSum }) ?? !mayHaveRehashed
    else { return (nil, hashSum) }
    return (steps(after: stores, mayReplay: false), hashSum)
  }

  /// A key that was taken out and put back is in both parts. Nil if there is a key such as NaN, which no look-up finds.
  private func netChange(ofEdits edits: [Edit<Self>]) -> Differences.Entries<EntryKey, Self>? {
    func keys(of part: Self?) -> Set<SameKey<EntryKey>> {
      Set(part?.entryKeys.map { SameKey(key: $0) } ?? [])
    }
    var (removed, put, added): ([EntryKey], [EntryKey], Set<SameKey<EntryKey>>) = ([], [], [])
    for edit in edits {
      let (old, new): (Set<SameKey<EntryKey>>, Set<SameKey<EntryKey>>) = (
        keys(of: edit.oldValue), keys(of: edit.newValue)
      )
      removed += old.subtracting(new).filter { added.remove($0) == nil }.map(\.key)
      added.formUnion(new.subtracting(old))
      put += new.map(\.key)
    }
    return (removed + put).allSatisfy { $0 == $0 } ? (removed, entries(like: put)) : nil
  }
}

/// Tells apart keys that were distinct when they were stored, although they may have become equal since.
struct SameKey<Key: Hashable>: Hashable {
  let key: Key

  static func == (one: Self, other: Self) -> Bool { one.key == other.key && Differences.areSame(one.key, other.key) }
  func hash(into hasher: inout Hasher) { hasher.combine(key) }
}
