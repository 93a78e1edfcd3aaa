// Between two objects that threads share, a binding with no conversion runs no code that could belong to an actor.
extension SharedObservable {
  /// Copies the value at `keyPath` to a property of another shared object, on whichever thread is delivering.
  public func bind<Value, Target: SharedObservable>(
    _ keyPath: KeyPath<Self, Value> & Sendable, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, Value> & Sendable, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bind(keyPath, to: target, targetKeyPath, isolation: nil, fileID: fileID, line: line)
  }

  /// Copies the value at `keyPath` to an optional property of another shared object, on whichever thread is delivering.
  public func bind<Value, Target: SharedObservable>(
    _ keyPath: KeyPath<Self, Value> & Sendable, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, Value?> & Sendable, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bind(keyPath, to: target, targetKeyPath, isolation: nil, fileID: fileID, line: line)
  }

  /// Keeps the properties of two shared objects equal, on whichever thread is delivering.
  public func bindBothWays<Value, Target: SharedObservable>(
    _ keyPath: ReferenceWritableKeyPath<Self, Value> & Sendable, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, Value> & Sendable, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bindBothWays(keyPath, to: target, targetKeyPath, isolation: nil, fileID: fileID, line: line)
  }
}

extension KeyValueObservable where Self: Sendable {
  /// Converts the value at `keyPath` and copies it to a property, on whichever thread is delivering.
  public func bind<Value, Target: AnyObject & Sendable, TargetValue>(
    _ keyPath: KeyPath<Self, Value> & Sendable, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue> & Sendable, on thread: AnyThread,
    fileID: String = #fileID, line: Int = #line, transform: @escaping @Sendable (Value) throws -> TargetValue
  ) -> KeyValueObservation {
    bind(keyPath, to: target, targetKeyPath, isolation: nil, fileID: fileID, line: line, transform: transform)
  }

  /// Keeps two properties of different types in step, on whichever thread is delivering.
  public func bindBothWays<Value, Target: KeyValueObservable & Sendable, TargetValue>(
    _ keyPath: ReferenceWritableKeyPath<Self, Value> & Sendable, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue> & Sendable, on thread: AnyThread,
    transform: @escaping @Sendable (Value) throws -> TargetValue,
    reverse: @escaping @Sendable (TargetValue) throws -> Value, fileID: String = #fileID, line: Int = #line
  ) -> KeyValueObservation {
    bindBothWays(
      keyPath, to: target, targetKeyPath, transform: transform, reverse: reverse, isolation: nil, fileID: fileID,
      line: line)
  }
}
