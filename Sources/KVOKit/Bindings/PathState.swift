/// Which observable properties one read of a path touched, and when each was last stored.
struct PathState: Sendable {
  private typealias Input = PathTrace.Input

  private let inputs: [Input]
  private let linkedEnd: (any AnyObject & Sendable)?
  /// When the path was read. That is after every earlier store on its thread, and before every later one.
  let readTime: StoreTime
  /// Whether the path ends in an observable property, rather than in something computed from those.
  let isStored: Bool

  static func read<Root: AnyObject, Value>(_ keyPath: KeyPath<Root, Value>, of root: Root)
    -> (value: Value, state: PathState)
  {
    let (value, trace): (Value, PathTrace) = PathTrace.read(keyPath, of: root)
    let now = StoreTime(thread: trace.thread, tick: trace.time)
    return (
      value, PathState(inputs: trace.inputs, linkedEnd: trace.linkedEnd, readTime: now, isStored: trace.endsInInput)
    )
  }

  func wasWritten(since earlier: PathState?) -> Bool {
    inputs != earlier?.inputs
  }

  /// Whether the links still lead to the same property, and that has not been stored.
  func hasSameEnd(as earlier: PathState?) -> Bool {
    linkedEnd != nil && linkedEnd === earlier?.linkedEnd && inputs.last == earlier?.inputs.last
  }

  /// Whether only one thread at a time can write to what the path reads.
  var isConfined: Bool { !inputs.isEmpty && inputs.allSatisfy { !$0.isShared } }

  /// Whether any thread may read the path.
  var isShared: Bool { !inputs.isEmpty && inputs.allSatisfy(\.isShared) }

  /// Whether the thread that read the path also made the latest store to each input.
  var wasWrittenHere: Bool { !inputs.isEmpty && inputs.allSatisfy { $0.time != nil } }

  /// Whether undo has just restored the value.
  var isRestored: Bool { inputs.suffix(isStored ? 1 : inputs.count).contains(where: Self.isRestored) }

  /// Whether undo has made every write since `earlier`.
  func wasOnlyRestored(since earlier: PathState?) -> Bool {
    inputs.contains(where: Self.isRestored)
      && sharedInputs(with: earlier).allSatisfy { $0 == $1 || Self.isRestored($0) }
  }

  private static func isRestored(_ input: Input) -> Bool {
    RestoredStores.contains(input.node, storeCount: input.version.storeCount)
  }

  /// Whether some property was stored twice, which is how a `didSet` that corrects a value shows.
  func wasRewritten(since earlier: PathState) -> Bool {
    sharedInputs(with: earlier).contains { $0.version.storeCount &- $1.version.storeCount > 1 }
  }

  /// When the latest write since `earlier` was made. If that is not known, it counts as made just now.
  func timeOfLastWrite(since earlier: PathState?) -> StoreTime {
    let ticks: [UInt64] = sharedInputs(with: earlier).filter { $0 != $1 }.map { now, _ in now.time ?? readTime.tick }
    return StoreTime(thread: readTime.thread, tick: min(ticks.max() ?? .max, readTime.tick))
  }

  /// Each input beside its earlier state, up to where the two reads took different routes.
  private func sharedInputs(with earlier: PathState?) -> [(Input, Input)] {
    zip(inputs, earlier?.inputs ?? []).prefix { $0.node == $1.node }
  }
}
