/// Which observable properties one read of a path touched, and when each was last stored.
struct PathState: Sendable {
  private struct Input: Equatable {
    let property: ObjectIdentifier
    /// Nil for an atomic property, whose last store may have been made by another thread's clock.
    let tick: UInt?
    let storeCount: UInt
  }

  private let inputs: [Input]
  /// When the path was read. That is after every earlier store on its thread, and before every later one.
  let readTime: StoreTime
  /// Whether the path ends in an observable property, rather than in something computed from those.
  let isStored: Bool

  /// The one place where bindings look inside the engine.
  static func read<Root, Value>(_ keyPath: KeyPath<Root, Value>, of root: Root) -> (value: Value, state: PathState) {
    let scheduler: Scheduler = .current
    func readPath() -> Value { root[keyPath: keyPath] }
    return scheduler.record(readPath) { value, recorder in
      let inputs: [Input] = recorder.touches.map { touch in
        let property: PropertyObservers = touch.source.observers
        let tick: UInt? = property.isAtomic ? nil : property.lastStoreTick.load(ordering: .relaxed)
        return Input(property: touch.property, tick: tick, storeCount: touch.version)
      }
      let now = StoreTime(thread: scheduler.id, tick: scheduler.nextTick())
      let isStored: Bool = recorder.terminal(of: KeyPathShape(keyPath)) != nil
      return (value, PathState(inputs: inputs, readTime: now, isStored: isStored))
    }
  }

  func wasWritten(since earlier: PathState?) -> Bool {
    inputs != earlier?.inputs
  }

  /// Whether some property was stored twice, which is how a `didSet` that corrects a value shows.
  func wasRewritten(since earlier: PathState) -> Bool {
    sharedInputs(with: earlier).contains { $0.storeCount &- $1.storeCount > 1 }
  }

  /// When the latest write since `earlier` was made. If that is not known, it counts as made just now.
  func timeOfLastWrite(since earlier: PathState?) -> StoreTime {
    let ticks: [UInt] = sharedInputs(with: earlier).filter { $0 != $1 }.map { now, _ in now.tick ?? readTime.tick }
    return StoreTime(thread: readTime.thread, tick: min(ticks.max() ?? .max, readTime.tick))
  }

  /// Each input beside its earlier state, up to where the two reads took different routes.
  private func sharedInputs(with earlier: PathState?) -> [(Input, Input)] {
    zip(inputs, earlier?.inputs ?? []).prefix { $0.property == $1.property }
  }
}
