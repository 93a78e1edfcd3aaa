import Harness
import KVOKit

/// What a property costs while nobody observes it. Each loop is written out, so that it compiles as a user's code would.
func accessWorkloads(_ peers: Peers) -> [Workload] {
  func contestant<Object: AnyObject>(
    _ name: String, _ target: Contestant.Target? = nil, _ make: @escaping () -> Object, _ result: KeyPath<Object, Int>,
    run: @escaping (Stopwatch, Object) -> Void
  ) -> Contestant {
    Contestant(name, target) { stopwatch in
      let object: Object = opaque(make())
      run(stopwatch, object)
      stopwatch.record(adding: object[keyPath: result])
    }
  }
  func formerlyObserved() -> Model {
    let model = Model()
    model.observe(\.a) { _, _ in }.invalidate()
    return model
  }
  // Of two loops with the same code, the compiler would make one a jump to the other, and so slower.
  @inline(never) func assign(_ watch: Stopwatch, _ model: Model) { watch.loop { model.a = $0 } }
  func generic() -> GenericModel<Int> { GenericModel(0) }
  let getting: Contestant.Target = .atMost(isDebugBuild ? 1.5 : 0.33, of: "Observation")
  let setting: Contestant.Target = .atMost(isDebugBuild ? 1 : 0.1, of: "Observation")
  let adding: Contestant.Target = .atMost(isDebugBuild ? 2 : 0.1, of: "Observation")

  let get: [Contestant?] = [
    contestant("KVOKit", getting, Model.init, \.a) { watch, model in watch.loop { _ in tally(model.a &+ 1) } },
    contestant("KVOKit, public class", nil, PublicModel.init, \.a) { watch, model in
      watch.loop { _ in tally(model.a &+ 1) }
    },
    contestant("plain property, public class", nil, PublicModel.init, \.a) { watch, model in
      watch.loop { _ in tally(model.plain &+ 1) }
    },
    contestant("KVOKit, `ObservationTrackable`", nil, BridgedModel.init, \.a) { watch, model in
      watch.loop { _ in tally(model.a &+ 1) }
    },
    contestant("KVOKit, unspecialised generic", nil, generic, \.a) { watch, model in
      watch.loop { _ in tally(model.getUnspecialised() &+ 1) }
    },
    contestant("KVOKit, `@Computed` and up to date", .atMost(0.5, of: "Observation"), Doubler.init, \.doubled) {
      watch, model in watch.loop { _ in tally(model.doubled &+ 1) }
    },
    contestant("floor", nil, Floor.init, \.a) { watch, model in watch.loop { _ in tally(model.a &+ 1) } },
    contestant("Observation", nil, Tracked.init, \.a) { watch, model in watch.loop { _ in tally(model.a &+ 1) } },
  ]
  let set: [Contestant?] = [
    contestant("KVOKit", setting, Model.init, \.a, run: assign),
    contestant("KVOKit, after the last observer left", setting, formerlyObserved, \.a, run: assign),
    contestant("KVOKit, public class", nil, PublicModel.init, \.a) { watch, model in watch.loop { model.a = $0 } },
    contestant("KVOKit, unspecialised generic", nil, generic, \.a) { watch, model in
      watch.loop { model.setUnspecialised($0) }
    },
    contestant("floor", nil, Floor.init, \.a) { watch, model in watch.loop { model.a = $0 } },
    contestant("Observation", nil, Tracked.init, \.a) { watch, model in watch.loop { model.a = $0 } },
    contestant("NotificationCenter", nil, Poster.init, \.a) { watch, model in watch.loop { model.a = $0 } },
  ]
  let add: [Contestant?] = [
    contestant("KVOKit", adding, Model.init, \.a) { watch, model in watch.loop { model.a += $0 } },
    contestant("floor", nil, Floor.init, \.a) { watch, model in watch.loop { model.a += $0 } },
    contestant("Observation", nil, Tracked.init, \.a) { watch, model in watch.loop { model.a += $0 } },
  ]
  return [
    Workload("get", checksum: { $0 }, get + peers.both("get")),
    Workload("set, unobserved", checksum: { $0 }, set + peers.both("set_unobserved")),
    Workload("`+=`, unobserved", add),
  ]
}
