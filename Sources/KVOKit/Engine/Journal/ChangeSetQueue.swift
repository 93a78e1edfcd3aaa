import Synchronization

/// One store, as a change set holds it.
struct JournalEntry {
  private let store: Store
  private let batchOrigin: Origin?

  init(_ store: Store, origin: Origin?) {
    (self.store, batchOrigin) = (store, origin)
  }

  var owner: AnyObject { store.owner }
  var key: String { store.field.name }
  var change: Edit<Any> { store.change }
  var origin: (any Sendable)? { batchOrigin?.value }
  fileprivate var property: PropertyID { store.property }

  /// Nil if the store was to another property.
  func change<Root, Value>(of keyPath: KeyPath<Root, Value>) -> Edit<Value>? {
    store.field.isNamed(by: keyPath, in: owner) ? change.typed() : nil
  }
}

/// A change set that has not been delivered yet. The lock of its journal guards it until it is ready.
final class PendingSet: Turn.Participant {
  private let journal: Journal
  @exclusivity(unchecked) var entries: ContiguousArray<JournalEntry> = []
  /// That of the latest store that no handler made, if there is such a store.
  @exclusivity(unchecked) var origin: Origin??
  /// That of the latest store.
  @exclusivity(unchecked) var pause: Pause?
  /// Those of the first store that a handler made.
  @exclusivity(unchecked) var causes: LoopDetector?
  /// Whether one of its stores took away a reference to a member.
  @exclusivity(unchecked) var hasCutLinks: Bool = false
  /// The members that left with it, which must not be released under the lock.
  @exclusivity(unchecked) var departed: [Coverage.Member]?

  /// Nil once it has closed.
  @exclusivity(unchecked) fileprivate var turn: Turn.ID?
  /// How many earlier sets it waits for.
  @exclusivity(unchecked) fileprivate var predecessorCount: Int = 0
  @exclusivity(unchecked) fileprivate var successors: [PendingSet] = []
  fileprivate let isSpent: Atomic<Bool> = Atomic(false)

  fileprivate init(of journal: Journal) {
    self.journal = journal
    super.init(order: journal.turnOrder)
  }

  override func close() {
    journal.close(self)
  }

  override func deliver(on scheduler: Scheduler) {
    journal.schedule(on: scheduler)
  }

  /// Releases what it holds, after which it may be used for another set.
  @inline(__always)
  func spend() {
    if entries.count == 1 { entries.removeLast() } else { entries = [] }
    (origin, pause, causes, hasCutLinks, departed) = (nil, nil, nil, false, nil)
    isSpent.store(true, ordering: .releasing)
  }
}

/// Puts the change sets of several threads in an order that keeps the stores of each property in theirs.
///
/// A set waits for the one that has the previous store to any of its properties. If two would wait for each other, the
/// first is split in two.
struct ChangeSetQueue {
  /// One for each thread that is in a turn, unless it has been split.
  private var open: ContiguousArray<PendingSet> = []
  private var ready: ContiguousArray<PendingSet> = []
  /// The set that has each property's latest store, among those that are not ready. While there is only one such set,
  /// as there always is on a single thread, this stays empty.
  private var latest: [PropertyID: PendingSet] = [:]
  /// Is used again once it is spent, so that a single write allocates no set.
  private var newest: PendingSet?

  var hasOpenSetThatCutLinks: Bool { open.contains { $0.hasCutLinks } }

  /// The set that a store of this thread belongs to. The queue keeps it alive.
  @inline(__always)
  mutating func set(for store: Store, of journal: Journal, on scheduler: Scheduler) -> Unmanaged<PendingSet> {
    let turn: Turn.ID = scheduler.turnID
    let set: Unmanaged<PendingSet> =
      open.last { $0.turn == turn }.map(Unmanaged.passUnretained) ?? begin(turn, of: journal, on: scheduler)
    // A recorder has had each store at once, so its sets have no entries to keep in order.
    if open.count == 1 && latest.isEmpty || journal.isForHistory { return set }
    return .passUnretained(order(set.takeUnretainedValue(), for: store.property, of: journal, on: scheduler))
  }

  @inline(__always)
  mutating func close(_ set: PendingSet) {
    set.turn = nil
    if open.count == 1, latest.isEmpty { ready.append(open.removeLast()) } else { closeAmongOthers(set) }
  }

  /// Takes the sets that can be delivered, in order, and leaves an empty array that may have memory to spare.
  @inline(__always)
  mutating func takeReady(into empty: inout ContiguousArray<PendingSet>) {
    swap(&ready, &empty)
  }

  /// Returns the sets in a list, since a long chain of them that was released at once would need a deep stack.
  mutating func removeAll() -> [PendingSet] {
    for set in open { close(set) }
    return exchange(&ready, with: []) + [newest.take()].compactMap { $0 }
  }

  @inline(__always)
  private mutating func begin(_ turn: Turn.ID, of journal: Journal, on scheduler: Scheduler) -> Unmanaged<PendingSet> {
    if latest.isEmpty, let other: PendingSet = open.first {
      for entry in other.entries { latest[entry.property] = other }
    }
    if newest?.isSpent.load(ordering: .acquiring) != true { newest = PendingSet(of: journal) }
    let set: Unmanaged<PendingSet> = .passUnretained(newest.unsafelyUnwrapped)
    set.borrow { set in
      set.isSpent.store(false, ordering: .relaxed)
      set.turn = turn
      open.append(set)
      scheduler.waiting.turn.add(set)
    }
    return set
  }

  // MARK: - Several threads

  private mutating func order(_ set: PendingSet, for property: PropertyID, of journal: Journal, on scheduler: Scheduler)
    -> PendingSet
  {
    var set: PendingSet = set
    if let previous: PendingSet = latest[property], previous !== set {
      if !set.successors.isEmpty {
        let firstPart: PendingSet = set
        set = begin(scheduler.turnID, of: journal, on: scheduler).takeUnretainedValue()
        set.origin = firstPart.origin
        make(set, waitFor: firstPart)
      }
      make(set, waitFor: previous)
    }
    latest[property] = set
    return set
  }

  private func make(_ set: PendingSet, waitFor predecessor: PendingSet) {
    guard predecessor.successors.last !== set else { return }
    predecessor.successors.append(set)
    set.predecessorCount += 1
  }

  private mutating func closeAmongOthers(_ set: PendingSet) {
    open.removeAll { $0 === set }
    var freed: [PendingSet] = set.predecessorCount == 0 ? [set] : []
    while let next: PendingSet = freed.popLast() {
      ready.append(next)
      for entry in next.entries where latest[entry.property] === next { latest[entry.property] = nil }
      for successor in exchange(&next.successors, with: []) {
        successor.predecessorCount -= 1
        if successor.predecessorCount == 0, successor.turn == nil { freed.append(successor) }
      }
    }
  }
}
