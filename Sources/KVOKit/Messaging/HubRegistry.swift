/// A hub's registrations, filed by topic and sender so that a post looks only at those that match it.
final class HubRegistry: Sendable {
  enum Topic: Hashable {
    case message(ObjectIdentifier)
    case notice(String)
    case anyNotice
  }

  private struct Address: Hashable {
    let topic: Topic
    /// Taken once for a post, however many addresses it looks up.
    let topicHash: Int
    var sender: ObjectIdentifier?

    init(_ topic: Topic, sender: ObjectIdentifier? = nil) {
      (self.topic, self.sender) = (topic, sender)
      switch topic {
      case .message(let type): topicHash = Int(bitPattern: type)
      case .notice(let name): topicHash = name.hashValue
      case .anyNotice: topicHash = 0
      }
    }

    /// What `Dictionary` calls. Its own hashing was a third of a post, and addresses are not for an attacker to choose.
    func _rawHashValue(seed: Int) -> Int {
      let bits = UInt64(UInt(bitPattern: topicHash ^ seed &+ (sender.map(Int.init(bitPattern:)) ?? 0) &* 31))
      let product: (high: UInt64, low: UInt64) = bits.multipliedFullWidth(by: 0x9E37_79B9_7F4A_7C15)
      return Int(truncatingIfNeeded: product.high ^ product.low)
    }
  }

  private struct State {
    var lists: [Address: SubscriptionList] = [:]
    /// By owner; those that a token keeps are under nil.
    var registrations: [ObjectIdentifier?: [Receiver]] = [:]
    /// Whether a post need look for these at all. Each lookup costs about as much as the rest of a post.
    var hasSenderFilters: Bool = false
    var hasWildcards: Bool = false
    var sweeps: SweepSchedule = SweepSchedule()

    func collect(at address: Address, sender: ObjectIdentifier?, into found: inout ContiguousArray<Subscription>) {
      if let members: ContiguousArray<Subscription> = lists[address]?.snapshot {
        found = found.isEmpty ? members : ContiguousArray((found + members).sorted { $0.id < $1.id })
      }
      guard hasSenderFilters, let sender else { return }
      var filtered: Address = address
      filtered.sender = sender
      collect(at: filtered, sender: nil, into: &found)
    }
  }

  private let state: Locked<State> = Locked(State())

  deinit {
    for list in state.replace(with: State()).lists.values { list.close() }
  }

  /// All registrations for one topic must have the same `Event`.
  @discardableResult
  func add<Event>(
    _ topic: Topic, owner: AnyObject?, sender: AnyObject?, _ request: Request,
    handler: @escaping (_ owner: AnyObject, Event) -> Void
  ) -> Subscription {
    let address = Address(topic, sender: sender.map(ObjectIdentifier.init))
    let (subscription, isSweepDue): (Subscription, Bool) = state.withLock { state in
      let list: SubscriptionList = state.lists[address] ?? SubscriptionList()
      let receiver = Receiver(request, in: list, owner: owner, sender: sender, handler: handler)
      state.lists[address] = list
      state.registrations[owner.map(ObjectIdentifier.init), default: []].append(receiver)
      if sender != nil { state.hasSenderFilters = true }
      if topic == .anyNotice { state.hasWildcards = true }
      return (receiver, state.sweeps.countInsertion())
    }
    if isSweepDue { sweep() }
    return subscription
  }

  func removeAll(of owner: AnyObject) {
    let removed: [Receiver] = state.withLock { $0.registrations.removeValue(forKey: ObjectIdentifier(owner)) } ?? []
    for receiver in removed { receiver.end() }
  }

  /// The subscriptions that match a post, in the order of their registration.
  func recipients(of topic: Topic, from sender: ObjectIdentifier?) -> ContiguousArray<Subscription> {
    let address = Address(topic)
    return state.withLock { state in
      var found: ContiguousArray<Subscription> = []
      state.collect(at: address, sender: sender, into: &found)
      if state.hasWildcards, case .notice = topic {
        state.collect(at: Address(.anyNotice), sender: sender, into: &found)
      }
      return found
    }
  }

  /// Ends the registrations of dead owners and senders, and forgets all that have ended.
  private func sweep() {
    // Outside the lock, since ending a receiver releases the user's closure.
    for receiver in state.withLock({ $0.registrations }).values.joined() where receiver.isOrphaned { receiver.end() }
    let former: State = state.withLock { state in
      let former: State = state
      state.registrations = state.registrations.compactMapValues { registrations in
        let live: [Receiver] = registrations.filter { !$0.hasEnded }
        return live.isEmpty ? nil : live
      }
      state.lists = state.lists.filter { $0.value.count > 0 }
      state.sweeps.didSweep(leaving: state.registrations.values.joined().count)
      return former
    }
    extendLifetime(former)
  }
}
