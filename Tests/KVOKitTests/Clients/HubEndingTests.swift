import KVOKit
import Testing

private struct Ping: HubMessage {}

struct HubEndingTests {
  private let hub: NotificationHub = NotificationHub()
  private let census: Census = Census()

  @Test(arguments: 0..<UInt64(5))
  func observationsEndInAnyOrderAndReleaseTheirHandlersAtOnce(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let (heard, sender) = (Log<Int>(), Counter())
    var live: [(number: Int, observation: KeyValueObservation)] = []
    for number in 0..<600 {
      // The list grows and shrinks by turns, so that it is compacted again and again.
      if live.isEmpty || random.below(10) < (number / 100 % 2 == 0 ? 8 : 2) {
        let observation = hub.observe(Ping.self, from: random.below(3) == 0 ? sender : nil) {
          [member = census.member()] _ in
          member.keep()
          heard.add(number)
        }
        live.append((number, observation))
      } else {
        live.remove(at: random.below(live.count)).observation.invalidate()
      }
      #expect(census.living == live.count)
      hub.post(Ping(), from: sender)
      #expect(heard.take() == live.map(\.number))
    }
  }

  @Test func aHandlerThatEndsDuringAPostIsNotCalledAndIsReleasedByTheEndOfIt() {
    let (heard, observations) = (Log<Int>(), Log<KeyValueObservation>())
    for number in 0..<10 {
      let observation = hub.observe(Ping.self) { [member = census.member()] _ in
        for observation in observations.entries { observation.invalidate() }
        member.keep()
        heard.add(number)
      }
      observations.add(observation)
    }
    hub.post(Ping())
    #expect(heard.entries == [0] && census.living == 0)
  }

  @Test func threadsMayPostWhileOthersComeAndGo() {
    let calls = Counter()
    let lasting = hub.observe(Ping.self) { _ in calls.increment() }
    runTogether(threads: 4) { [hub, census] _ in
      for _ in 0..<500 {
        let passing = hub.observe(Ping.self) { [member = census.member()] _ in member.keep() }
        hub.post(Ping())
        passing.invalidate()
      }
    }
    #expect(calls.count == 2_000 && census.living == 0)
    lasting.invalidate()
  }
}
