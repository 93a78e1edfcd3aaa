extension KeyValueObservable {
  /// Calls `changeHandler` with everything that a write or batch has stored in this object's own properties.
  ///
  /// It covers every ``Observed``, ``ObservedAtomic`` and ``ObservedWeak`` property, and the announced changes of
  /// ``ObservedManually`` ones, inherited and private ones too. The handler runs after all other handlers, and what it
  /// writes makes the next change set. List any properties to leave out in `ignored`.
  public func observeProperties(
    ignoring ignored: [AnyKeyPath] = [], isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line,
    changeHandler: @escaping (ChangeSet) -> Void
  ) -> KeyValueObservation {
    observeChangeSets(
      followingLinks: false, ignoring: ignored, Request([.old, .new], on: isolation, fileID, line), changeHandler)
  }

  /// Calls `changeHandler` with everything that a write or batch has stored in this object and all that it leads to.
  ///
  /// ```swift
  /// let sync = document.observeDeeply(ignoring: [\Node.isHovered]) { changes in
  ///   for record in changes { send(changes.path(to: record.object), record.key, record.change) }
  /// }
  /// ```
  ///
  /// It follows strong wrapped properties and constants into observable objects, through values of any type. An object is
  /// covered from the store that adds it until the end of the change set in which it leaves.
  /// The properties and constants in `ignored`, which may be of any class, are neither recorded nor followed.
  ///
  /// - Complexity: Starting and ending are linear in the number of properties covered.
  public func observeDeeply(
    ignoring ignored: [AnyKeyPath] = [], isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line,
    changeHandler: @escaping (ChangeSet) -> Void
  ) -> KeyValueObservation {
    observeChangeSets(
      followingLinks: true, ignoring: ignored, Request([.old, .new], on: isolation, fileID, line), changeHandler)
  }

  fileprivate func observeChangeSets(
    followingLinks: Bool, ignoring ignored: [AnyKeyPath], _ request: Request, _ handler: @escaping (ChangeSet) -> Void
  ) -> KeyValueObservation {
    let client: Journal.Client = .observer { handler(ChangeSet(page: $0)) }
    let scope = JournalScope(followsLinks: followingLinks, ignored: ignored)
    return KeyValueObservation(Journal.start(on: self, scope, request, for: client).subscription)
  }
}

// The same two for objects that threads share, where a handler that races must not compile. `Sendable` would not do as
// the condition, since a main-actor class is `Sendable` too.
extension SharedObservable {
  /// Calls `changeHandler` with each thread's change sets of this object's own properties, one at a time.
  public func observeProperties(
    ignoring ignored: [AnyKeyPath] = [], fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (ChangeSet) -> Void
  ) -> KeyValueObservation {
    observeChangeSets(followingLinks: false, ignoring: ignored, Request([.old, .new], fileID, line), changeHandler)
  }

  /// Calls `changeHandler` with each thread's change sets of this object and all that it leads to, one at a time.
  public func observeDeeply(
    ignoring ignored: [AnyKeyPath] = [], fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (ChangeSet) -> Void
  ) -> KeyValueObservation {
    observeChangeSets(followingLinks: true, ignoring: ignored, Request([.old, .new], fileID, line), changeHandler)
  }
}

/// A batch whose writes are marked with `origin` in change sets, so that sync can tell its own writes from the user's.
///
/// What handlers write in response has the same origin. If the writes in one change set differ in origin, handlers get
/// that of the last write that no handler made. An optional that is nil counts as no origin.
public func withBatchedChanges<Result, Failure>(origin: some Sendable, _ body: () throws(Failure) -> Result)
  throws(Failure) -> Result
{
  try Origin.batching(origin, body)
}
