/// The effect in whose run a reaction was started.
///
/// The next run of that effect may well drop the reaction, which must not first run on state that it was never meant to see.
/// So the reaction waits for as long as the effect, or one further out, is out of date.
final class OuterEffect {
  private let effect: Weak<Effect>
  private let run: Int

  /// Nil unless the running code is the body of an effect. A formula that the effect happens to read first is no part of it.
  init?(on scheduler: Scheduler) {
    guard !ReadMode.current.contains(.calledByEngine),
      let handler: Subscription = scheduler.runningHandler?.takeUnretainedValue(),
      let effect = (handler as? Reaction.Lifetime)?.reaction as? Effect
    else { return nil }
    effect.hasInnerReactions = true
    (self.effect, run) = (Weak(effect), effect.generation)
  }

  /// If so, the reaction will be scheduled again when it has its turn.
  @inline(never)
  func holdsBack(_ reaction: Reaction) -> Bool {
    sequence(first: self) { $0.effect.object?.outer }.contains { link in
      link.effect.object?.holdBack(reaction, startedInRun: link.run) == true
    }
  }
}
