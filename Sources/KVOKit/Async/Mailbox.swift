/// Carries events to a handler on a ``DeliveryQueue``, in order and one at a time, without blocking the sender.
final class Mailbox<Event: Sendable>: Sendable {
  /// Puts an event among those that are waiting, and returns any that it displaces.
  typealias Admit = @Sendable (Event, _ waiting: inout Queue<Event>) -> [Event]

  private struct State {
    var waiting: Queue<Event> = Queue()
    var isScheduled: Bool = false
    var isClosed: Bool = false
  }

  /// After this many events the rest are scheduled anew, so that a busy sender cannot starve the queue's other work.
  private static var eventsPerTurn: Int { 64 }

  private let state: Locked<State> = Locked(State())
  private let queue: any DeliveryQueue
  private let relay: Relay<Event>
  private let admit: Admit?

  /// Starts an observation whose events `subscribe` posts.
  static func observation(
    _ request: Request, on queue: any DeliveryQueue, admit: Admit? = nil, handler: @escaping @Sendable (Event) -> Void,
    subscribe: (Request, _ post: @escaping @Sendable (Event) -> Void) -> Subscription
  ) -> KeyValueObservation {
    let mailbox = Mailbox(queue: queue, relay: Relay(request, handler: handler), admit: admit)
    let feed = DeinitAction { mailbox.close() }
    mailbox.relay.addFeed(
      subscribe(mailbox.relay.feedRequest) { event in
        feed.keep()
        mailbox.post(event)
      })
    return KeyValueObservation(mailbox.relay)
  }

  private init(queue: any DeliveryQueue, relay: Relay<Event>, admit: Admit?) {
    self.queue = queue
    self.relay = relay
    self.admit = admit
  }

  private func post(_ event: Event) {
    var displaced: [Event] = []
    let wasScheduled: Bool = state.withLock { state in
      if let admit { displaced = admit(event, &state.waiting) } else { state.waiting.append(event) }
      return exchange(&state.isScheduled, with: true)
    }
    extendLifetime(displaced)
    if !wasScheduled { queue.schedule(drain) }
  }

  /// Events that were posted before the object died are still delivered; those of an invalidated observation are not.
  private func close() {
    let isCancelled: Bool = relay.hasEnded
    let (isDrained, dropped): (Bool, Queue<Event>?) = state.withLock { state in
      state.isClosed = true
      return (!state.isScheduled, isCancelled ? exchange(&state.waiting, with: Queue()) : nil)
    }
    extendLifetime(dropped)
    if isDrained { relay.end() }
  }

  @Sendable
  private func drain() {
    for _ in 0..<Self.eventsPerTurn {
      let (event, isClosed): (Event?, Bool) = state.withLock { state in
        state.isScheduled = !state.waiting.isEmpty
        return (state.waiting.popFirst(), state.isClosed)
      }
      guard let event else { return isClosed ? relay.end() : () }
      relay.send(event)
    }
    queue.schedule(drain)
  }
}
