import Dispatch

/// Somewhere to run handlers other than the writing thread: a dispatch queue, or any event loop.
///
/// The queue need not be serial. KVOKit schedules one piece of work at a time for each observation, and so keeps the order.
public protocol DeliveryQueue: Sendable {
  /// Runs `work` once, soon. It must not block the caller.
  func schedule(_ work: @escaping @Sendable () -> Void)
}

extension DispatchQueue: DeliveryQueue {
  /// Runs `work` asynchronously on this queue.
  ///
  /// Combine gives dispatch queues a method of the same name. Where both are imported, a call goes to Combine's.
  @_disfavoredOverload
  public func schedule(_ work: @escaping @Sendable () -> Void) {
    async(execute: work)
  }
}

struct MainActorQueue: DeliveryQueue {
  func schedule(_ work: @escaping @Sendable () -> Void) {
    Task { @MainActor in work() }
  }

  /// Makes a main-actor handler callable from the work that this queue runs.
  static func adapt<Event: Sendable>(_ handler: @escaping @MainActor (Event) -> Void) -> @Sendable (Event) -> Void {
    { event in MainActor.assumeIsolated { handler(event) } }
  }
}
