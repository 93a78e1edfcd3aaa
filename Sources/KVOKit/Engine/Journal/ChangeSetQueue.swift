/// One store, as a change set holds it.
struct JournalEntry {
  let owner: AnyObject
  let field: WrappedField
  let change: Edit<Any>
  let origin: (any Sendable)?

  var property: PropertyID { PropertyID(owner: ObjectIdentifier(owner), offset: field.offset) }
}

/// A change set that has not been delivered yet. The lock of its journal guards it until it is ready.
final class PendingSet: Turn.Participant {
  private let journal: Journal
  @exclusivity(unchecked) var entries: [JournalEntry] = []
  /// That of the latest store that no handler made.
  @exclusivity(unchecked) var origin: (any Sendable)?
  /// Those of the first store that a handler made.
  @exclusivity(unchecked) var causes: LoopDetector?
  /// Whether one of its stores took away a reference to a member.
  @exclusivity(unchecked) var hasCutLinks: Bool = false
  /// The members that left with it, which must not be released under the lock.
  @exclusivity(unchecked) var departed: [Coverage.Member] = []

  /// Nil once it has closed.
  @exclusivity(unchecked) fileprivate var turn: Turn?
  /// How many earlier sets it waits for.
  @exclusivity(unchecked) fileprivate var predecessorCount: Int = 0
  @exclusivity(unchecked) fileprivate var successors: [PendingSet] = []

  fileprivate init(of journal: Journal, in turn: Turn) {
    (self.journal, self.turn) = (journal, turn)
    super.init(order: journal.turnOrder)
  }

  override func close() {
    journal.close(self)
  }

  override func deliver(on scheduler: Scheduler) {
    journal.schedule(isDropped: false, on: scheduler)
  }
}

/// Puts the change sets of several threads in an order that keeps the stores of each property in theirs.
///
/// A set waits for the one that has the previous store to any of its properties. If two would wait for each other, the
/// first is split in two.
struct ChangeSetQueue {
  /// One for each thread that is in a turn, unless it has been split.
  private var open: [PendingSet] = []
  private var ready: Queue<PendingSet> = Queue()
  /// The set that has each property's latest store, among those that are not ready. While there is only one such set,
  /// as there always is on a single thread, this stays empty.
  private var latest: [PropertyID: PendingSet] = [:]

  var readyCount: Int { ready.count }
  var hasOpenSetThatCutLinks: Bool { open.contains { $0.hasCutLinks } }

  /// The set to which the next store to `property` in this turn must be added.
  mutating func set(for property: PropertyID, in turn: Turn, of journal: Journal) -> PendingSet {
    var set: PendingSet = open.last { $0.turn === turn } ?? begin(in: turn, of: journal)
    guard open.count > 1 || !latest.isEmpty else { return set }

    if let previous: PendingSet = latest[property], previous !== set {
      if !set.successors.isEmpty {
        let firstPart: PendingSet = exchange(&set, with: begin(in: turn, of: journal))
        set.origin = firstPart.origin
        make(set, waitFor: firstPart)
      }
      make(set, waitFor: previous)
    }
    latest[property] = set
    return set
  }

  mutating func close(_ set: PendingSet) {
    set.turn = nil
    if let index: Int = open.lastIndex(where: { $0 === set }) { open.remove(at: index) }
    guard set.predecessorCount == 0 else { return }
    if latest.isEmpty { return ready.append(set) }

    var freed: [PendingSet] = [set]
    while let next: PendingSet = freed.popLast() {
      ready.append(next)
      for entry in next.entries where latest[entry.property] === next { latest[entry.property] = nil }
      for successor in exchange(&next.successors, with: []) {
        successor.predecessorCount -= 1
        if successor.predecessorCount == 0, successor.turn == nil { freed.append(successor) }
      }
    }
  }

  /// Returns the sets in a list, since a long chain of them that was released at once would need a deep stack.
  mutating func removeAll() -> Queue<PendingSet> {
    for set in open { close(set) }
    return exchange(&ready, with: Queue())
  }

  mutating func popReady() -> PendingSet? {
    ready.popFirst()
  }

  private mutating func begin(in turn: Turn, of journal: Journal) -> PendingSet {
    if latest.isEmpty, let other: PendingSet = open.first {
      for entry in other.entries { latest[entry.property] = other }
    }
    let set = PendingSet(of: journal, in: turn)
    open.append(set)
    turn.participants.append(set)
    return set
  }

  private func make(_ set: PendingSet, waitFor predecessor: PendingSet) {
    guard predecessor.successors.last !== set else { return }
    predecessor.successors.append(set)
    set.predecessorCount += 1
  }
}
