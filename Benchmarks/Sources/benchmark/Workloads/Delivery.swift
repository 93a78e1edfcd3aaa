import Foundation
import Harness
import KVOKit

/// Writes that observers hear, with the old and the new value where the library gives them.
func deliveryWorkloads(_ peers: Peers) -> [Workload] {
  let variants: [Contestant?] = [
    Contestant("KVOKit, on a subclass", .atMost(1.5, of: "floor")) { stopwatch in
      let model: SubclassModel = opaque(SubclassModel())
      let observation: KeyValueObservation = model.observe(\.a, options: [.old, .new]) {
        hear(old: $1.oldValue, new: $1.newValue)
      }
      stopwatch.loop { model.a = $0 }
      observation.invalidate()
    },
    Contestant("KVOKit, `+=`", .atMost(1.5, of: "floor")) { stopwatch in
      let model: Model = opaque(Model())
      let observations: [KeyValueObservation] = observe(model, times: 1)
      stopwatch.loop { _ in model.a += 1 }
      extendLifetime(observations)
    },
    Contestant("KVOKit, atomic", .atMost(3, of: "floor")) { stopwatch in
      writeAtomically { model in stopwatch.loop { model.a = $0 } }
    },
    Contestant("KVOKit, through a controller", .atMost(3, of: "floor")) { stopwatch in
      let (model, observer): (Model, Floor) = (opaque(Model()), Floor())
      let controller: KVOController<Floor> = KVOController(observer: observer)
      controller.observe(model, keyPath: \.a, options: [.old, .new]) { hear(old: $2.oldValue, new: $2.newValue) }
      stopwatch.loop { model.a = $0 }
      extendLifetime((controller, observer))
    },
    Contestant("KVOKit, unspecialised generic") { stopwatch in
      let model: GenericModel<Int> = opaque(GenericModel(0))
      let observation: KeyValueObservation = model.observe(\.a, options: [.old, .new]) {
        hear(old: $1.oldValue, new: $1.newValue)
      }
      stopwatch.loop { model.setUnspecialised($0) }
      observation.invalidate()
    },
  ]
  return [
    set(observers: 1, limit: 1.1, variants: variants, peers), set(observers: 10, limit: 1.25, peers),
    set(observers: 1_000, limit: 1.25, peers),
    Workload(
      "atomic set, an object for each thread",
      [
        writing("one thread", nil, threads: 1, writeAtomically(upTo:)),
        writing("two threads", .atMost(1.25, of: "one thread"), threads: 2, writeAtomically(upTo:)),
        // These show whether the machine had two whole cores to give.
        writing("floor, one thread", nil, threads: 1, writeFloor),
        writing("floor, two threads", .atMost(1.25, of: "floor, one thread"), threads: 2, writeFloor),
      ]),
  ]
}

func observe(_ model: Model, times: Int) -> [KeyValueObservation] {
  (0..<times).map { _ in model.observe(\.a, options: [.old, .new]) { hear(old: $1.oldValue, new: $1.newValue) } }
}

func floor(observers: Int) -> Contestant {
  Contestant("floor") { stopwatch in
    let model: Floor = opaque(Floor())
    for _ in 0..<observers { model.handlers.withLock { $0.append { hear(old: $0, new: $1) } } }
    stopwatch.loop { model.a = $0 }
  }
}

private func set(observers: Int, limit: Double, variants: [Contestant?] = [], _ peers: Peers) -> Workload {
  let own = Contestant("KVOKit", isDebugBuild ? .atMost(1.5, of: "Observation") : .atMost(limit, of: "floor")) {
    stopwatch in
    let model: Model = opaque(Model())
    let observations: [KeyValueObservation] = observe(model, times: observers)
    stopwatch.loop { model.a = $0 }
    extendLifetime(observations)
  }
  let observation = Contestant("Observation") { stopwatch in
    let model: Tracked = opaque(Tracked())
    trackingAgain(stopwatch, observers: observers, read: { model.a }, write: { model.a = $0 })
  }
  let center = Contestant("NotificationCenter") { stopwatch in
    let model = Poster()
    let tokens: [any NSObjectProtocol] = (0..<observers).map { _ in
      model.center.addObserver(forName: Poster.name, object: model, queue: nil) { notification in
        hear(old: notification.userInfo?["old"] as? Int, new: notification.userInfo?["new"] as? Int)
      }
    }
    stopwatch.loop { model.a = $0 }
    for token in tokens { model.center.removeObserver(token) }
  }
  return Workload(
    "set, \(observers.formatted()) observer\(observers == 1 ? "" : "s")", checksum: { observers * triangle($0) },
    [own] + variants + [floor(observers: observers), observation, center] + peers.both("set_observed", size: observers))
}

private func writeAtomically(_ write: (AtomicModel) -> Void) {
  let model: AtomicModel = opaque(AtomicModel())
  let observation: KeyValueObservation = model.observe(\.a, options: [.old, .new]) {
    hear(old: $1.oldValue, new: $1.newValue)
  }
  write(model)
  observation.invalidate()
}

@Sendable private func writeAtomically(upTo last: Int) {
  writeAtomically { model in
    for value in 1...last { model.a = value }
  }
}

@Sendable private func writeFloor(upTo last: Int) {
  let model: Floor = opaque(Floor())
  model.handlers.withLock { $0.append { hear(old: $0, new: $1) } }
  for value in 1...last { model.a = value }
}

/// Every thread does all the iterations, so without contention the time does not grow with their number.
private func writing(
  _ name: String, _ target: Contestant.Target?, threads: Int, _ write: @escaping @Sendable (_ last: Int) -> Void
) -> Contestant {
  Contestant(name, target, iterations: 200_000) { stopwatch in
    let iterations: Int = stopwatch.iterations
    stopwatch.time {
      onThreads(threads) {
        write(iterations)
        check(take_tally() == triangle(iterations), "a thread's observer missed a write")
      }
    }
    stopwatch.record(adding: triangle(iterations))
  }
}

func onThreads(_ count: Int, _ body: @escaping @Sendable () -> Void) {
  let group = DispatchGroup()
  for _ in 0..<count {
    group.enter()
    Thread.detachNewThread {
      body()
      group.leave()
    }
  }
  group.wait()
}
