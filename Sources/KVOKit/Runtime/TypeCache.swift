/// What has been worked out about each type, which holds for as long as the program runs.
struct TypeCache<Value>: Sendable {
  private let values: Locked<[WordKey: Value]> = Locked([:])

  /// - Parameter make: Runs outside the lock, so it may ask about other types. Two threads may both call it.
  func value(for type: Any.Type, make: () -> Value) -> Value {
    if let known: Value = values.withLock({ $0[WordKey(type: type)] }) { return known }
    let value: Value = make()
    values.withLock { $0[WordKey(type: type)] = value }
    return value
  }
}
