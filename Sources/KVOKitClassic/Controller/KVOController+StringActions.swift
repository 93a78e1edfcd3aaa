extension KVOController {
  /// Observes a string path with a method of the observer that takes nothing.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    action: @escaping (Observer) -> () -> Void
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), on: isolation, fileID, line), .action) {
      observer, _, _ in
      action(observer)()
    }
  }

  /// Observes a string path with a method of the observer that takes the change.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    action: @escaping (Observer) -> (KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), on: isolation, fileID, line), .action) {
      observer, _, change in
      action(observer)(change)
    }
  }

  /// Observes a string path with a method of the observer that takes the change and the object.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    action: @escaping (Observer) -> (KeyValueChange<Any?>, Object) -> Void
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), on: isolation, fileID, line), .action) {
      observer, object, change in
      action(observer)(change, object)
    }
  }

  /// Observes several string paths with a method of the observer that takes nothing.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID,
    line: Int = #line,
    action: @escaping (Observer) -> () -> Void
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), on: isolation, fileID, line), .action) {
      observer, _, _, _ in
      action(observer)()
    }
  }

  /// Observes several string paths with a method of the observer that takes the change.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID,
    line: Int = #line,
    action: @escaping (Observer) -> (KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), on: isolation, fileID, line), .action) {
      observer, _, _, change in
      action(observer)(change)
    }
  }

  /// Observes several string paths with a method of the observer that takes the change and the object.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID,
    line: Int = #line,
    action: @escaping (Observer) -> (KeyValueChange<Any?>, Object) -> Void
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), on: isolation, fileID, line), .action) {
      observer, object, _, change in
      action(observer)(change, object)
    }
  }
}
