import Harness

#if MACROS
  import KVOKitMacros

  @KeyValueObservable
  final class MacroModel {
    var a: Int = 0
    var limited: Int = 0 { didSet { if limited < 0 { limited = 0 } } }
    weak var link: MacroModel?
  }

  final class MacroTwin: KeyValueObservable {
    @Observed var a: Int = 0
    @Observed var limited: Int = 0 { didSet { if limited < 0 { limited = 0 } } }
    @ObservedWeak var link: MacroTwin?
  }

  /// A class with `@KeyValueObservable`, against its twin with wrappers. Each loop is written out, as a user's would be.
  func macroWorkloads() -> [Workload] {
    func macro(against twin: String = "KVOKit, wrappers", _ run: @escaping (Stopwatch, MacroModel) -> Void)
      -> Contestant
    {
      Contestant("KVOKit, macro", .atMost(1.05, of: twin)) { stopwatch in run(stopwatch, opaque(MacroModel())) }
    }
    func twin(_ name: String = "KVOKit, wrappers", _ run: @escaping (Stopwatch, MacroTwin) -> Void) -> Contestant {
      Contestant(name) { stopwatch in run(stopwatch, opaque(MacroTwin())) }
    }
    /// Times the writes while one observer adds up the new values.
    func observing<Root: KeyValueObservable>(_ keyPath: KeyPath<Root, Int>, of root: Root, _ writes: () -> Void) {
      withExtendedLifetime(root.observe(keyPath) { _, change in tally(change.newValue ?? 0) }, writes)
    }
    let batched: String = "KVOKit, wrappers and a batch"

    return [
      Workload(
        "macro: get", checksum: { $0 },
        [
          twin { watch, model in watch.loop { _ in tally(model.a &+ 1) } },
          macro { watch, model in watch.loop { _ in tally(model.a &+ 1) } },
        ]),
      Workload(
        "macro: set, unobserved", checksum: { $0 },
        [
          twin { watch, model in
            watch.loop { model.a = $0 }
            watch.record(adding: model.a)
          },
          macro { watch, model in
            watch.loop { model.a = $0 }
            watch.record(adding: model.a)
          },
        ]),
      Workload(
        "macro: set, 1 observer",
        [
          twin { watch, model in observing(\.a, of: model) { watch.loop { model.a = $0 } } },
          macro { watch, model in observing(\.a, of: model) { watch.loop { model.a = $0 } } },
        ]),
      Workload(
        "macro: set and get a weak link", checksum: { $0 },
        [
          twin { watch, model in
            watch.loop { _ in
              model.link = model
              tally(model.link == nil ? 0 : 1)
            }
          },
          macro { watch, model in
            watch.loop { _ in
              model.link = model
              tally(model.link == nil ? 0 : 1)
            }
          },
        ]),
      Workload(
        "macro: get with `didSet`", checksum: { $0 },
        [
          twin { watch, model in watch.loop { _ in tally(model.limited &+ 1) } },
          macro { watch, model in watch.loop { _ in tally(model.limited &+ 1) } },
        ]),
      // The macro makes a write and its `didSet` one change, for which the twin needs a batch.
      Workload(
        "macro: set with `didSet`, unobserved", checksum: { $0 },
        [
          twin(batched) { watch, model in
            watch.loop { value in withBatchedChanges { model.limited = value } }
            watch.record(adding: model.limited)
          },
          twin { watch, model in
            watch.loop { model.limited = $0 }
            watch.record(adding: model.limited)
          },
          macro(against: batched) { watch, model in
            watch.loop { model.limited = $0 }
            watch.record(adding: model.limited)
          },
        ]),
      Workload(
        "macro: set with `didSet`, 1 observer",
        [
          twin(batched) { watch, model in
            observing(\.limited, of: model) { watch.loop { value in withBatchedChanges { model.limited = value } } }
          },
          twin { watch, model in observing(\.limited, of: model) { watch.loop { model.limited = $0 } } },
          macro(against: batched) { watch, model in
            observing(\.limited, of: model) { watch.loop { model.limited = $0 } }
          },
        ]),
    ]
  }
#else
  /// The rows for the macro need `KVOKIT_SWIFT_SYNTAX`, so that the benchmark never fetches anything.
  func macroWorkloads() -> [Workload] { [] }
#endif
