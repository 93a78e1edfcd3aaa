/// A closure that runs again whenever something that it read has changed.
final class Effect: Reaction, @unchecked Sendable {
  @exclusivity(unchecked) private var body: (() -> Void)?

  /// Runs `body` for the first time.
  static func start(_ request: Request, body: @escaping () -> Void) -> Subscription {
    let effect = Effect(request, root: nil, needs: .marks)
    effect.body = body
    Scheduler.withCurrent { scheduler in
      // The reservation keeps the first run's own writes from re-entering it.
      effect.reserve(for: scheduler).take(on: scheduler) {
        effect.subscription.callHandler(on: scheduler) {
          effect.beginRun(on: scheduler)
          effect.runBody(on: scheduler)
          if effect.firstInput == nil { Diagnostics.reportNotObservable("This effect", at: request.site) }
        }
      }
    }
    return effect.subscription
  }

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    guard !state.isClean else { return }
    // It stays out of date. The next write, or the end of the open change, then brings it here again.
    if isDropped || hasOpenAnnouncedInput || hasOpenInput { return askToBeListedAgain() }
    // The formulas that `mustRun` runs may end the effect.
    guard mustRun(on: scheduler), !subscription.hasEnded else { return }
    // Only now, since `mustRun` has brought up to date some of the values that this would have to search.
    if traits.contains(.cached), scheduler.withGraph(restsOnOpenChange) { return skipRun() }
    runBody(on: scheduler)
  }

  override func didEnd() {
    body = nil
  }

  private func runBody(on scheduler: Scheduler) {
    _ = run(mode: [], on: scheduler) {
      body?()
    } inspect: { _ in
      true
    }
  }
}
