extension KeyValueObservable {
  /// Copies the value at `keyPath` to a property of any object, now and after every change.
  ///
  /// The binding retains neither object, and ends when it is released or either of them has died. It writes on the
  /// thread that delivers the change.
  public func bind<Value, Target: AnyObject>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, Value>,
    fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bind(keyPath, to: target, targetKeyPath, fileID: fileID, line: line) { $0 }
  }

  /// Copies the value at `keyPath` to an optional property of any object, now and after every change.
  public func bind<Value, Target: AnyObject>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, Value?>,
    fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bind(keyPath, to: target, targetKeyPath, fileID: fileID, line: line) { .some($0) }
  }

  /// Converts the value at `keyPath` and copies it to a property of any object, now and after every change.
  ///
  /// If `transform` throws, the target stays as it is.
  public func bind<Value, Target: AnyObject, TargetValue>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue>,
    fileID: String = #fileID, line: Int = #line, transform: @escaping (Value) throws -> TargetValue
  ) -> KeyValueObservation {
    let binding = Binding(Request([], fileID, line))
    binding.carry(from: self, keyPath, to: target, targetKeyPath, startingNow: true, transform: transform)
    return binding.observation
  }

  /// Keeps two properties equal, starting with the value of this one.
  ///
  /// A write is not echoed back to its writer, but a correction that the other side makes is carried back.
  public func bindBothWays<Value, Target: KeyValueObservable>(
    _ keyPath: ReferenceWritableKeyPath<Self, Value>, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, Value>, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bindBothWays(keyPath, to: target, targetKeyPath, transform: { $0 }, reverse: { $0 }, fileID: fileID, line: line)
  }

  /// Keeps two properties of different types in step, starting with the value of this one.
  ///
  /// A conversion may lose information, since a write is never converted back for its writer. One that throws changes
  /// nothing, so a field that holds half-typed text leaves the model alone.
  public func bindBothWays<Value, Target: KeyValueObservable, TargetValue>(
    _ keyPath: ReferenceWritableKeyPath<Self, Value>, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue>, transform: @escaping (Value) throws -> TargetValue,
    reverse: @escaping (TargetValue) throws -> Value, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    let binding = Binding(Request([], fileID, line))
    binding.carry(from: target, targetKeyPath, to: self, keyPath, startingNow: false, transform: reverse)
    binding.carry(from: self, keyPath, to: target, targetKeyPath, startingNow: true, transform: transform)
    return binding.observation
  }
}

/// One or two subscriptions that carry values between properties, and end together.
private struct Binding {
  private let relay: Relay<Never>

  init(_ request: Request) {
    relay = Relay(request) { _ in }
  }

  var observation: KeyValueObservation { KeyValueObservation(relay) }

  func carry<Origin: KeyValueObservable, Value, Target: AnyObject, TargetValue>(
    from origin: Origin, _ keyPath: KeyPath<Origin, Value>, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue>, startingNow: Bool,
    transform: @escaping (Value) throws -> TargetValue
  ) {
    let from: Endpoint = .shared(for: keyPath, of: origin)
    let to: Endpoint = .shared(for: targetKeyPath, of: target)
    from.markWatched()
    var request: Request = relay.feedRequest
    if startingNow { request.interest = .initial }
    let feed = Sentinel(ending: relay)
    var lastCarried: Endpoint.Fingerprint?

    _ = origin.subscribe(to: keyPath, request, didAttach: relay.addFeed) { [relay, weak target] origin, change in
      feed.keep()
      guard let target else { return relay.end() }
      // The current value, not the notification's: one that has waited may be out of date by now.
      let (value, fingerprint): (Value, Endpoint.Fingerprint) = Endpoint.read { origin[keyPath: keyPath] }
      guard exchange(&lastCarried, with: fingerprint) != fingerprint else { return }
      let wave: Endpoint.Wave = change.isInitial ? from.startWave(at: fingerprint) : from.wave(at: fingerprint)
      guard to.accepts(wave, from: relay.id), let converted: TargetValue = try? transform(value) else { return }
      to.write(converted, to: target, targetKeyPath, in: wave, by: relay.id)
    }
  }
}
