import Foundation
import Harness
import KVOKit

/// Starting and ending observations, and the objects themselves.
func lifetimeWorkloads(_ peers: Peers) -> [Workload] {
  let subscribe = Workload(
    "subscribe and cancel", checksum: { $0 },
    [
      Contestant("KVOKit", .atMost(1, of: "GObject")) { stopwatch in
        let model: Model = opaque(Model())
        stopwatch.loop { _ in
          let observation: KeyValueObservation = model.observe(\.a, options: [.old, .new]) {
            hear(old: $1.oldValue, new: $1.newValue)
          }
          tally(observation.isActive ? 1 : 0)
          observation.invalidate()
        }
      },
      Contestant("NotificationCenter") { stopwatch in
        let model = Poster()
        stopwatch.loop { _ in
          model.center.removeObserver(
            model.center.addObserver(forName: Poster.name, object: model, queue: nil) { _ in })
          tally(1)
        }
      },
    ] + peers.both("subscribe_and_cancel"))

  let create = Workload(
    "create and destroy, 4 Ints", checksum: { $0 },
    [
      Contestant("KVOKit", .atMost(0.33, of: "Observation")) { $0.loop { _ in tally(opaque(Model()).a + 1) } },
      Contestant("floor") { $0.loop { _ in tally(opaque(Floor()).a + 1) } },
      Contestant("Observation") { $0.loop { _ in tally(opaque(Tracked()).a + 1) } },
    ] + peers.both("create_and_destroy"))

  let orders: [(name: String, make: (Int) -> [Int])] = [
    ("oldest first", { Array(0..<$0) }), ("newest first", { (0..<$0).reversed() }), ("at random", shuffledNumbers),
  ]
  // Linear is 1 and quadratic 10. The allowance is for the larger one outgrowing the processor's caches.
  let cancel: [Workload] = orders.map { order in
    Workload(
      "cancel one of many, \(order.name)", checksum: { $0 },
      [cancelling(100_000, order.make, nil), cancelling(1_000_000, order.make, .atMost(2.5, of: "100,000 observers"))])
  }

  let rounds = Workload(
    "controller: observe and unobserve 10,000", checksum: { $0 },
    [controllerRound(1, nil), controllerRound(10, .atMost(1, of: "round 1"))])
  return [subscribe, create] + cancel + [rounds]
}

private func cancelling(_ count: Int, _ makeOrder: @escaping (Int) -> [Int], _ target: Contestant.Target?) -> Contestant
{
  Contestant("\(count.formatted()) observers", target, iterations: count) { stopwatch in
    let model = Model()
    let (observations, order): ([KeyValueObservation], [Int]) = (observe(model, times: count), makeOrder(count))
    stopwatch.loop { observations[order[$0 - 1]].invalidate() }
    stopwatch.record(adding: observations.count { !$0.isActive } - model.observationInfo.observerCount)
  }
}

private func controllerRound(_ round: Int, _ target: Contestant.Target?) -> Contestant {
  Contestant("round \(round)", target, iterations: 10_000) { stopwatch in
    let observer = Floor()
    let controller: KVOController<Floor> = KVOController(observer: observer, retainObserved: false)
    // Each round has new objects, and the stopwatch keeps the last.
    for _ in 1...round {
      let models: [Model] = (0..<stopwatch.iterations).map { _ in Model() }
      stopwatch.time {
        for model in models { controller.observe(model, keyPath: \.a, options: [.initial]) { _, _, _ in tally(1) } }
        for model in models { controller.unobserve(model) }
      }
    }
    extendLifetime(observer)
  }
}
