extension KeyValueCoding {
  /// Sends the changes of a path to the observer's `observeValue`, until it is removed or either object dies.
  ///
  /// Neither object is retained. Adding an observer twice makes two registrations, and so two calls for each change.
  ///
  /// For `context`, allocate a byte. With `.initial`, the address of a variable stops the program with "Simultaneous
  /// accesses" when `observeValue` takes it again.
  public func addObserver(
    _ observer: some KeyValueObserver, forKeyPath keyPath: String, options: ObservingOptions = [],
    context: UnsafeMutableRawPointer? = nil, isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line
  ) throws {
    let request = Request(Interest(options), on: isolation, fileID, line)
    Registration.add(observer, to: self, try ObservedPath(keyPath, from: self), request, context: context)
  }

  /// Removes the observer's newest registration for a path, whatever its context. Returns false if there is none.
  @discardableResult
  public func removeObserver(_ observer: some KeyValueObserver, forKeyPath keyPath: String) -> Bool {
    Registration.removeNewest(on: self, path: keyPath, observer: observer, .anyContext)
  }

  /// Removes the observer's newest registration for a path with this very context. Returns false if there is none.
  @discardableResult
  public func removeObserver(
    _ observer: some KeyValueObserver, forKeyPath keyPath: String, context: UnsafeMutableRawPointer?
  ) -> Bool {
    Registration.removeNewest(on: self, path: keyPath, observer: observer, .context(context))
  }
}
