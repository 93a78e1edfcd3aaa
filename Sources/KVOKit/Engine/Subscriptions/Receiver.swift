/// A member of a subject's or a hub's list: a handler that several threads may call at once.
final class Receiver<Event>: ListedSubscription, @unchecked Sendable {
  /// Returns false once there is nobody left to hear.
  private var handler: ((Event) -> Bool)?

  /// Creates the receiver and adds it to `list`.
  init(_ request: Request, in list: SubscriptionList, handler: @escaping (Event) -> Bool) {
    self.handler = handler
    super.init(request, in: list)
    list.add(self)
  }

  /// Calls the members of a list that holds only receivers of this type.
  static func send(_ event: Event, to members: ContiguousArray<Subscription>) {
    Scheduler.current.unrecorded {
      for member in members {
        let receiver: Receiver = unsafeDowncast(member, to: Receiver.self)
        receiver.ifActive {
          if receiver.handler?(event) == false { receiver.end() }
        }
      }
    }
  }

  override func releaseHandler() {
    handler = nil
  }
}
