import Foundation
import Harness
import KVOKit

private struct Posted: HubMessage {
  let value: Int
}

private final class Listener: NoticeReceiver {
  func receive(_ notice: Notice) {
    tally(1)
  }
}

func hubWorkloads(_ peers: Peers) -> [Workload] {
  let target: Contestant.Target = .atMost(0.15, of: "NotificationCenter")
  let post = Workload(
    "post",
    [
      Contestant("KVOKit", target) { stopwatch in
        let (hub, sender): (NotificationHub, Listener) = (NotificationHub(), Listener())
        let observation: KeyValueObservation = hub.observe(Posted.self) { tally($0.value) }
        stopwatch.loop { hub.post(Posted(value: $0), from: sender) }
        observation.invalidate()
      },
      Contestant("NotificationCenter") { stopwatch in
        let poster = Poster()
        // The value goes beside the post, since building and casting a `userInfo` would cost more than posting.
        nonisolated(unsafe) var value: Int = 0
        let token: any NSObjectProtocol = poster.center.addObserver(forName: Poster.name, object: nil, queue: nil) {
          _ in tally(value)
        }
        stopwatch.loop { index in
          value = index
          poster.center.post(name: Poster.name, object: poster)
        }
        poster.center.removeObserver(token)
      },
    ] + peers.both("post"))

  let alone: Contestant.Target = .atMost(1.5, of: "alone")
  let crowded = Workload(
    "post a notice to its one receiver", checksum: { $0 },
    [
      notice("alone", target) { _, _, _ in },
      notice("among 10,000 of other names", alone) { hub, listener, index in
        hub.addReceiver(listener, name: "other \(index)", from: listener)
      },
      notice("among 10,000 of other senders", alone) { hub, listener, _ in
        hub.addReceiver(listener, name: "changed", from: listener)
      },
      Contestant("NotificationCenter") { stopwatch in
        let poster = Poster()
        let token: any NSObjectProtocol = poster.center.addObserver(forName: Poster.name, object: poster, queue: nil) {
          _ in tally(1)
        }
        stopwatch.loop { _ in poster.center.post(name: Poster.name, object: poster) }
        poster.center.removeObserver(token)
      },
    ])
  return [post, crowded]
}

private func notice(
  _ name: String, _ target: Contestant.Target, addOther: @escaping (NotificationHub, Listener, Int) -> Void
) -> Contestant {
  Contestant(name, target) { () -> (Stopwatch) -> Void in
    let (hub, receiver, sender): (NotificationHub, Listener, Listener) = (NotificationHub(), Listener(), Listener())
    let others: [Listener] = (0..<10_000).map { _ in Listener() }
    for (index, other) in others.enumerated() { addOther(hub, other, index) }
    hub.addReceiver(receiver, name: "changed", from: sender)
    return { stopwatch in
      stopwatch.loop { _ in hub.post(name: "changed", from: sender) }
      extendLifetime((receiver, others))
    }
  }
}
