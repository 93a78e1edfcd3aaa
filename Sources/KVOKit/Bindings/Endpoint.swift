/// What all the bindings to and from one property of one object know about its value: where it came from.
///
/// A write from outside starts a *wave*, and bindings pass that wave on. In one wave each endpoint accepts values from
/// one binding only, and its origin from none. So nothing echoes and every ring settles, without comparing values.
final class Endpoint: Sendable {
  struct Wave: Equatable {
    /// The outside write that began it all. A correction starts a new wave with the same cause.
    let cause: Subscription.ID
    let id: Subscription.ID
  }

  /// Stands for the state of a path: the same for two reads only if nothing that it touches was written in between.
  struct Fingerprint: Equatable {
    fileprivate var properties: [ObjectIdentifier] = []
    fileprivate var versions: [UInt] = []
  }

  enum Outcome {
    case stored
    /// The setter wrote nothing, and the value differs from the one given.
    case ignored
  }

  private struct State {
    var wave: Wave?
    /// The binding that wrote in that wave, or nil if the wave began here.
    var writer: Subscription.ID?
    var fingerprint: Fingerprint?
    /// Whether any binding reads from here. If none does, nobody asks where the value came from.
    var isWatched: Bool = false
    /// Two sides that keep correcting each other would never settle, so each corrects once for each cause.
    var lastCorrectedCause: Subscription.ID?
  }

  private static let table: ObjectTable<KeyPathShape, Weak<Endpoint>> = ObjectTable(dropping: { $0.object == nil })

  private let state: Locked<State> = Locked(State())

  static func shared(for keyPath: AnyKeyPath, of object: AnyObject) -> Endpoint {
    table.update(KeyPathShape(keyPath), of: object) { entry in
      if let known: Endpoint = entry?.object { return known }
      let endpoint = Endpoint()
      entry = Weak(endpoint)
      return endpoint
    }
  }

  static func read<Value>(_ path: () -> Value) -> (Value, Fingerprint) {
    Scheduler.current.record(path) { value, recorder in
      let properties: [ObjectIdentifier] = recorder.touches.map { ObjectIdentifier($0.source.observers) }
      return (value, Fingerprint(properties: properties, versions: recorder.touches.map(\.version)))
    }
  }

  func markWatched() {
    state.withLock { $0.isWatched = true }
  }

  /// The wave that left this state here, or a new one if no binding did.
  func wave(at fingerprint: Fingerprint) -> Wave {
    state.withLock { $0.fingerprint == fingerprint ? $0.wave : nil } ?? startWave(at: fingerprint)
  }

  func startWave(at fingerprint: Fingerprint) -> Wave {
    let id: Subscription.ID = Subscription.nextID()
    let wave = Wave(cause: id, id: id)
    state.withLock { ($0.wave, $0.writer, $0.fingerprint) = (wave, nil, fingerprint) }
    return wave
  }

  func accepts(_ wave: Wave, from binding: Subscription.ID) -> Bool {
    state.withLock { $0.wave != wave || $0.writer == binding }
  }

  func write<Target: AnyObject, Value>(
    _ value: Value, to target: Target, _ keyPath: ReferenceWritableKeyPath<Target, Value>, in wave: Wave,
    by binding: Subscription.ID
  ) -> Outcome {
    guard state.withLock({ $0.isWatched }) else {
      target[keyPath: keyPath] = value
      return .stored
    }
    // The batch keeps observers back until the setter and its `didSet` are done and the wave has been noted.
    return withBatchedChanges {
      let before: Fingerprint = Self.read { target[keyPath: keyPath] }.1
      target[keyPath: keyPath] = value
      let (stored, after): (Value, Fingerprint) = Self.read { target[keyPath: keyPath] }
      let isCorrected: Bool = (value as? any Equatable)?.differs(from: stored) ?? after.hasRewrite(since: before)

      state.withLock { state in
        (state.wave, state.writer, state.fingerprint) = (wave, binding, after)
        guard isCorrected, exchange(&state.lastCorrectedCause, with: wave.cause) != wave.cause else { return }
        (state.wave, state.writer) = (Wave(cause: wave.cause, id: Subscription.nextID()), nil)
      }
      return isCorrected && after == before ? .ignored : .stored
    }
  }
}

extension Endpoint.Fingerprint {
  /// Whether some property was written twice, which is how a `didSet` that corrects a value shows.
  fileprivate func hasRewrite(since earlier: Self) -> Bool {
    properties == earlier.properties && zip(versions, earlier.versions).contains { $0 &- $1 > 1 }
  }
}

extension Equatable {
  /// A NaN that is stored as it was given is no correction.
  fileprivate func differs(from other: Any) -> Bool {
    guard let other = other as? Self else { return true }
    return self != other && (self == self || other == other)
  }
}
