import KVOKit
import Testing

private struct Sold: HubMessage {
  let seat: Int
}

private struct Refunded: HubMessage {}

private final class Listener: NoticeReceiver {
  private let name: String
  private let log: Log<String>

  init(_ name: String = "", _ log: Log<String> = Log()) {
    (self.name, self.log) = (name, log)
  }

  func receive(_ notice: Notice) {
    log.add(name + (notice.userInfo["seat"].map { " \($0)" } ?? ""))
  }
}

/// Address Sanitizer sets freed memory aside, so under it no address comes back.
private func allocatorReusesAddresses() -> Bool {
  let hub = NotificationHub()
  let addresses: [ObjectIdentifier] = (0..<100).map { _ in
    let sender = Counter()
    // Passed on, so that the optimiser cannot put it on the stack.
    hub.post(Refunded(), from: sender)
    return ObjectIdentifier(sender)
  }
  return Set(addresses).count < addresses.count
}

struct HubTests {
  private let hub: NotificationHub = NotificationHub()
  private let heard: Log<String> = Log()
  private let office: Counter = Counter()
  private let kiosk: Counter = Counter()

  @Test func messagesAreMatchedByTypeAndSender() {
    let owner = Listener()
    hub.addObserver(owner, for: Sold.self, from: office) { [heard] in heard.add("office \($1.seat)") }
    let observation = hub.observe(Sold.self) { [heard] in heard.add("any \($0.seat)") }
    hub.post(Sold(seat: 1), from: office)
    hub.post(Sold(seat: 2), from: kiosk)
    hub.post(Sold(seat: 3))
    hub.post(Refunded(), from: office)
    #expect(heard.entries == ["office 1", "any 1", "any 2", "any 3"])
    extendLifetime((owner, observation))
  }

  @Test func noticesArriveInRegistrationOrderWildcardsIncluded() {
    let filters: [(String?, Counter?)] = [
      (nil, office), ("sold", nil), (nil, nil), ("sold", office), ("other", nil), ("sold", kiosk), ("sold", nil),
    ]
    let listeners: [Listener] = filters.indices.map { Listener("\($0)", heard) }
    for (listener, (name, sender)) in zip(listeners, filters) { hub.addReceiver(listener, name: name, from: sender) }
    hub.post(name: "sold", from: office, userInfo: ["seat": 4])
    #expect(heard.take() == ["0 4", "1 4", "2 4", "3 4", "6 4"])
    hub.post(name: "other")
    #expect(heard.take() == ["2", "4"])
    extendLifetime(listeners)
  }

  @Test func removingAnObserverRemovesBothFormsAndReleasesItsHandlers() {
    let (listener, census) = (Listener("notice", heard), Census())
    hub.addReceiver(listener, name: nil)
    hub.addObserver(listener, for: Sold.self) { [member = census.member()] _, _ in member.keep() }
    hub.removeObserver(listener)
    hub.post(name: "sold")
    #expect(heard.entries == [] && census.living == 0)
  }

  @Test func neitherObserversNorSendersAreRetained() {
    var (sender, observer): (Counter?, Listener?) = (Counter(), Listener("dead", heard))
    let areGone: () -> Bool = { [weak sender, weak observer] in sender == nil && observer == nil }
    hub.addReceiver(observer!, name: "sold")
    hub.addObserver(observer!, for: Sold.self, from: sender) { _, _ in }
    (sender, observer) = (nil, nil)
    hub.post(name: "sold")
    #expect(areGone() && heard.entries == [])
  }

  /// A registration may keep a dead sender's address reserved for a while, so this goes on until addresses come back.
  @Test(.enabled(if: allocatorReusesAddresses()))
  func aNewSenderAtAnOldAddressMatchesOnlyItsOwnRegistration() {
    let owner = Listener()
    var addresses: Set<ObjectIdentifier> = []
    var reuses: Int = 0
    for seat in 0..<10_000 where reuses < 50 {
      let sender = Counter()
      if !addresses.insert(ObjectIdentifier(sender)).inserted { reuses += 1 }
      hub.addObserver(owner, for: Sold.self, from: sender) { [heard] _, _ in heard.add("\(seat)") }
      hub.post(Sold(seat: seat), from: sender)
      #expect(heard.take() == ["\(seat)"])
    }
    #expect(reuses == 50)
    extendLifetime(owner)
  }

  @Test func registrationsOfTheDeadDoNotPileUpThoughNothingIsPosted() {
    let (owner, census) = (Listener(), Census())
    for _ in 0..<2_000 {
      hub.addObserver(Listener(), for: Refunded.self) { [member = census.member()] _, _ in member.keep() }
      hub.addObserver(owner, for: Refunded.self, from: Counter()) { [member = census.member()] _, _ in member.keep() }
    }
    #expect(census.living <= 32)
    extendLifetime(owner)
  }

  @Test func aHandlerMayPostRegisterAndRemove() {
    let (added, removed, owner) = (Listener("added", heard), Listener("removed", heard), Listener())
    hub.addObserver(owner, for: Sold.self) { [unowned hub, heard] _, message in
      hub.removeObserver(removed)
      hub.addObserver(added, for: Sold.self) { [heard] in heard.add("added \($1.seat)") }
      if message.seat == 1 { hub.post(Sold(seat: 2)) }
    }
    hub.addObserver(removed, for: Sold.self) { [heard] _, _ in heard.add("removed") }
    hub.post(Sold(seat: 1))
    #expect(heard.entries == ["added 2"])
    extendLifetime(owner)
  }

  @MainActor @Test func messagesReachQueuesTheMainActorAndSequencesInOrder() async {
    var hub: NotificationHub? = NotificationHub()
    let (queue, done) = (ManualQueue(), Signal())
    var onMain: [Int] = []
    let observations: [KeyValueObservation?] = [
      hub?.observe(Sold.self, on: queue) { [heard] in heard.add("\($0.seat)") },
      hub?.observeOnMainActor(Sold.self) { message in
        onMain.append(message.seat)
        if onMain.count == 3 { done.fire() }
      },
    ]
    let messages: ObservationSequence<Sold>? = hub?.messages(of: Sold.self)
    for seat in 1...3 { hub?.post(Sold(seat: seat)) }
    hub = nil
    queue.runAll()
    await done.wait()
    #expect(heard.entries == ["1", "2", "3"] && onMain == [1, 2, 3])
    var seats: [Int] = []
    for await message in messages! { seats.append(message.seat) }
    #expect(seats == [1, 2, 3])
    extendLifetime(observations)
  }
}
