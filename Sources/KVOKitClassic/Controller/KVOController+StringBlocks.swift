extension KVOController {
  /// Observes a string path with a block, which is given the observer so that it need not capture it.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    block: @escaping (Observer, Object, KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), on: isolation, fileID, line), .block, handler: block)
  }

  /// Observes a string path of an object that threads share. The block runs on whichever thread is delivering.
  @discardableResult
  public func observe<Object: KeyValueCoding & Sendable>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], fileID: String = #fileID, line: Int = #line,
    block: @escaping @Sendable (Observer, Object, KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), fileID, line), .block, handler: block)
  }

  /// Observes several string paths with one block, or none if any cannot be read. Returns whether any was new.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID,
    line: Int = #line,
    block: @escaping (Observer, Object, String, KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), on: isolation, fileID, line), .block, handler: block)
  }

  /// Observes several string paths of an object that threads share. The block runs on whichever thread is delivering.
  @discardableResult
  public func observe<Object: KeyValueCoding & Sendable>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], fileID: String = #fileID,
    line: Int = #line,
    block: @escaping @Sendable (Observer, Object, String, KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), fileID, line), .block, handler: block)
  }
}
