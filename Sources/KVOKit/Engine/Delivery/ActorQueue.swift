/// The calls that are on their way to an actor. All its observers share one queue, so it hears a thread's writes in order.
enum ActorQueue {
  /// Unchecked because only the actor runs it, which is where its closures come from.
  fileprivate struct Call: @unchecked Sendable {
    let run: () -> Void
  }

  /// After this many calls the rest are scheduled anew, so that a busy writer cannot starve the actor's other work.
  private static var callsPerTurn: Int { 1_000 }

  /// An actor is listed only while a turn is scheduled or running, which keeps it alive.
  private static let waiting: Locked<[ObjectIdentifier: Queue<Call>]> = Locked([:])

  /// Returns false if the actor has died.
  fileprivate static func append(_ call: Call, for isolation: Isolation) -> Bool {
    guard let destination: AnyObject = isolation.destination else { return false }
    let key = ObjectIdentifier(destination)
    let isFirst: Bool = waiting.withLock { waiting in
      defer { waiting[key, default: Queue()].append(call) }
      return waiting[key] == nil
    }
    if isFirst { isolation.schedule { takeTurn(key, on: isolation) } }
    extendLifetime(destination)
    return true
  }

  private static func takeTurn(_ key: ObjectIdentifier, on isolation: Isolation) {
    for _ in 0..<callsPerTurn {
      let next: Call? = waiting.withLock { waiting in
        if let call: Call = waiting[key]?.popFirst() { return call }
        waiting[key] = nil
        return nil
      }
      guard let next else { return }
      next.run()
    }
    isolation.schedule { takeTurn(key, on: isolation) }
  }
}

extension Subscription {
  /// Goes on with the present delivery on an actor, as part of the same chain of causes. If the actor has died, the
  /// subscription ends instead.
  ///
  /// - Parameter job: Is told whether to skip its handler because that is in a feedback loop.
  final func move(
    to isolation: Isolation, from scheduler: Scheduler, _ job: @escaping (Scheduler, _ isDropped: Bool) -> Void
  ) {
    let cause: AnyObject? = scheduler.uncountedCause?.takeUnretainedValue()
    let causes: LoopDetector = cause.map(scheduler.causes.followed) ?? scheduler.causes
    if causes.isRunaway, let property = cause as? any DeliveryOwner {
      scheduler.stopLoop(through: property, rewriting: property)
    }
    let call = ActorQueue.Call { [provenance = scheduler.provenanceOfWrite] in
      let scheduler: Scheduler = .current
      let outerCauses: LoopDetector = exchange(&scheduler.causes, with: causes)
      scheduler.delivering { scheduler.answering(provenance) { job(scheduler, causes.isRunaway) } }
      scheduler.causes = outerCauses
      scheduler.flush()
    }
    if !ActorQueue.append(call, for: isolation) { end() }
  }
}
