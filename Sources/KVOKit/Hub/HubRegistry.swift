/// A hub's registrations, filed by topic and sender so that a post looks only at those that match it.
final class HubRegistry: Sendable {
  enum Topic: Hashable {
    case message(ObjectIdentifier)
    case notice(String)
    case anyNotice
  }

  private struct Address: Hashable {
    let topic: Topic
    let sender: ObjectIdentifier?
  }

  /// A subscription, and what tells when it can never be called again.
  private struct Registration {
    let subscription: Subscription
    let owner: Weak<AnyObject>?
    let sender: Weak<AnyObject>?

    var isDead: Bool { owner.map { $0.object == nil } == true || sender.map { $0.object == nil } == true }
  }

  private struct State {
    var lists: [Address: SubscriptionList] = [:]
    /// By owner; those that a token keeps are under nil.
    var registrations: [ObjectIdentifier?: [Registration]] = [:]
    /// Whether a post need look for these at all. Each lookup costs about as much as the rest of a post.
    var hasSenderFilters: Bool = false
    var hasWildcards: Bool = false
    var sweeps: SweepSchedule = SweepSchedule()
  }

  private let state: Locked<State> = Locked(State())

  deinit {
    for list in state.replace(with: State()).lists.values { list.close() }
  }

  /// All registrations for one topic must have the same `Event`.
  ///
  /// - Parameter handler: Must not retain the owner, and returns false once it has died.
  @discardableResult
  func add<Event>(
    _ topic: Topic, owner: AnyObject?, sender: AnyObject?, _ request: Request, handler: @escaping (Event) -> Bool
  ) -> Subscription {
    let address = Address(topic: topic, sender: sender.map(ObjectIdentifier.init))
    let weakSender: Weak<AnyObject>? = sender.map(Weak.init)
    // While the sender lives, no other object can have its address.
    let filtered: (Event) -> Bool = weakSender.map { sender in { sender.object != nil && handler($0) } } ?? handler

    let (subscription, isSweepDue): (Subscription, Bool) = state.withLock { state in
      let list: SubscriptionList = state.lists[address] ?? SubscriptionList()
      let receiver: Receiver<Event> = Receiver(request, in: list, handler: filtered)
      state.lists[address] = list
      state.registrations[owner.map(ObjectIdentifier.init), default: []].append(
        Registration(subscription: receiver, owner: owner.map(Weak.init), sender: weakSender))
      if sender != nil { state.hasSenderFilters = true }
      if topic == .anyNotice { state.hasWildcards = true }
      return (receiver, state.sweeps.countInsertion())
    }
    if isSweepDue { sweep() }
    return subscription
  }

  func removeAll(of owner: AnyObject) {
    let removed: [Registration] = state.withLock { $0.registrations.removeValue(forKey: ObjectIdentifier(owner)) } ?? []
    for registration in removed { registration.subscription.end() }
  }

  /// The subscriptions that match a post, in the order of their registration.
  func recipients(of topic: Topic, from sender: AnyObject?) -> ContiguousArray<Subscription> {
    state.withLock { state in
      var found: ContiguousArray<Subscription> = []
      func collect(_ topic: Topic) {
        for filter in 0...(state.hasSenderFilters && sender != nil ? 1 : 0) {
          let address = Address(topic: topic, sender: filter == 0 ? nil : sender.map(ObjectIdentifier.init))
          guard let members: ContiguousArray<Subscription> = state.lists[address]?.snapshot else { continue }
          found = found.isEmpty ? members : ContiguousArray((found + members).sorted { $0.id < $1.id })
        }
      }
      collect(topic)
      if state.hasWildcards, case .notice = topic { collect(.anyNotice) }
      return found
    }
  }

  /// Ends the registrations of dead owners and senders, and forgets all that have ended.
  private func sweep() {
    // Outside the lock: looking at a weak reference can make this thread the last to release its object.
    for registration in state.withLock({ $0.registrations }).values.joined() where registration.isDead {
      registration.subscription.end()
    }
    let former: State = state.withLock { state in
      let former: State = state
      state.registrations = state.registrations.compactMapValues { registrations in
        let live: [Registration] = registrations.filter { !$0.subscription.hasEnded }
        return live.isEmpty ? nil : live
      }
      state.lists = state.lists.filter { $0.value.count > 0 }
      state.sweeps.didSweep(leaving: state.registrations.values.joined().count)
      return former
    }
    extendLifetime(former)
  }
}
