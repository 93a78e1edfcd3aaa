extension KVOController where Observer: KeyValueObserver {
  /// Sends the changes of a string path to the observer's `observeValue`, with `context`.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPath: String, options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    context: UnsafeMutableRawPointer?
  ) throws -> Bool {
    try add(object, named: keyPath, Request(Interest(options), on: isolation, fileID, line), .context) {
      observer, object, change in
      observer.observeValue(forKeyPath: keyPath, of: object, change: change.dictionary, context: context)
    }
  }

  /// Sends the changes of several string paths to the observer's `observeValue`, with `context`.
  @discardableResult
  public func observe<Object: KeyValueCoding>(
    _ object: Object?, keyPaths: [String], options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID,
    line: Int = #line,
    context: UnsafeMutableRawPointer?
  ) throws -> Bool {
    try add(object, named: keyPaths, Request(Interest(options), on: isolation, fileID, line), .context) {
      observer, object, keyPath, change in
      observer.observeValue(forKeyPath: keyPath, of: object, change: change.dictionary, context: context)
    }
  }
}
