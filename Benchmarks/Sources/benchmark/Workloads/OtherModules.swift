import Dispatch
import Harness
import KVOKit
import ModelModule

/// Mutations in place of properties that another module declares, on a plain thread and in a task.
func otherModuleWorkloads() -> [Workload] {
  let afterTask = Workload(
    "observed set, after a task's `+=`",
    [
      Contestant("KVOKit", .atMost(1.1, of: "floor")) { stopwatch in
        inTask { opaque(OpenModel()).a += 1 }
        let model: Model = opaque(Model())
        let observations: [KeyValueObservation] = observe(model, times: 1)
        stopwatch.loop { model.a = $0 }
        extendLifetime(observations)
      },
      floor(observers: 1),
    ])
  return mutations(named: "from another module") { $0() }
    + mutations(named: "from another module, in a task", run: inTask)
    + [afterTask]
}

private func mutations(named place: String, run: @escaping (@escaping () -> Void) -> Void) -> [Workload] {
  func contestant<Object: AnyObject>(
    _ name: String, _ make: @escaping () -> Object, mutate: @escaping (Stopwatch, Object) -> Int
  ) -> Contestant {
    Contestant(name, name == "Observation" ? nil : .atMost(0.33, of: "Observation")) { stopwatch in
      run { stopwatch.record(adding: mutate(stopwatch, opaque(make()))) }
    }
  }
  let add: [Contestant?] = [
    contestant("KVOKit", FinalModel.init) { watch, model in
      watch.loop { model.a += $0 }
      return model.a
    },
    contestant("KVOKit, not final", OpenModel.init) { watch, model in
      watch.loop { model.a += $0 }
      return model.a
    },
    contestant("Observation", TrackedModel.init) { watch, model in
      watch.loop { model.a += $0 }
      return model.a
    },
  ]
  let append: [Contestant?] = [
    contestant("KVOKit", FinalModel.init) { watch, model in
      watch.loop { model.items.append($0) }
      return model.items.reduce(0, +)
    },
    contestant("KVOKit, not final", OpenModel.init) { watch, model in
      watch.loop { model.items.append($0) }
      return model.items.reduce(0, +)
    },
    contestant("Observation", TrackedModel.init) { watch, model in
      watch.loop { model.items.append($0) }
      return model.items.reduce(0, +)
    },
  ]
  return [Workload("`+=` \(place)", add), Workload("`append` \(place)", append)]
}

private func inTask(_ body: @escaping () -> Void) {
  // This thread only waits meanwhile.
  nonisolated(unsafe) let body: () -> Void = body
  let finished = DispatchSemaphore(value: 0)
  Task.detached {
    body()
    finished.signal()
  }
  finished.wait()
}
