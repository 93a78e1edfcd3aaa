import CKVOKit

/// The actor that some code belongs to, as `#isolation` gave it.
///
/// It does not keep the actor alive, since an actor usually owns the observations that it starts.
@usableFromInline
package enum Isolation: Sendable {
  /// An event loop that the main thread runs in place of Swift's, so that no task of the main actor would ever start.
  @usableFromInline
  package final class MainLoop: Sendable {
    fileprivate let schedule: @Sendable (_ work: @escaping @Sendable () -> Void) -> Void

    init(schedule: @escaping @Sendable (_ work: @escaping @Sendable () -> Void) -> Void) {
      self.schedule = schedule
    }
  }

  case mainActor
  case mainLoop(MainLoop)
  case actor(WeakHandle)

  /// Nil for code that belongs to no actor.
  @inlinable
  package init?(_ actor: (any Actor)?) {
    guard let actor else { return nil }
    self = actor === MainActor.shared ? .mainActor : .actor(WeakHandle(actor))
  }

  /// Nil once it has died.
  var actor: (any Actor)? {
    switch self {
    case .mainActor, .mainLoop: MainActor.shared
    case .actor(let handle): handle.object as? any Actor
    }
  }

  /// What `schedule` hands work to, and keeps alive until that has run. Nil once the actor has died.
  var destination: AnyObject? {
    if case .mainLoop(let loop) = self { loop } else { actor }
  }

  /// Whether the running code is on the actor. Swift's own test can only trap, before the systems of 2025.
  var isCurrent: Bool {
    guard let actor else { return false }
    let executor: kvo_executor = unsafeBitCast(actor.unownedExecutor, to: kvo_executor.self)
    if executor.identity == kvo_current_executor().identity { return true }
    // Callbacks of the main thread and queue are on the main actor too, although no task is running there.
    return executor.identity == Self.mainExecutor && kvo_is_on_main_thread_or_queue()
  }

  private static let mainExecutor: UInt = unsafeBitCast(MainActor.sharedUnownedExecutor, to: kvo_executor.self).identity

  /// Runs `work` on the actor, soon, unless that has died. Separate calls need not keep their order.
  func schedule(_ work: @escaping @Sendable () -> Void) {
    if case .mainLoop(let loop) = self { return loop.schedule { withExtendedLifetime(loop, work) } }
    guard let actor else { return }
    // Only isolated code can make a task that starts on the actor, and so is in its queue when this returns. Making the
    // task touches none of the actor's state, so that code may run anywhere.
    let start: (isolated any Actor) -> Void = { actor in
      // A background writer must not hold up the calls that others add to the same turn.
      Task(priority: max(Task.currentPriority, .medium)) {
        _ = actor
        work()
      }
    }
    unsafeBitCast(start, to: ((any Actor) -> Void).self)(actor)
  }
}
