/// One direction of a binding. It retains neither object.
struct Carrier<Origin: KeyValueObservable, Value, Target: AnyObject, TargetValue> {
  private let binding: SubscriptionGroup
  private let origin: (object: Weak<Origin>, keyPath: KeyPath<Origin, Value>, endpoint: Endpoint)
  private let target: (object: Weak<Target>, keyPath: ReferenceWritableKeyPath<Target, TargetValue>, endpoint: Endpoint)
  private let transform: (Value) throws -> TargetValue

  init(
    for binding: SubscriptionGroup, from origin: Origin, _ keyPath: KeyPath<Origin, Value>, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue>, _ transform: @escaping (Value) throws -> TargetValue
  ) {
    self.binding = binding
    self.origin = (Weak(origin), keyPath, .shared(for: keyPath, of: origin))
    self.target = (Weak(target), targetKeyPath, .shared(for: targetKeyPath, of: target))
    self.transform = transform
    self.origin.endpoint.markWatched()
  }

  /// - Parameter ifIgnored: Called if the target's setter stored nothing, since no notification will tell of that.
  func start(carryingNow: Bool, ifIgnored: @escaping () -> Void = {}) {
    var request: Request = binding.feedRequest
    if carryingNow { request.interest = .initial }
    let feed = DeinitAction(ending: binding)
    var lastCarried: Endpoint.Fingerprint?

    _ = origin.object.object?.subscribe(to: origin.keyPath, request, didAttach: binding.addFeed) { object, change in
      feed.keep()
      // The current value, not the notification's: one that has waited may be out of date by now.
      let (value, fingerprint): (Value, Endpoint.Fingerprint) = Endpoint.read { object[keyPath: origin.keyPath] }
      guard exchange(&lastCarried, with: fingerprint) != fingerprint else { return }
      let wave: Endpoint.Wave =
        change.isInitial ? origin.endpoint.startWave(at: fingerprint) : origin.endpoint.wave(at: fingerprint)
      if carry(value, in: wave) == .ignored { ifIgnored() }
    }
  }

  /// Carries a value that has not changed, to undo a write that the origin ignored.
  func carryAgain() {
    guard let object: Origin = origin.object.object else { return }
    let (value, fingerprint): (Value, Endpoint.Fingerprint) = Endpoint.read { object[keyPath: origin.keyPath] }
    _ = carry(value, in: origin.endpoint.wave(at: fingerprint))
  }

  private func carry(_ value: Value, in wave: Endpoint.Wave) -> Endpoint.Outcome? {
    guard let object: Target = target.object.object else {
      binding.end()
      return nil
    }
    guard target.endpoint.accepts(wave, from: binding.id), let converted: TargetValue = try? transform(value) else {
      return nil
    }
    return target.endpoint.write(converted, to: object, target.keyPath, in: wave, by: binding.id)
  }
}
