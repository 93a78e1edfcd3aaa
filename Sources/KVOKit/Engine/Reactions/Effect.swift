/// A closure that runs again whenever something that it read has changed.
final class Effect: Reaction, @unchecked Sendable {
  @exclusivity(unchecked) private var body: (() -> Void)?

  /// Runs `body` for the first time.
  static func start(_ request: Request, body: @escaping () -> Void) -> Subscription {
    let effect = Effect(request, root: nil, needs: .marks)
    effect.body = body
    Scheduler.withCurrent { scheduler in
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
    if isDropped || hasOpenAnnouncedInput || hasOpenInput { return askToBeListedAgain() }
    guard mustRun(on: scheduler) else { return }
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
