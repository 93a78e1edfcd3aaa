import Harness
import KVOKit
import Synchronization

private final class Guarded: Sendable {
  let value: Mutex<Int> = Mutex(0)
}

/// What it costs to change shared state in one step, with no observer and no other thread.
func atomicWorkloads() -> [Workload] {
  func atomic(_ name: String, _ target: Contestant.Target? = nil, run: @escaping (Stopwatch, AtomicModel) -> Void)
    -> Contestant
  {
    Contestant(name, target) { stopwatch in
      let model: AtomicModel = opaque(AtomicModel())
      run(stopwatch, model)
      stopwatch.record(adding: model.a)
    }
  }
  let add: [Contestant?] = [
    atomic("KVOKit", .atMost(2, of: "KVOKit, `withLock`")) { watch, model in watch.loop { model.a += $0 } },
    atomic("KVOKit, `withLock`") { watch, model in watch.loop { step in model.withLock(\.$a) { $0 += step } } },
    Contestant("`Mutex`") { watch in
      let guarded: Guarded = opaque(Guarded())
      watch.loop { step in guarded.value.withLock { $0 += step } }
      watch.record(adding: guarded.value.withLock { $0 })
    },
  ]
  let transfer: [Contestant?] = [
    atomic("KVOKit") { watch, target in
      let source: AtomicModel = opaque(AtomicModel())
      watch.loop { amount in withLocks(source, \.$a, target, \.$a) { ($0, $1) = ($0 - amount, $1 + amount) } }
      check(source.a == -target.a, "a transfer was not whole")
    },
    Contestant("`Mutex`, nested") { watch in
      let (source, target): (Guarded, Guarded) = (opaque(Guarded()), opaque(Guarded()))
      watch.loop { amount in
        source.value.withLock { from in target.value.withLock { to in (from, to) = (from - amount, to + amount) } }
      }
      watch.record(adding: target.value.withLock { $0 })
    },
  ]
  return [Workload("atomic `+=`", add), Workload("`withLocks`, two properties", transfer)]
}
