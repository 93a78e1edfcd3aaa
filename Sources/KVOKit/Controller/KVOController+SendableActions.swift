// The actions of an observer that threads share. `Sendable` would not do as the condition: a main-actor class is `Sendable`
// too, and the compiler lets its methods pass as `@Sendable` ones.
extension KVOController where Observer: SharedObservable {
  /// Observes a path, on whichever thread is delivering, with a method that takes nothing.
  @inlinable @discardableResult
  public func observe<Object: KeyValueObservable & Sendable, Value>(
    _ object: Object?, keyPath: KeyPath<Object, Value> & Sendable, options: ObservingOptions = [.new],
    on thread: AnyThread, fileID: String = #fileID,
    line: Int = #line, action: @escaping @Sendable (Observer) -> () -> Void
  ) -> Bool {
    add(object, keyPath, Request(Interest(options), fileID, line), .action) { observer, _, _ in action(observer)() }
  }

  /// Observes a path, on whichever thread is delivering, with a method that takes the change.
  @inlinable @discardableResult
  public func observe<Object: KeyValueObservable & Sendable, Value>(
    _ object: Object?, keyPath: KeyPath<Object, Value> & Sendable, options: ObservingOptions = [.new],
    on thread: AnyThread, fileID: String = #fileID,
    line: Int = #line, action: @escaping @Sendable (Observer) -> (KeyValueChange<Value>) -> Void
  ) -> Bool {
    add(object, keyPath, Request(Interest(options), fileID, line), .action) { observer, _, change in
      action(observer)(change)
    }
  }

  /// Observes a path, on whichever thread is delivering, with a method that takes the change and the object.
  @inlinable @discardableResult
  public func observe<Object: KeyValueObservable & Sendable, Value>(
    _ object: Object?, keyPath: KeyPath<Object, Value> & Sendable, options: ObservingOptions = [.new],
    on thread: AnyThread, fileID: String = #fileID,
    line: Int = #line, action: @escaping @Sendable (Observer) -> (KeyValueChange<Value>, Object) -> Void
  ) -> Bool {
    add(object, keyPath, Request(Interest(options), fileID, line), .action) { observer, object, change in
      action(observer)(change, object)
    }
  }

  /// Observes several paths, on whichever thread is delivering, with a method that takes nothing.
  @discardableResult
  public func observe<Object: KeyValueObservable & Sendable>(
    _ object: Object?, keyPaths: [PartialKeyPath<Object> & Sendable], options: ObservingOptions = [.new],
    on thread: AnyThread, fileID: String = #fileID,
    line: Int = #line, action: @escaping @Sendable (Observer) -> () -> Void
  ) -> Bool {
    add(object, keyPaths.map { $0 }, Request(Interest(options), fileID, line), .action) { observer, _, _, _ in
      action(observer)()
    }
  }

  /// Observes several paths, on whichever thread is delivering, with a method that takes the change.
  @discardableResult
  public func observe<Object: KeyValueObservable & Sendable>(
    _ object: Object?, keyPaths: [PartialKeyPath<Object> & Sendable], options: ObservingOptions = [.new],
    on thread: AnyThread, fileID: String = #fileID,
    line: Int = #line, action: @escaping @Sendable (Observer) -> (KeyValueChange<Any>) -> Void
  ) -> Bool {
    add(object, keyPaths.map { $0 }, Request(Interest(options), fileID, line), .action) { observer, _, _, change in
      action(observer)(change)
    }
  }

  /// Observes several paths, on whichever thread is delivering, with a method that takes the change and the object.
  @discardableResult
  public func observe<Object: KeyValueObservable & Sendable>(
    _ object: Object?, keyPaths: [PartialKeyPath<Object> & Sendable], options: ObservingOptions = [.new],
    on thread: AnyThread, fileID: String = #fileID,
    line: Int = #line, action: @escaping @Sendable (Observer) -> (KeyValueChange<Any>, Object) -> Void
  ) -> Bool {
    add(object, keyPaths.map { $0 }, Request(Interest(options), fileID, line), .action) { observer, object, _, change in
      action(observer)(change, object)
    }
  }
}
