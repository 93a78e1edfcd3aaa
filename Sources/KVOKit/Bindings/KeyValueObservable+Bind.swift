extension KeyValueObservable {
  /// Copies the value at `keyPath` to a property of any object, now and after every change.
  ///
  /// The binding retains neither object, and ends when it is released or either of them has died. It writes on the
  /// actor that made this call, whichever thread writes to an atomic source.
  public func bind<Value, Target: AnyObject>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, Value>,
    isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bind(keyPath, to: target, targetKeyPath, isolation: isolation, fileID: fileID, line: line) { $0 }
  }

  /// Copies the value at `keyPath` to an optional property of any object, now and after every change.
  public func bind<Value, Target: AnyObject>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, Value?>,
    isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bind(keyPath, to: target, targetKeyPath, isolation: isolation, fileID: fileID, line: line) { .some($0) }
  }

  /// Converts the value at `keyPath` and copies it to a property of any object, now and after every change.
  ///
  /// If `transform` throws, the target stays as it is.
  public func bind<Value, Target: AnyObject, TargetValue>(
    _ keyPath: KeyPath<Self, Value>, to target: Target, _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue>,
    isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line,
    transform: @escaping (Value) throws -> TargetValue
  ) -> KeyValueObservation {
    let binding = SubscriptionGroup(Request([], on: isolation, fileID, line))
    OneWayBinding.start(
      in: binding, from: self, keyPath, to: target, targetKeyPath, copyingNow: true, transform: transform)
    return KeyValueObservation(binding)
  }

  /// Keeps two properties equal, starting with the value of this one.
  ///
  /// A write is not echoed back to its writer, but a correction that the other side makes is carried back.
  public func bindBothWays<Value, Target: KeyValueObservable>(
    _ keyPath: ReferenceWritableKeyPath<Self, Value>, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, Value>, isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bindBothWays(
      keyPath, to: target, targetKeyPath, transform: { $0 }, reverse: { $0 }, isolation: isolation, fileID: fileID,
      line: line)
  }

  /// Keeps two properties of different types in step, starting with the value of this one.
  ///
  /// A conversion may lose information, since a write is never converted back for its writer. One that throws changes
  /// nothing, so a field that holds half-typed text leaves the model alone.
  public func bindBothWays<Value, Target: KeyValueObservable, TargetValue>(
    _ keyPath: ReferenceWritableKeyPath<Self, Value>, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue>, transform: @escaping (Value) throws -> TargetValue,
    reverse: @escaping (TargetValue) throws -> Value, isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line
  ) -> KeyValueObservation {
    let binding = SubscriptionGroup(Request([], on: isolation, fileID, line))
    OneWayBinding.start(
      in: binding, from: target, targetKeyPath, to: self, keyPath, copyingNow: false, transform: reverse)
    OneWayBinding.start(
      in: binding, from: self, keyPath, to: target, targetKeyPath, copyingNow: true, transform: transform)
    return KeyValueObservation(binding)
  }
}
