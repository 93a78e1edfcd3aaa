/// Tells a feedback loop from a long chain, by how often one property recurs among the causes of a change.
///
/// Remembering every cause would cost memory without bound. This is Brent's cycle detection instead: it watches one
/// cause, and moves on to another, with doubled patience, if that one does not come round.
struct LoopDetector {
  static let roundLimit: Int = 1_000
  /// A loop that fans out would use up the memory long before it reached the limit of rounds.
  static let waitingLimit: Int = 100_000

  /// Retained, so that no other property can take its address.
  private var watched: AnyObject?
  private var rounds: Int = 0
  private var stepsSinceSeen: Int = 0
  private var patience: Int = 0

  var isRunaway: Bool { rounds > Self.roundLimit }

  /// The causes of a change that a handler of this one makes to `cause`.
  func followed(by cause: AnyObject) -> LoopDetector {
    var next: LoopDetector = self
    if watched === cause {
      (next.rounds, next.stepsSinceSeen) = (rounds + 1, 0)
    } else if stepsSinceSeen < patience {
      next.stepsSinceSeen += 1
    } else {
      next = LoopDetector(watched: cause, rounds: 1, patience: max(8, patience * 2))
    }
    return next
  }
}

/// A feedback loop that has been cut off, and is reported when the outermost setter returns.
struct StoppedLoop {
  /// Where its notifications are dropped.
  let delivery: any DeliveryOwner
  /// The property that was rewritten, which describes itself.
  let cause: AnyObject
  let handlerSite: CallSite

  func report() {
    Diagnostics.report(
      .runawayLoop, at: handlerSite,
      """
      The handler registered here is in a feedback loop: \(cause) was rewritten for \(LoopDetector.roundLimit) \
      rounds, or had \(LoopDetector.waitingLimit) changes waiting. The values were stored, but the remaining \
      notifications were dropped. Write only when the value differs, or observe with onChange(of:).
      """)
  }
}
