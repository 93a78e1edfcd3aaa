// The actions of an observer that threads share. `Sendable` would not do as the condition: a main-actor class is `Sendable`
// too, and the compiler lets its methods pass as `@Sendable` ones.
extension KVOController where Observer: SharedObservable {
  /// Observes a string path, on whichever thread is delivering, with a method that takes nothing.
  @discardableResult
  public func observe<Object: KeyValueCoding & Sendable>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], on thread: AnyThread,
    fileID: String = #fileID, line: Int = #line,
    action: @escaping @Sendable (Observer) -> () -> Void
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), fileID, line), .action) { observer, _, _ in
      action(observer)()
    }
  }

  /// Observes a string path, on whichever thread is delivering, with a method that takes the change.
  @discardableResult
  public func observe<Object: KeyValueCoding & Sendable>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], on thread: AnyThread,
    fileID: String = #fileID, line: Int = #line,
    action: @escaping @Sendable (Observer) -> (KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), fileID, line), .action) { observer, _, change in
      action(observer)(change)
    }
  }

  /// Observes a string path, on whichever thread is delivering, with a method that takes the change and the object.
  @discardableResult
  public func observe<Object: KeyValueCoding & Sendable>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], on thread: AnyThread,
    fileID: String = #fileID, line: Int = #line,
    action: @escaping @Sendable (Observer) -> (KeyValueChange<Any?>, Object) -> Void
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), fileID, line), .action) { observer, object, change in
      action(observer)(change, object)
    }
  }

  /// Observes several string paths, on whichever thread is delivering, with a method that takes nothing.
  @discardableResult
  public func observe<Object: KeyValueCoding & Sendable>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], on thread: AnyThread,
    fileID: String = #fileID,
    line: Int = #line,
    action: @escaping @Sendable (Observer) -> () -> Void
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), fileID, line), .action) { observer, _, _, _ in
      action(observer)()
    }
  }

  /// Observes several string paths, on whichever thread is delivering, with a method that takes the change.
  @discardableResult
  public func observe<Object: KeyValueCoding & Sendable>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], on thread: AnyThread,
    fileID: String = #fileID,
    line: Int = #line,
    action: @escaping @Sendable (Observer) -> (KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), fileID, line), .action) { observer, _, _, change in
      action(observer)(change)
    }
  }

  /// Observes several string paths, on whichever thread is delivering, with a method that takes the change and the object.
  @discardableResult
  public func observe<Object: KeyValueCoding & Sendable>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], on thread: AnyThread,
    fileID: String = #fileID,
    line: Int = #line,
    action: @escaping @Sendable (Observer) -> (KeyValueChange<Any?>, Object) -> Void
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), fileID, line), .action) { observer, object, _, change in
      action(observer)(change, object)
    }
  }
}
