extension KeyValueObservable {
  /// Calls `changeHandler` for every write that affects `keyPath`, even one of an equal value.
  ///
  /// The path may be nested, computed or subscripted; what it depends on is found by reading it. The handler runs after
  /// the store, and normally before the setter returns. If another thread writes to an atomic property, the getters and
  /// the handler run later, on the actor that made this call.
  ///
  /// ```swift
  /// let observation = account.observe(\.owner?.name, options: [.old, .new]) { account, change in
  ///   print(change.oldValue as Any, change.newValue as Any)
  /// }
  /// ```
  @inlinable
  public func observe<Value>(
    _ keyPath: KeyPath<Self, Value>, options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping (Self, KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation {
    KeyValueObservation(
      subscribe(to: keyPath, Request(Interest(options), on: isolation, fileID, line), handler: changeHandler))
  }

  /// Calls `action` with the old and the new value whenever the value at `keyPath` differs.
  ///
  /// With `initial`, it is also called at once, with the current value as both. A floating-point NaN that replaces a NaN
  /// does not differ.
  @inlinable
  public func onChange<Value: Equatable>(
    of keyPath: KeyPath<Self, Value>, initial: Bool = false, isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    _ action: @escaping (_ oldValue: Value, _ newValue: Value) -> Void
  ) -> KeyValueObservation {
    let request = Request(.differingValues(initial: initial), on: isolation, fileID, line)
    return KeyValueObservation(subscribeAsAnyObject(to: keyPath, request, handler: handlerOfDifferences(action)))
  }

  /// Observes several paths with one handler, which is told which of them changed and is never re-entered.
  public func observe(
    keyPaths: [PartialKeyPath<Self>], options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping (Self, PartialKeyPath<Self>, KeyValueChange<Any>) -> Void
  ) -> KeyValueObservation {
    observeEach(of: keyPaths, Request(Interest(options), on: isolation, fileID, line), handler: changeHandler) {
      subscribe(toErased: $0, $1, handler: $2)
    }
  }
}

// The same three for objects that threads share, where a handler that races must not compile. Key paths to main-actor
// properties are not `Sendable`, so main-actor classes keep using the forms above.
extension KeyValueObservable where Self: Sendable {
  /// Calls `changeHandler` for every write that affects `keyPath`, on whichever thread is delivering.
  @inlinable
  public func observe<Value>(
    _ keyPath: KeyPath<Self, Value> & Sendable, options: ObservingOptions = [.new], fileID: String = #fileID,
    line: Int = #line, changeHandler: @escaping @Sendable (Self, KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation {
    KeyValueObservation(subscribe(to: keyPath, Request(Interest(options), fileID, line), handler: changeHandler))
  }

  /// Calls `action` whenever the value at `keyPath` differs, on whichever thread is delivering.
  @inlinable
  public func onChange<Value: Equatable>(
    of keyPath: KeyPath<Self, Value> & Sendable, initial: Bool = false, fileID: String = #fileID, line: Int = #line,
    _ action: @escaping @Sendable (_ oldValue: Value, _ newValue: Value) -> Void
  ) -> KeyValueObservation {
    let request = Request(.differingValues(initial: initial), fileID, line)
    return KeyValueObservation(subscribeAsAnyObject(to: keyPath, request, handler: handlerOfDifferences(action)))
  }

  /// Observes several paths with one handler, which is called one call at a time.
  public func observe(
    keyPaths: [PartialKeyPath<Self> & Sendable], options: ObservingOptions = [.new], fileID: String = #fileID,
    line: Int = #line, changeHandler: @escaping @Sendable (Self, PartialKeyPath<Self>, KeyValueChange<Any>) -> Void
  ) -> KeyValueObservation {
    observeEach(of: keyPaths.map { $0 }, Request(Interest(options), fileID, line), handler: changeHandler) {
      subscribe(toErased: $0, $1, handler: $2)
    }
  }
}

/// Calls `action` whenever the value of an expression over any number of observable objects differs.
///
/// ```swift
/// let observation = trackChanges(of: { savings.balance + current.balance }) { old, new in print(old, new) }
/// ```
///
/// The observation keeps the expression, and so whatever that captures. With `initial`, `action` is also called at once,
/// with the current value as both. Both closures stay on the actor that made this call.
@inlinable
public func trackChanges<Value: Equatable>(
  of expression: @escaping () -> Value, initial: Bool = false, isolation: (any Actor)? = #isolation,
  fileID: String = #fileID, line: Int = #line,
  _ action: @escaping (_ oldValue: Value, _ newValue: Value) -> Void
) -> KeyValueObservation {
  // An expression has no object whose death would end it, so it is given one that lives as long as it does.
  let root = DeinitAction {}
  let path: Path<Value> = Path(nil) { _ in withExtendedLifetime(root, expression) }
  let request = Request(.differingValues(initial: initial), on: isolation, fileID, line)
  return KeyValueObservation(path.subscribe(from: root, request, handler: handlerOfDifferences(action)))
}

/// Calls `action` whenever the value of an expression differs. Both run on whichever thread is delivering.
@inlinable
public func trackChanges<Value: Equatable>(
  of expression: @escaping @Sendable () -> Value, initial: Bool = false, on thread: AnyThread, fileID: String = #fileID,
  line: Int = #line, _ action: @escaping @Sendable (_ oldValue: Value, _ newValue: Value) -> Void
) -> KeyValueObservation {
  trackChanges(of: expression, initial: initial, isolation: nil, fileID: fileID, line: line, action)
}

/// Runs `effect` now, and once more after each write or batch that changes something that its last run read.
///
/// ```swift
/// let redraw = trackEffect { label.text = board.summary }
/// ```
///
/// The observation keeps the closure, and so whatever that captures. What it writes is delivered as a handler's writes are.
/// It stays on the actor that made this call, whichever thread writes to an atomic property that it reads.
public func trackEffect(
  isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line, _ effect: @escaping () -> Void
)
  -> KeyValueObservation
{
  KeyValueObservation(Effect.start(Request([], on: isolation, fileID, line), body: effect))
}

/// Runs `effect` now, and again on whichever thread delivers a change of something that its last run read.
public func trackEffect(
  on thread: AnyThread, fileID: String = #fileID, line: Int = #line, _ effect: @escaping @Sendable () -> Void
) -> KeyValueObservation {
  trackEffect(isolation: nil, fileID: fileID, line: line, effect)
}

/// Makes all the writes in `body` count as one change for each observation that they affect.
///
/// Reads inside the batch are current. Observers hear when the outermost batch on this thread ends, by throwing too, and
/// get the values from before and after it. Changes of ``ObservedAtomic`` properties wait as well, but are not merged.
public func withBatchedChanges<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
  try Scheduler.current.batching(body)
}

extension Interest {
  @inlinable
  static func differingValues(initial: Bool) -> Interest {
    initial ? [.old, .new, .wholeValues, .initial] : [.old, .new, .wholeValues]
  }
}

@inlinable @inline(__always)
func handlerOfDifferences<Value: Equatable>(_ action: @escaping (Value, Value) -> Void)
  -> (AnyObject, KeyValueChange<Value>) -> Void
{
  let kind = ValueKind(of: Value.self)
  // Not a closure, which the optimiser would put behind a second function that unpacks the change.
  @inline(__always) func handle(_: AnyObject, _ change: KeyValueChange<Value>) { change.ifDifferent(kind, action) }
  return handle
}

extension KeyValueChange where Value: Equatable {
  @inlinable
  func ifDifferent(_ kind: ValueKind, _ action: (Value, Value) -> Void) {
    guard let newValue else { return }
    if isInitial {
      action(newValue, newValue)
    } else if let oldValue, !kind.areEqual(oldValue, newValue) {
      action(oldValue, newValue)
    }
  }
}
