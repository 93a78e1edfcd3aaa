/// Entries attached to objects from outside, at most one for each object and key. It is safe on any thread.
///
/// Finding, adding and removing an entry take constant time. The table does not retain the objects, never mistakes a
/// new object for a dead one at the same address, and drops the entries of the dead as it grows.
///
/// A key may hold a subscript's arguments, so its `==` and `hash` are the user's code. The lock therefore guards only
/// addresses and hash values. Keys are compared, closures run and entries are released outside it.
package final class ObjectTable<Key: Hashable, Entry>: Sendable {
  /// Where an entry is filed. It retains neither the object nor the key.
  package struct Position: Sendable {
    fileprivate let object: WordKey
    fileprivate let hash: WordKey
  }

  private struct Item {
    let key: Key
    let entry: Entry
  }

  /// The items of one object whose keys have one hash value, which is nearly always a single item. It is immutable, so
  /// that it can be examined outside the lock and then replaced only if it is still current.
  private final class Bucket {
    let items: [Item]

    init?(_ items: [Item]) {
      if items.isEmpty { return nil }
      self.items = items
    }
  }

  /// Everything that is attached to one object. The table's lock guards the variables.
  private final class Row {
    let owner: Weak<AnyObject>
    private let identity: ObjectIdentity
    /// Each bucket, with a number that rises in the order of insertion.
    var buckets: [WordKey: (rank: Int, bucket: Bucket)] = [:]
    var insertions: Int = 0
    var sweeps: SweepSchedule = SweepSchedule()

    init(owner: AnyObject) {
      (self.owner, identity) = (Weak(owner), ObjectIdentity(owner))
    }

    func belongs(to object: AnyObject) -> Bool {
      identity.isThat(of: object)
    }
  }

  private struct State {
    var rows: [WordKey: Row] = [:]
    var sweeps: SweepSchedule = SweepSchedule()
  }

  private let state: Locked<State> = Locked(State())
  private let isObsolete: (@Sendable (Entry) -> Bool)?

  /// - Parameter isObsolete: Picks out entries that nobody will remove. They are dropped as their object gains others,
  ///   and can be found until then.
  package init(dropping isObsolete: (@Sendable (Entry) -> Bool)? = nil) {
    self.isObsolete = isObsolete
  }

  // MARK: Reading

  /// The entries of every living object.
  package var all: [(object: AnyObject, entries: [Entry])] {
    state.withLock { Array($0.rows.values) }.compactMap { row in
      let entries: [Entry] = entries(in: row)
      return entries.isEmpty ? nil : row.owner.object.map { ($0, entries) }
    }
  }

  /// An object's entries, the oldest first.
  package func entries(of object: AnyObject) -> [Entry] {
    guard let row: Row = state.withLock({ $0.rows[WordKey(object)] }), row.belongs(to: object) else {
      return []
    }
    return entries(in: row)
  }

  package func entry(for key: Key, of object: AnyObject) -> Entry? {
    let (row, bucket): (Row?, Bucket?) = contents(at: position(for: key, of: object))
    guard let bucket, row?.belongs(to: object) == true else { return nil }
    return bucket.items.first { $0.key == key }?.entry
  }

  package func position(for key: Key, of object: AnyObject) -> Position {
    Position(object: WordKey(object), hash: WordKey(key.hashValue))
  }

  // MARK: Changing

  /// Adds, replaces or removes one entry atomically. `body` runs again if another thread got there first.
  package func update<Result>(_ key: Key, of object: AnyObject, _ body: (inout Entry?) -> Result) -> Result {
    let position: Position = position(for: key, of: object)
    while true {
      let (row, bucket): (Row?, Bucket?) = contents(at: position)
      if let row, !row.belongs(to: object) {
        remove(row, at: position.object)
        continue
      }
      var items: [Item] = bucket?.items ?? []
      var entry: Entry? = items.firstIndex { $0.key == key }.map { items.remove(at: $0).entry }
      let result: Result = body(&entry)
      if let entry { items.append(Item(key: key, entry: entry)) }

      if let row {
        guard replace(bucket, with: Bucket(items), in: row, at: position) else { continue }
        if bucket == nil, entry != nil { sweepIfDue(row, at: position.object) }
      } else if let first = Bucket(items) {
        guard insert(Row(owner: object), holding: first, at: position) else { continue }
        sweepRowsIfDue()
      }
      return result
    }
  }

  /// Removes an entry whether or not its object still lives. `shouldRemove` may be asked about other entries too.
  package func removeEntry(at position: Position, where shouldRemove: (Entry) -> Bool) {
    while case (let row?, let bucket?) = contents(at: position) {
      let kept: [Item] = bucket.items.filter { !shouldRemove($0.entry) }
      if kept.count == bucket.items.count || replace(bucket, with: Bucket(kept), in: row, at: position) { return }
    }
  }

  package func removeEntries(of object: AnyObject) -> [Entry] {
    guard let row: Row = state.withLock({ $0.rows.removeValue(forKey: WordKey(object)) }) else { return [] }
    return row.belongs(to: object) ? entries(in: row) : []
  }

  package func removeAll() -> [Entry] {
    state.replace(with: State()).rows.values.flatMap(entries(in:))
  }

  // MARK: Under the lock

  private func contents(at position: Position) -> (Row?, Bucket?) {
    state.withLock { state in
      let row: Row? = state.rows[position.object]
      return (row, row?.buckets[position.hash]?.bucket)
    }
  }

  private func entries(in row: Row) -> [Entry] {
    if let only: Bucket = state.withLock({ _ in row.buckets.count == 1 ? row.buckets.first?.value.bucket : nil }) {
      return only.items.map(\.entry)
    }
    return state.withLock { _ in Array(row.buckets.values) }.sorted { $0.rank < $1.rank }
      .flatMap { $0.bucket.items.map(\.entry) }
  }

  private func insert(_ row: Row, holding bucket: Bucket, at position: Position) -> Bool {
    defer { extendLifetime(row) }
    row.buckets[position.hash] = (0, bucket)
    return state.withLock { state in
      guard state.rows[position.object] == nil else { return false }
      state.rows[position.object] = row
      return true
    }
  }

  private func replace(_ expected: Bucket?, with bucket: Bucket?, in row: Row, at position: Position) -> Bool {
    defer { extendLifetime((row, expected, bucket)) }
    return state.withLock { state in
      let current: (rank: Int, bucket: Bucket)? = row.buckets[position.hash]
      guard state.rows[position.object] === row, current?.bucket === expected else { return false }
      row.insertions += 1
      row.buckets[position.hash] = bucket.map { (current?.rank ?? row.insertions, $0) }
      if row.buckets.isEmpty { state.rows[position.object] = nil }
      return true
    }
  }

  private func remove(_ row: Row, at address: WordKey) {
    defer { extendLifetime(row) }
    state.withLock { if $0.rows[address] === row { $0.rows[address] = nil } }
  }

  // MARK: Sweeping

  private func sweepIfDue(_ row: Row, at address: WordKey) {
    guard let isObsolete, state.withLock({ _ in row.sweeps.countInsertion() }) else { return }
    for hash in state.withLock({ _ in Array(row.buckets.keys) }) {
      removeEntry(at: Position(object: address, hash: hash), where: isObsolete)
    }
    state.withLock { _ in
      row.buckets.releaseSpareCapacity()
      row.sweeps.didSweep(leaving: row.buckets.count)
    }
  }

  private func sweepRowsIfDue() {
    guard state.withLock({ $0.sweeps.countInsertion() }) else { return }
    for (address, row) in state.withLock({ Array($0.rows) }) where row.owner.object == nil {
      remove(row, at: address)
    }
    state.withLock { state in
      state.rows.releaseSpareCapacity()
      state.sweeps.didSweep(leaving: state.rows.count)
    }
  }
}

/// The key of an ``ObjectTable`` that holds only one entry for each object.
package struct OnlyKey: Hashable {
  package init() {}
}

extension Dictionary {
  /// A dictionary never shrinks by itself, and going through one takes time in proportion to its capacity.
  fileprivate mutating func releaseSpareCapacity() {
    if capacity > 8 * count + 64 { self = Dictionary(uniqueKeysWithValues: lazy.map { ($0.key, $0.value) }) }
  }
}
