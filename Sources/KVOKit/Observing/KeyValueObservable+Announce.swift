extension KeyValueObservable {
  /// Opens a change of `keyPath`, which ``didChangeValue(for:fileID:line:)`` must close.
  ///
  /// Brackets for one property that nest, and any writes inside them, make one notification. Both calls read the path.
  public func willChangeValue<Value>(for keyPath: KeyPath<Self, Value>, fileID: String = #fileID, line: Int = #line) {
    var path: AnnouncedPath<Value> = announcedPath(keyPath, fileID, line)
    path.open()
  }

  /// Closes a change of `keyPath`, and notifies its observers if no other change of it is open.
  public func didChangeValue<Value>(for keyPath: KeyPath<Self, Value>, fileID: String = #fileID, line: Int = #line) {
    announcedPath(keyPath, fileID, line).close()
  }

  /// Announces what `body` does as one change of `keyPath`, even if it throws.
  public func withChange<Value, Result, Failure>(
    of keyPath: KeyPath<Self, Value>, fileID: String = #fileID, line: Int = #line, _ body: () throws(Failure) -> Result
  ) throws(Failure) -> Result {
    var path: AnnouncedPath<Value> = announcedPath(keyPath, fileID, line)
    let isOpen: Bool = path.open()
    defer {
      if isOpen { path.close() }
    }
    return try body()
  }

  /// Makes a computed property observable although its state is kept elsewhere. Call it first thing in the getter.
  ///
  /// ```swift
  /// var celsius: Double {
  ///   accessValue(for: \.celsius)
  ///   return sensor.read()
  /// }
  /// ```
  ///
  /// Announce its changes with ``withChange(of:fileID:line:_:)``.
  @inlinable
  public func accessValue<Value>(for keyPath: KeyPath<Self, Value>) {
    if Self.isReadWatched { noteKeyedRead(of: keyPath) }
  }

  @usableFromInline
  func noteKeyedRead(of keyPath: AnyKeyPath) {
    if Self.isReadRecorded { noteRead(of: KeyedProperty.make(for: KeyPathShape(keyPath), of: self)) }
  }

  func announcedPath<Value>(_ keyPath: KeyPath<Self, Value>, _ fileID: String, _ line: Int) -> AnnouncedPath<Value> {
    AnnouncedPath(keyPath, from: self, at: CallSite(fileID, line)) { self[keyPath: keyPath] }
  }
}
