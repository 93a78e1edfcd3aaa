import Synchronization

/// Keeps a handler that hears from several properties from being re-entered, or called from two threads at once.
package final class SharedLane: SerialDelivery, @unchecked Sendable {
  /// The id of the scheduler that is in `attaching`, or zero.
  private let attacher: Atomic<UInt> = Atomic(0)

  /// Runs `attach`, in which the initial notifications arrive at once, while all others wait.
  package func attaching(_ attach: () -> Void) {
    let scheduler: Scheduler = .current
    reserve(for: scheduler).take(on: scheduler) {
      attacher.store(scheduler.id, ordering: .relaxed)
      attach()
      attacher.store(0, ordering: .relaxed)
    }
  }

  /// Calls `handler` now, or in its turn if `object` lives that long. A prior notification is of no use late.
  package func pass<Object: AnyObject>(_ phase: ChangePhase, of object: Object, to handler: @escaping (Object) -> Void)
  {
    let scheduler: Scheduler = .current
    if phase == .initial, attacher.load(ordering: .relaxed) == scheduler.id {
      handler(object)
    } else if claim(for: scheduler) {
      runClaimed(on: scheduler) { handler(object) }
    } else if phase != .prior {
      enqueue(on: scheduler) { [weak object] _, isDropped in
        if let object, !isDropped { handler(object) }
      }
      scheduler.settle()
    }
  }
}
