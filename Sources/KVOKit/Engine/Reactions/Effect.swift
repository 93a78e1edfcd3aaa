/// A closure that runs again whenever something that it read has changed.
final class Effect: Reaction, @unchecked Sendable {
  let outer: OuterEffect? = OuterEffect(on: .current)
  /// Rises each time that the effect is checked or run. Only whoever is running the effect changes this and the next.
  @exclusivity(unchecked) private(set) var generation: Int = 0
  @exclusivity(unchecked) var hasInnerReactions: Bool = false
  @exclusivity(unchecked) private var body: Callback<Void>
  /// Those that its last run has itself changed, after reading them.
  @exclusivity(unchecked) private var changedInputs: Set<WordKey> = []
  /// Nil while none may wait, because the effect has ended or is in a feedback loop. The graph lock guards it.
  @exclusivity(unchecked) private var heldBack: [Reaction]? = []

  private init(_ request: Request, body: @escaping () -> Void) {
    self.body = Callback { _, _ in body() }
    super.init(request, root: nil, needs: .marks)
  }

  /// Runs `body` for the first time.
  static func start(_ request: Request, body: @escaping () -> Void) -> Subscription {
    let effect = Effect(request, body: body)
    Scheduler.withCurrent { scheduler in
      effect.start(on: scheduler) {
        effect.runBody(on: scheduler)
        if effect.firstInput == nil { Diagnostics.reportNotObservable("This effect", at: request.site) }
      }
    }
    return effect.subscription
  }

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    guard !state.isClean, outer?.holdsBack(self) != true else { return }
    catchUp(isDropped: isDropped, on: scheduler)
    if _slowPath(hasInnerReactions), state.isClean || isDropped { releaseHeldBack(forGood: isDropped) }
  }

  override func didEnd() {
    body.release()
    if hasInnerReactions { releaseHeldBack(forGood: true) }
  }

  @inline(__always)
  private func catchUp(isDropped: Bool, on scheduler: Scheduler) {
    // It stays out of date. The next write, or the end of the open change, then brings it here again.
    if isDropped || hasOpenAnnouncedInput { return askToBeListedAgain() }
    // What lies behind a cached input is known only once that has been checked.
    let hasCachedInputs: Bool = traits.contains(.cached)
    if !hasCachedInputs, hasOpenInput { return }
    generation &+= 1
    // The formulas that `mustRun` runs may end the effect.
    guard mustRun(on: scheduler), !subscription.hasEnded else { return }
    if hasCachedInputs, !hasFoundNoInputOpen, scheduler.withGraph(waitsForOpenChange) { return skipRun() }
    runBody(on: scheduler)
  }

  @inline(__always)
  private func runBody(on scheduler: Scheduler) {
    // While this is set, each store lets ``OwnWrites`` keep the value that it replaces.
    scheduler.runningEffects &+= 1
    _ = run(mode: [], on: scheduler) {
      Recording.withCurrent { recording in
        recording.effect = (.passUnretained(self), Slot.presentWord)
        if _slowPath(!changedInputs.isEmpty) { swap(&recording.makeOwnWrites().changedByLastRun, &changedInputs) }
      }
      body(self, ())
    } inspect: { recording in
      recording.effect = nil
      if let writes: OwnWrites = recording.ownWrites { changedInputs = writes.findUnchangedInputs(on: scheduler) }
      return true
    }
    scheduler.runningEffects &-= 1
  }

  // MARK: - Inner reactions

  /// Returns false if the reaction need not wait. One that the present run has started does not.
  func holdBack(_ reaction: Reaction, startedInRun run: Int) -> Bool {
    withGraphLock {
      guard state.isStale || state == .running && run != generation else { return false }
      return heldBack?.append(reaction) != nil
    }
  }

  private func releaseHeldBack(forGood: Bool) {
    for reaction in withGraphLock({ exchange(&heldBack, with: forGood ? nil : []) }) ?? [] {
      reaction.reactLater(on: .current)
    }
  }
}
