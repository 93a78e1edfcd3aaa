/// All that a thread does from the start of an outermost write or batch until the handlers that it set off have finished.
///
/// A change set is what was stored in one turn.
@usableFromInline
struct Turn {
  /// A task may take its turn to another thread, so this names the thread that began it.
  struct ID: Equatable {
    fileprivate let thread: UInt
    fileprivate let time: UInt64
  }

  /// Something that waits for a turn to end.
  @usableFromInline
  class Participant {
    /// Participants are delivered in this order.
    let order: Subscription.ID

    init(order: Subscription.ID) {
      self.order = order
    }

    /// Comes before any participant is delivered, and must run no user code.
    func close() {}

    /// What its handlers write belongs to the next turn.
    func deliver(on scheduler: Scheduler) {}
  }

  /// Nil until something waits for the turn to end.
  fileprivate(set) var id: ID?
  /// Most turns have just one, which then needs no array.
  fileprivate var firstParticipant: Participant?
  fileprivate var otherParticipants: [Participant] = []

  @inline(__always)
  mutating func add(_ participant: Participant) {
    if firstParticipant == nil { firstParticipant = participant } else { otherParticipants.append(participant) }
  }

  mutating func append(_ later: Turn) {
    if id == nil { id = later.id }
    if let first: Participant = later.firstParticipant { add(first) }
    otherParticipants += later.otherParticipants
  }

  /// Runs `action` once the present turn, and all those that follow from it, have ended. It must run no user code.
  static func afterLast(_ action: @escaping () -> Void) {
    Scheduler.withCurrent { scheduler in
      scheduler.waiting.afterLastTurn.append(action)
      scheduler.hasWaitingWork = true
      scheduler.flush()
    }
  }
}

extension Scheduler {
  /// The turn under way. The caller must be in a scope that flushes as it ends.
  @inline(__always)
  var turnID: Turn.ID {
    if waiting.turn.id == nil, TaskHold.bindsCurrentTask { waiting.turn = TaskHold.takeTurn() }
    hasWaitingWork = true
    if let id: Turn.ID = waiting.turn.id { return id }
    clock &+= 1
    let turn = Turn.ID(thread: id, time: clock)
    waiting.turn.id = turn
    return turn
  }

  /// For the steps of a write that come before its store. What handlers and getters write there is in the same turn.
  @inlinable @inline(__always)
  func continuingTurn<Result>(_ body: () -> Result) -> Result {
    unfinishedWrites &+= 1
    defer { unfinishedWrites &-= 1 }
    return body()
  }

  /// Ends the turn under way. It returns false if nothing waits for that.
  @inline(__always)
  func endTurn() -> Bool {
    assert(isAtTopLevel && openBatches == 0)
    guard waiting.turn.id.take() != nil else { return false }
    // This keeps the next turn from ending further down the stack.
    depth += 1
    if let first: Turn.Participant = waiting.turn.firstParticipant.take() {
      if waiting.turn.otherParticipants.isEmpty {
        first.close()
        first.deliver(on: self)
      } else {
        closeAndDeliver([first] + exchange(&waiting.turn.otherParticipants, with: []))
      }
    }
    depth -= 1
    return true
  }

  private func closeAndDeliver(_ participants: [Turn.Participant]) {
    let ordered: [Turn.Participant] = participants.sorted { $0.order < $1.order }
    for participant in ordered { participant.close() }
    for participant in ordered { participant.deliver(on: self) }
  }
}
