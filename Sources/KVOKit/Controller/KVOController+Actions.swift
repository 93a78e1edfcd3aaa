// An action is an unapplied method, which stands in for a selector and does not retain the observer.
extension KVOController {
  /// Observes a path with a method of the observer that takes nothing, such as `View.reload`.
  @inlinable @discardableResult
  public func observe<Object: KeyValueObservable, Value>(
    _ object: Object?, keyPath: KeyPath<Object, Value>, options: ObservingOptions = [.new],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line, action: @escaping (Observer) -> () -> Void
  ) -> Bool {
    add(object, keyPath, Request(Interest(options), on: isolation, fileID, line), .action) { observer, _, _ in
      action(observer)()
    }
  }

  /// Observes a path with a method of the observer that takes the change.
  @inlinable @discardableResult
  public func observe<Object: KeyValueObservable, Value>(
    _ object: Object?, keyPath: KeyPath<Object, Value>, options: ObservingOptions = [.new],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line, action: @escaping (Observer) -> (KeyValueChange<Value>) -> Void
  ) -> Bool {
    add(object, keyPath, Request(Interest(options), on: isolation, fileID, line), .action) { observer, _, change in
      action(observer)(change)
    }
  }

  /// Observes a path with a method of the observer that takes the change and the object.
  @inlinable @discardableResult
  public func observe<Object: KeyValueObservable, Value>(
    _ object: Object?, keyPath: KeyPath<Object, Value>, options: ObservingOptions = [.new],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line, action: @escaping (Observer) -> (KeyValueChange<Value>, Object) -> Void
  ) -> Bool {
    add(object, keyPath, Request(Interest(options), on: isolation, fileID, line), .action) { observer, object, change in
      action(observer)(change, object)
    }
  }

  /// Observes several paths with a method of the observer that takes nothing, such as `View.reload`.
  @discardableResult
  public func observe<Object: KeyValueObservable>(
    _ object: Object?, keyPaths: [PartialKeyPath<Object>], options: ObservingOptions = [.new],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line, action: @escaping (Observer) -> () -> Void
  ) -> Bool {
    add(object, keyPaths, Request(Interest(options), on: isolation, fileID, line), .action) { observer, _, _, _ in
      action(observer)()
    }
  }

  /// Observes several paths with a method of the observer that takes the change.
  @discardableResult
  public func observe<Object: KeyValueObservable>(
    _ object: Object?, keyPaths: [PartialKeyPath<Object>], options: ObservingOptions = [.new],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line, action: @escaping (Observer) -> (KeyValueChange<Any>) -> Void
  ) -> Bool {
    add(object, keyPaths, Request(Interest(options), on: isolation, fileID, line), .action) { observer, _, _, change in
      action(observer)(change)
    }
  }

  /// Observes several paths with a method of the observer that takes the change and the object.
  @discardableResult
  public func observe<Object: KeyValueObservable>(
    _ object: Object?, keyPaths: [PartialKeyPath<Object>], options: ObservingOptions = [.new],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line, action: @escaping (Observer) -> (KeyValueChange<Any>, Object) -> Void
  ) -> Bool {
    add(object, keyPaths, Request(Interest(options), on: isolation, fileID, line), .action) {
      observer, object, _, change in
      action(observer)(change, object)
    }
  }
}
