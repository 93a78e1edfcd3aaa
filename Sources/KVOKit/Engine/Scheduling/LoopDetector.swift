/// Tells a feedback loop from a long chain, by how often one lane recurs among the causes of a change.
///
/// Remembering every cause would cost memory without bound. This is Brent's cycle detection instead: it watches one
/// lane, and moves on to another, with doubled patience, if that one does not come round.
struct LoopDetector {
  static let roundLimit: Int = 1_000
  static let waitingLimit: Int = 100_000

  private var watched: ObjectIdentifier?
  private var rounds: Int = 0
  private var stepsSinceSeen: Int = 0
  private var patience: Int = 0

  var isRunaway: Bool { rounds > Self.roundLimit }

  /// The lineage of a change that a handler of this one sends through `lane`.
  func followed(by lane: SerialDelivery) -> LoopDetector {
    var next: LoopDetector = self
    if watched == ObjectIdentifier(lane) {
      (next.rounds, next.stepsSinceSeen) = (rounds + 1, 0)
    } else if stepsSinceSeen < patience {
      next.stepsSinceSeen += 1
    } else {
      next = LoopDetector(watched: ObjectIdentifier(lane), rounds: 1, patience: max(8, patience * 2))
    }
    return next
  }

  static func reportRunaway(at site: CallSite) {
    Diagnostics.report(
      .runawayLoop, at: site,
      """
      The handler registered here is in a feedback loop: a property was rewritten for \(roundLimit) rounds, or had \
      \(waitingLimit) changes waiting. The values were stored, but the remaining notifications were dropped. Write \
      only when the value differs, or observe with onChange(of:).
      """)
  }
}
