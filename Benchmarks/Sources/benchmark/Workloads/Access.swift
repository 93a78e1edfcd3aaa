import Harness
import KVOKit

/// What a property costs while nobody observes it.
func accessWorkloads(_ peers: Peers) -> [Workload] {
  // Inlined, so that each contestant's access is compiled in place, as a user's would be.
  @inline(__always)
  func contestant<Object: AnyObject>(
    _ name: String, _ target: Contestant.Target? = nil, _ make: @escaping () -> Object,
    step: @escaping (Object, Int) -> Void, result: @escaping (Object) -> Int
  ) -> Contestant {
    Contestant(name, target) { stopwatch in
      let object: Object = opaque(make())
      stopwatch.loop { step(object, $0) }
      stopwatch.record(adding: result(object))
    }
  }
  func formerlyObserved() -> Model {
    let model = Model()
    model.observe(\.a) { _, _ in }.invalidate()
    return model
  }
  let tenth: Contestant.Target = .atMost(0.1, of: "Observation")

  return [
    Workload(
      "get", checksum: { $0 },
      [
        contestant("KVOKit", .atMost(0.33, of: "Observation"), Model.init, step: { model, _ in tally(model.a &+ 1) }, result: \.a),
        contestant("KVOKit, `ObservationTrackable`", nil, BridgedModel.init, step: { model, _ in tally(model.a &+ 1) }, result: \.a),
        contestant("floor", nil, Floor.init, step: { model, _ in tally(model.a &+ 1) }, result: \.a),
        contestant("Observation", nil, Tracked.init, step: { model, _ in tally(model.a &+ 1) }, result: \.a),
      ] + peers.both("get")),
    Workload(
      "set, unobserved", checksum: { $0 },
      [
        contestant("KVOKit", tenth, Model.init, step: { $0.a = $1 }, result: \.a),
        contestant("KVOKit, after the last observer left", tenth, formerlyObserved, step: { $0.a = $1 }, result: \.a),
        contestant("KVOKit, unspecialised generic", nil, { GenericModel(0) }, step: { $0.setUnspecialised($1) }, result: \.a),
        contestant("floor", nil, Floor.init, step: { $0.a = $1 }, result: \.a),
        contestant("Observation", nil, Tracked.init, step: { $0.a = $1 }, result: \.a),
        contestant("NotificationCenter", nil, Poster.init, step: { $0.a = $1 }, result: \.a),
      ] + peers.both("set_unobserved")),
    Workload(
      "`+=`, unobserved",
      [
        contestant("KVOKit", tenth, Model.init, step: { $0.a += $1 }, result: \.a),
        contestant("floor", nil, Floor.init, step: { $0.a += $1 }, result: \.a),
        contestant("Observation", nil, Tracked.init, step: { $0.a += $1 }, result: \.a),
      ]),
  ]
}
