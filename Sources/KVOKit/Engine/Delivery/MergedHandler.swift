import Synchronization

/// One handler that several subscriptions feed. It is never re-entered, nor called from two threads at once.
///
/// Only the feeds keep this object. When the last of them has ended, as feeds do when their object dies, `subscription`
/// ends too and releases the handler.
package final class MergedHandler<Object: AnyObject, Event>: Sendable {
  package let subscription: Relay<(Object, Event)>
  private let order: HandlerOrder

  /// - Parameter order: May be shared with other handlers, which then never run at the same time as this one either.
  package init(_ request: Request, in order: HandlerOrder, handler: @escaping (Object, Event) -> Void) {
    subscription = Relay(request, handler: handler)
    self.order = order
  }

  deinit { subscription.end() }

  /// Calls the handler now, or in its turn if `object` lives that long. A prior notification is of no use late.
  package func send(_ event: Event, from object: Object, phase: ChangePhase) {
    let scheduler: Scheduler = .current
    if phase == .initial, order.attachingThread.load(ordering: .relaxed) == scheduler.id {
      subscription.send((object, event))
    } else if phase != .initial || scheduler.canDeliver, order.delivery.claim(for: scheduler) {
      order.runClaimed(on: scheduler) { subscription.send((object, event)) }
    } else if phase != .prior {
      let sender = WeakHandle(object)
      order.enqueue(causedBy: scheduler.uncountedCause?.takeUnretainedValue(), on: scheduler) { _, isDropped in
        if !isDropped, let object: Object = sender.object(as: Object.self) { self.subscription.send((object, event)) }
      }
    }
  }
}

/// Keeps the calls of one or more ``MergedHandler``s apart. Unchecked because its lock guards the backlog.
package final class HandlerOrder: DeliveryOwner, @unchecked Sendable {
  let delivery: SerialDelivery = SerialDelivery()
  /// The id of the scheduler that is in `attaching`, or zero.
  fileprivate let attachingThread: Atomic<UInt> = Atomic(0)

  /// Makes an order and runs `attach`, in which initial notifications arrive at once, while all others wait.
  package static func attaching(_ attach: (HandlerOrder) -> Void) {
    let (order, scheduler): (HandlerOrder, Scheduler) = (HandlerOrder(), .current)
    order.reserve(for: scheduler).take(on: scheduler) {
      order.attachingThread.store(scheduler.id, ordering: .relaxed)
      attach(order)
      order.attachingThread.store(0, ordering: .relaxed)
    }
  }
}

extension MergedHandler {
  /// Starts an observation whose feeds `attach` adds.
  package static func start(
    _ request: Request, handler: @escaping (Object, Event) -> Void, attach: (MergedHandler) -> Void
  ) -> Subscription {
    var subscription: Subscription?
    HandlerOrder.attaching { order in
      let merged = MergedHandler(request, in: order, handler: handler)
      subscription = merged.subscription
      attach(merged)
    }
    return subscription.unsafelyUnwrapped
  }
}
