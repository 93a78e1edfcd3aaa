/// Broadcasts typed messages and named notices to observers that the sender does not know.
///
/// Matching observers are called on the posting thread, in the order of their registration. A post from a handler is
/// delivered at once. The hub retains neither observers nor senders, and can be used from any thread.
///
/// An observer that is added during a post does not get that message, and one that is removed is not called again. Two
/// threads that post at once may be in one handler at once. A new object at a dead sender's address does not match.
///
/// A handler is released when its registration ends, or when a post that matched it is over. Those of dead observers and
/// senders are released at the next matching post, or as new registrations are made.
public final class NotificationHub: Sendable {
  /// A hub for the whole process.
  public static let `default`: NotificationHub = NotificationHub()

  private let registry: ReceiverRegistry = ReceiverRegistry()

  /// Creates a hub of its own.
  public init() {}

  // MARK: - Posting

  /// Sends a message to the observers of its type.
  public func post<Message: HubMessage>(_ message: Message, from sender: AnyObject? = nil) {
    registry.send(message, about: .message(ObjectIdentifier(Message.self)), from: sender.map(ObjectIdentifier.init))
  }

  /// Sends a notice to the receivers of its name, and to those of every name.
  public func post(name: String, from sender: AnyObject? = nil, userInfo: [String: any Sendable] = [:]) {
    let address: ObjectIdentifier? = sender.map(ObjectIdentifier.init)
    registry.send(Notice(name: name, sender: sender, userInfo: userInfo), about: .notice(name), from: address)
  }

  // MARK: - Observing for as long as an object lives

  /// Calls `handler` with `observer` and each message, until the observer dies or is removed.
  ///
  /// A nil sender matches all.
  public func addObserver<Observer: AnyObject & Sendable, Message: HubMessage>(
    _ observer: Observer, for type: Message.Type, from sender: AnyObject? = nil, fileID: String = #fileID,
    line: Int = #line, handler: @escaping @Sendable (Observer, Message) -> Void
  ) {
    registry.add(.message(ObjectIdentifier(type)), owner: observer, sender: sender, Request([], fileID, line)) {
      handler(unsafeDowncast($0, to: Observer.self), $1)
    }
  }

  /// Passes notices to `receiver`, until it dies or is removed. A nil name or sender matches all.
  public func addReceiver<Listener: NoticeReceiver>(
    _ receiver: Listener, name: String?, from sender: AnyObject? = nil, fileID: String = #fileID, line: Int = #line
  ) {
    registry.add(name.map { .notice($0) } ?? .anyNotice, owner: receiver, sender: sender, Request([], fileID, line)) {
      unsafeDowncast($0, to: Listener.self).receive($1)
    }
  }

  /// Removes all that an object registered, as an observer or as a receiver.
  public func removeObserver(_ observer: AnyObject) {
    registry.removeAll(of: observer)
  }

  // MARK: - Observing for as long as a token lives

  /// Calls `handler` with each message, on the posting thread.
  public func observe<Message: HubMessage>(
    _ type: Message.Type, from sender: AnyObject? = nil, fileID: String = #fileID, line: Int = #line,
    handler: @escaping @Sendable (Message) -> Void
  ) -> KeyValueObservation {
    KeyValueObservation(subscribe(from: sender, Request([], fileID, line), handler))
  }

  /// Calls `handler` with each message on `queue`, in order and one call at a time.
  public func observe<Message: HubMessage>(
    _ type: Message.Type, from sender: AnyObject? = nil, on queue: any DeliveryQueue, fileID: String = #fileID,
    line: Int = #line, handler: @escaping @Sendable (Message) -> Void
  ) -> KeyValueObservation {
    Mailbox.observation(Request([], fileID, line), on: queue, handler: handler) { subscribe(from: sender, $0, $1) }
  }

  /// Calls `handler` with each message on the main actor, in order.
  ///
  /// If the main thread runs another event loop, give a `queue` that schedules work in that loop.
  public func observeOnMainActor<Message: HubMessage>(
    _ type: Message.Type, from sender: AnyObject? = nil, on queue: (any DeliveryQueue)? = nil, fileID: String = #fileID,
    line: Int = #line,
    handler: @escaping @MainActor (Message) -> Void
  ) -> KeyValueObservation {
    observe(
      type, from: sender, on: queue ?? MainActorQueue(), fileID: fileID, line: line,
      handler: MainActorQueue.adapt(handler))
  }

  /// Every message from now on, in order. The sequence also ends when the hub dies.
  public func messages<Message: HubMessage>(
    of type: Message.Type, from sender: AnyObject? = nil, bufferingPolicy: BufferingPolicy = .unbounded,
    fileID: String = #fileID, line: Int = #line
  ) -> ObservationSequence<Message> {
    ObservationSequence(bufferingPolicy) { send in
      subscribe(from: sender, Request([], fileID, line)) { send($0, false) }
    }
  }

  private func subscribe<Message: HubMessage>(
    from sender: AnyObject?, _ request: Request, _ handler: @escaping @Sendable (Message) -> Void
  ) -> Subscription {
    registry.add(.message(ObjectIdentifier(Message.self)), owner: nil, sender: sender, request) { handler($1) }
  }
}
