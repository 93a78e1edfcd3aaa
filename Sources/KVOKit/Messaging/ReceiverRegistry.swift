/// The receivers of a hub or a subject, filed by topic and sender so that a post looks only at those that match it.
final class ReceiverRegistry: Sendable {
  enum Topic: Hashable {
    case message(ObjectIdentifier)
    case notice(String)
    case anyNotice
  }

  fileprivate struct Address: Hashable {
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

    /// The names last, since a lookup compares its address with every one that it passes.
    @inline(__always)
    static func == (lhs: Address, rhs: Address) -> Bool {
      lhs.topicHash == rhs.topicHash && lhs.sender == rhs.sender && lhs.topic == rhs.topic
    }

    /// What `Dictionary` calls. Its own hashing was a third of a post.
    func _rawHashValue(seed: Int) -> Int {
      WordKey(topicHash &+ (sender.map(Int.init(bitPattern:)) ?? 0) &* 31)._rawHashValue(seed: seed)
    }
  }

  /// A receiver's place in the registry. Ending it takes the receiver out. Unchecked because the lock guards `slot`.
  final class Registration: Subscription, @unchecked Sendable {
    /// Where the receiver is in its list.
    var slot: Int = 0
    private let address: Address
    private let registry: Locked<State>

    fileprivate init(_ request: Request, at address: Address, in registry: Locked<State>) {
      (self.address, self.registry) = (address, registry)
      super.init(request)
    }

    override func detach() {
      let removed: Receiver? = registry.withLock { $0.lists[address]?.remove(at: slot) }
      extendLifetime(removed)
    }
  }

  fileprivate struct State {
    var lists: [Address: ReceiverList] = [:]
    /// Some of these may have ended.
    var registrationsByOwner: [ObjectIdentifier: [Registration]] = [:]
    /// Whether a post need look for these at all. Each lookup costs about as much as the rest of a post.
    var hasSenderFilters: Bool = false
    var hasWildcards: Bool = false
    var sweeps: SweepSchedule = SweepSchedule()

    var receivers: [Receiver] { lists.values.flatMap(\.slots).compactMap { $0 } }

    @inline(__always)
    func collect(_ topic: Topic, sender: ObjectIdentifier?, into found: inout ReceiverList.Slots?) {
      var address = Address(topic)
      collect(at: address, into: &found)
      guard hasSenderFilters, sender != nil else { return }
      address.sender = sender
      collect(at: address, into: &found)
    }

    @inline(__always)
    private func collect(at address: Address, into found: inout ReceiverList.Slots?) {
      guard let slots: ReceiverList.Slots = lists[address]?.slots else { return }
      if let earlier: ReceiverList.Slots = found { found = ReceiverList.merge(earlier, slots) } else { found = slots }
    }
  }

  private let state: Locked<State> = Locked(State())

  deinit {
    for receiver in state.replace(with: State()).receivers { receiver.registration.end() }
  }

  /// All registrations for one topic must have the same `Event`.
  @discardableResult
  func add<Event>(
    _ topic: Topic, owner: AnyObject?, sender: AnyObject?, _ request: Request,
    handler: @escaping (_ owner: AnyObject, Event) -> Void
  ) -> Subscription {
    let address = Address(topic, sender: sender.map(ObjectIdentifier.init))
    let (registration, isSweepDue): (Registration, Bool) = state.withLock { [shared = state] state in
      // Made under the lock, so that each list is in the order of its ids.
      let registration = Registration(request, at: address, in: shared)
      let receiver = Receiver(registration, owner: owner, sender: sender, handler: handler)
      state.lists[address, default: ReceiverList()].append(receiver)
      if let owner { state.registrationsByOwner[ObjectIdentifier(owner), default: []].append(registration) }
      if sender != nil { state.hasSenderFilters = true }
      if topic == .anyNotice { state.hasWildcards = true }
      return (registration, state.sweeps.countInsertion())
    }
    if isSweepDue { sweep() }
    return registration
  }

  func removeAll(of owner: AnyObject) {
    let removed: [Registration]? = state.withLock {
      $0.registrationsByOwner.removeValue(forKey: ObjectIdentifier(owner))
    }
    for registration in removed ?? [] { registration.end() }
  }

  /// Calls the receivers that match a post, in the order of their registration.
  @inline(__always)
  func send<Event>(_ event: Event, about topic: Topic, from sender: ObjectIdentifier?) {
    if let receivers: ReceiverList.Slots = receivers(of: topic, from: sender) { Receiver.send(event, to: receivers) }
  }

  private func receivers(of topic: Topic, from sender: ObjectIdentifier?) -> ReceiverList.Slots? {
    state.withLock { state in
      var found: ReceiverList.Slots?
      state.collect(topic, sender: sender, into: &found)
      if state.hasWildcards, case .notice = topic { state.collect(.anyNotice, sender: sender, into: &found) }
      return found
    }
  }

  /// Ends the registrations of dead owners and senders, and forgets all that have ended.
  private func sweep() {
    // Outside the lock, since ending a registration releases the user's closure.
    for receiver in state.withLock({ $0.receivers }) where receiver.isOrphaned { receiver.registration.end() }
    state.withLock { state in
      state.registrationsByOwner = state.registrationsByOwner.compactMapValues { registrations in
        let live: [Registration] = registrations.filter { !$0.hasEnded }
        return live.isEmpty ? nil : live
      }
      state.lists = state.lists.filter { $0.value.count > 0 }
      state.sweeps.didSweep(leaving: state.lists.values.reduce(0) { $0 + $1.count })
    }
  }
}
