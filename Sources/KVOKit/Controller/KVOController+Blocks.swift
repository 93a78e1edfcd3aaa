extension KVOController {
  /// Observes a path with a block, which is given the observer so that it need not capture it.
  @inlinable @discardableResult
  public func observe<Object: KeyValueObservable, Value>(
    _ object: Object?, keyPath: KeyPath<Object, Value>, options: ObservingOptions = [.new],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line, block: @escaping (Observer, Object, KeyValueChange<Value>) -> Void
  ) -> Bool {
    add(object, keyPath, Request(Interest(options), on: isolation, fileID, line), .block, handler: block)
  }

  /// Observes a path of an object that threads share. The block runs on whichever thread is delivering.
  @inlinable @discardableResult
  public func observe<Object: KeyValueObservable & Sendable, Value>(
    _ object: Object?, keyPath: KeyPath<Object, Value> & Sendable, options: ObservingOptions = [.new],
    fileID: String = #fileID, line: Int = #line,
    block: @escaping @Sendable (Observer, Object, KeyValueChange<Value>) -> Void
  ) -> Bool {
    add(object, keyPath, Request(Interest(options), fileID, line), .block, handler: block)
  }

  /// Observes several paths with one block, which is told which of them changed. Returns whether any path was new.
  @discardableResult
  public func observe<Object: KeyValueObservable>(
    _ object: Object?, keyPaths: [PartialKeyPath<Object>], options: ObservingOptions = [.new],
    isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line, block: @escaping (Observer, Object, PartialKeyPath<Object>, KeyValueChange<Any>) -> Void
  ) -> Bool {
    add(object, keyPaths, Request(Interest(options), on: isolation, fileID, line), .block, handler: block)
  }

  /// Observes several paths of an object that threads share. Returns whether any path was new.
  @discardableResult
  public func observe<Object: KeyValueObservable & Sendable>(
    _ object: Object?, keyPaths: [PartialKeyPath<Object> & Sendable], options: ObservingOptions = [.new],
    fileID: String = #fileID, line: Int = #line,
    block: @escaping @Sendable (Observer, Object, PartialKeyPath<Object>, KeyValueChange<Any>) -> Void
  ) -> Bool {
    add(object, keyPaths.map { $0 }, Request(Interest(options), fileID, line), .block, handler: block)
  }
}
