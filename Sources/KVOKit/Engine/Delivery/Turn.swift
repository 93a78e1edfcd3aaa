/// All that a thread does from the start of an outermost write or batch until the handlers that it set off have finished.
///
/// A change set is what was stored in one turn. A thread has a `Turn` only while something waits for it to end.
final class Turn {
  /// Something that waits for a turn to end.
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

  @exclusivity(unchecked) var participants: ContiguousArray<Participant> = []

  /// Whether this thread is delivering a change.
  static var isInHandler: Bool { Scheduler.withCurrent { $0.depth > 0 } }

  /// Identifies the innermost handler that this thread is running.
  static var runningHandler: Subscription.ID? { Scheduler.withCurrent { $0.runningHandler?.borrow { $0.id } } }

  /// Runs `body` as a batch whose stores have this origin.
  static func withOrigin<Result, Failure>(_ origin: some Sendable, _ body: () throws(Failure) -> Result) throws(Failure)
    -> Result
  {
    let scheduler: Scheduler = .current
    return try scheduler.batching { () throws(Failure) in
      let outer: (any Sendable)? = exchange(&scheduler.origin, with: .some(origin))
      defer { scheduler.origin = outer }
      return try body()
    }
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
  var turn: Turn {
    if let turn: Turn = waiting.turn { return turn }
    let turn: Turn = (TaskHold.bindsCurrentTask ? TaskHold.takeTurn() : nil) ?? spareTurn.take() ?? Turn()
    (waiting.turn, hasWaitingWork) = (turn, true)
    return turn
  }

  /// For the steps of a write that come before its store. What handlers and getters write there is in the same turn.
  @inlinable @inline(__always)
  func continuingTurn<Result>(_ body: () -> Result) -> Result {
    unfinishedWrites &+= 1
    defer { unfinishedWrites &-= 1 }
    return body()
  }

  /// Ends the turn under way. It returns false if there is none.
  func endTurn() -> Bool {
    assert(isAtTopLevel && openBatches == 0)
    guard let turn: Turn = waiting.turn.take() else { return false }
    if turn.participants.count > 1 { turn.participants.sort { $0.order < $1.order } }
    // This keeps the next turn from ending further down the stack.
    depth += 1
    for participant in turn.participants { participant.close() }
    for participant in turn.participants { participant.deliver(on: self) }
    turn.participants.removeAll(keepingCapacity: true)
    depth -= 1
    spareTurn = turn
    return true
  }
}
