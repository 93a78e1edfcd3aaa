extension KeyValueCoding {
  /// Calls `changeHandler` for every write that affects a path, which may pass through collections and operators.
  ///
  /// It throws if the path cannot be read now. Should that happen later, the value counts as nil and `.notObservable`
  /// is reported.
  @inlinable
  public func observe(
    _ keyPath: String, options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping (Self, KeyValueChange<Any?>) -> Void
  ) throws -> KeyValueObservation {
    try observe(keyPath, Request(Interest(options), on: isolation, fileID, line), handler: changeHandler)
  }

  /// Observes several paths with one handler, which is told which of them changed and is never re-entered.
  ///
  /// If any path cannot be read, none is observed.
  public func observe(
    keyPaths: [String], options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping (Self, String, KeyValueChange<Any?>) -> Void
  ) throws -> KeyValueObservation {
    try observe(keyPaths, Request(Interest(options), on: isolation, fileID, line), handler: changeHandler)
  }

  @inlinable @inline(__always)
  func observe(
    _ keyPath: String, _ request: Request, handler: @escaping (Self, KeyValueChange<Any?>) -> Void
  ) throws -> KeyValueObservation {
    KeyValueObservation(try ObservedPath(keyPath, from: self).subscribe(from: self, request, handler: handler))
  }

  fileprivate func observe(
    _ keyPaths: [String], _ request: Request, handler: @escaping (Self, String, KeyValueChange<Any?>) -> Void
  ) throws -> KeyValueObservation {
    observeEach(
      of: try keyPaths.map { try ObservedPath($0, from: self) }, request, handler: { handler($0, $1.text, $2) },
      subscribe: { $0.subscribe(from: self, $1, handler: $2) })
  }
}

// The same for objects that threads share, where a handler that races must not compile.
extension KeyValueCoding where Self: Sendable {
  /// Calls `changeHandler` for every write that affects a path, on whichever thread is delivering.
  @inlinable
  public func observe(
    _ keyPath: String, options: ObservingOptions = [.new], fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (Self, KeyValueChange<Any?>) -> Void
  ) throws -> KeyValueObservation {
    try observe(keyPath, Request(Interest(options), fileID, line), handler: changeHandler)
  }

  /// Observes several paths with one handler, which is called one call at a time.
  public func observe(
    keyPaths: [String], options: ObservingOptions = [.new], fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (Self, String, KeyValueChange<Any?>) -> Void
  ) throws -> KeyValueObservation {
    try observe(keyPaths, Request(Interest(options), fileID, line), handler: changeHandler)
  }
}
