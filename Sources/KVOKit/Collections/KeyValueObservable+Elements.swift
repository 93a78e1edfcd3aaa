extension KeyValueObservable {
  /// Observes a path on every object in a collection, following the objects as they come and go.
  ///
  /// A write is reported if the object is in the collection when it is made, whatever else happens in the same batch.
  /// An object that appears twice is reported once per write. With `.initial`, each object is also reported as it
  /// joins. The handler is never re-entered.
  ///
  /// - Complexity: A write to an element is O(1), a proxy edit is O(*k*) in the elements affected, and any other write
  ///   to the collection is O(*n*), in a batch too.
  public func observeElements<Elements: Collection, Value>(
    of keyPath: KeyPath<Self, Elements>, _ elementKeyPath: KeyPath<Elements.Element, Value>,
    options: ObservingOptions = [.new], isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line,
    changeHandler: @escaping (Elements.Element, KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation where Elements.Element: KeyValueObservable {
    follow(keyPath, elementKeyPath, Request(Interest(options), on: isolation, fileID, line), changeHandler)
  }

  /// Observes a path on every object in a collection of objects that threads share, one call at a time.
  public func observeElements<Elements: Collection, Value>(
    of keyPath: KeyPath<Self, Elements> & Sendable, _ elementKeyPath: KeyPath<Elements.Element, Value> & Sendable,
    options: ObservingOptions = [.new], fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (Elements.Element, KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation where Self: Sendable, Elements.Element: KeyValueObservable & Sendable {
    follow(keyPath, elementKeyPath, Request(Interest(options), fileID, line), changeHandler)
  }

  private func follow<Elements: Collection, Value>(
    _ keyPath: KeyPath<Self, Elements>, _ elementKeyPath: KeyPath<Elements.Element, Value>, _ request: Request,
    _ handler: @escaping (Elements.Element, KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation where Elements.Element: KeyValueObservable {
    let subscription: Subscription = MergedHandler.start(request, handler: handler) { merged in
      let feedRequest: Request = merged.subscription.feedRequest
      let membership: Membership<Elements.Element> = Membership { element in
        element.subscribe(to: elementKeyPath, feedRequest) { merged.send($1, from: $0, phase: $1.phase) }
      }
      merged.subscription.addFeed(CollectionWatcher.start(keyPath, of: self, feedRequest, handler: membership.apply))
    }
    return KeyValueObservation(subscription)
  }
}
