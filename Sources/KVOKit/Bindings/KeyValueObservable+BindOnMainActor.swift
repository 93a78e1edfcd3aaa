extension KeyValueObservable {
  /// Copies the value at `keyPath` to a main-actor property now, and after every change that any thread makes.
  ///
  /// The later copies are asynchronous, and changes that are still waiting arrive as one. The binding retains neither
  /// object, and ends when it is released or either of them has died.
  ///
  /// If the main thread runs another event loop, give a `queue` that schedules work in that loop.
  @MainActor
  public func bindOnMainActor<Value: Sendable, Target: AnyObject>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, Value>,
    on queue: (any DeliveryQueue)? = nil, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bindOnMainActor(keyPath, to: target, targetKeyPath, on: queue, fileID: fileID, line: line) { $0 }
  }

  /// Copies the value at `keyPath` to an optional main-actor property now, and after every change.
  @MainActor
  public func bindOnMainActor<Value: Sendable, Target: AnyObject>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, Value?>,
    on queue: (any DeliveryQueue)? = nil, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bindOnMainActor(keyPath, to: target, targetKeyPath, on: queue, fileID: fileID, line: line) { .some($0) }
  }

  /// Converts the value at `keyPath` and copies it to a main-actor property now, and after every change.
  ///
  /// `transform` runs on the main actor. If it throws, the target stays as it is.
  @MainActor
  public func bindOnMainActor<Value: Sendable, Target: AnyObject, TargetValue>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue>,
    on queue: (any DeliveryQueue)? = nil, fileID: String = #fileID, line: Int = #line,
    transform: @escaping @MainActor (Value) throws -> TargetValue
  ) -> KeyValueObservation {
    weak var binding: KeyValueObservation?
    let copy: @MainActor (Value) -> Void = { [weak target] value in
      guard let target else { return binding?.invalidate() ?? () }
      guard let converted: TargetValue = try? transform(value) else { return }
      assigningInOneStep(to: targetKeyPath, of: target) { target[keyPath: targetKeyPath] = converted }
    }
    let observation: KeyValueObservation = observeOnMainActor(
      keyPath, on: queue, coalescing: true, fileID: fileID, line: line
    ) { change in
      if let value: Value = change.newValue { copy(value) }
    }
    binding = observation
    // Read after subscribing, so that no write falls between the two.
    copy(self[keyPath: keyPath])
    return observation
  }
}
