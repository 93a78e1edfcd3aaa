/// A member of a subject's or a hub's list: a handler that several threads may call at once.
///
/// It is not generic over its event, since looking up such a type was a third of a post.
final class Receiver: ListedSubscription, @unchecked Sendable {
  /// The receiver ends when either of these has died.
  private let owner: WeakHandle?
  private let sender: WeakHandle?
  @exclusivity(unchecked) private var handler: Callback<UnsafeRawPointer>

  /// Creates the receiver and adds it to `list`, whose members must all take the same `Event`.
  ///
  /// - Parameter handler: Gets the owner, if there is one, and must not retain it.
  init<Event>(
    _ request: Request, in list: SubscriptionList, owner: AnyObject?, sender: AnyObject? = nil,
    handler: @escaping (_ owner: AnyObject, Event) -> Void
  ) {
    (self.owner, self.sender) = (owner.map(WeakHandle.init), sender.map(WeakHandle.init))
    self.handler = Callback { handler($0, $1.assumingMemoryBound(to: Event.self).pointee) }
    super.init(request, in: list)
    list.add(self)
  }

  var isOrphaned: Bool { owner?.isDead == true || sender?.isDead == true }

  /// Calls the members of a list that holds only receivers of this type of event.
  static func send<Event>(_ event: Event, to members: ContiguousArray<Subscription>) {
    withUnsafePointer(to: event) { event in
      Scheduler.withCurrent { scheduler in
        scheduler.unrecorded {
          members.forEachUnretained { unsafeDowncast($0, to: Receiver.self).receive(event) }
        }
      }
    }
  }

  private func receive(_ event: UnsafeRawPointer) {
    ifActive {
      // While the sender lives, no other object can have its address.
      guard sender?.isDead != true else { return end() }
      guard let owner else { return handler(self, event) }
      if let object: AnyObject = owner.object { handler(object, event) } else { end() }
    }
  }

  override func releaseHandler() {
    handler.release()
  }
}
