// The typed ways into the engine, on which every public form of observing is built.

extension KeyValueObservable {
  /// Inlined so that the two closures are specialised in the user's module.
  @inlinable @inline(__always)
  package func subscribe<Value>(
    to keyPath: KeyPath<Self, Value>, _ request: Request, didAttach: (Subscription) -> Void = { _ in },
    handler: @escaping (Self, KeyValueChange<Value>) -> Void
  ) -> Subscription {
    subscribeAsAnyObject(to: keyPath, request, didAttach: didAttach) { handler(unsafeDowncast($0, to: Self.self), $1) }
  }

  /// A handler that has no use for the object saves a call, and a copy of the change, by coming straight here.
  @inlinable @inline(__always)
  func subscribeAsAnyObject<Value>(
    to keyPath: KeyPath<Self, Value>, _ request: Request, didAttach: (Subscription) -> Void = { _ in },
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) -> Subscription {
    if let subscription: Subscription = KnownProperties.subscribe(to: keyPath, of: self, request, handler: handler) {
      didAttach(subscription)
      return subscription
    }
    return Path(keyPath) { unsafeDowncast($0, to: Self.self)[keyPath: keyPath] }
      .subscribe(from: self, request, didAttach: didAttach, handler: handler)
  }

  /// Subscribes with the path's real value type, so that a stored property still gets direct delivery.
  package func subscribe(
    toErased keyPath: PartialKeyPath<Self>, _ request: Request, didAttach: (Subscription) -> Void = { _ in },
    handler: @escaping (Self, KeyValueChange<Any>) -> Void
  ) -> Subscription {
    func subscribe<Value>(as _: Value.Type) -> Subscription {
      Path<Value>(keyPath) { unsafeDowncast($0, to: Self.self)[keyPath: keyPath] as! Value }
        .subscribe(from: self, request, didAttach: didAttach) { object, change in
          handler(unsafeDowncast(object, to: Self.self), change.map { .some($0) })
        }
    }
    return _openExistential(type(of: keyPath).valueType, do: subscribe)
  }

  /// One observation of several paths, whose handler is called one call at a time.
  package func observeEach<Key, Value>(
    of keys: [Key], _ request: Request, handler: @escaping (Self, Key, KeyValueChange<Value>) -> Void,
    subscribe: (Key, Request, @escaping (Self, KeyValueChange<Value>) -> Void) -> Subscription
  ) -> KeyValueObservation {
    let subscription: Subscription = MergedHandler.start(request) { (object, event: (Key, KeyValueChange<Value>)) in
      handler(object, event.0, event.1)
    } attach: { merged in
      for key in keys {
        merged.subscription.addFeed(
          subscribe(key, merged.subscription.feedRequest) { merged.send((key, $1), from: $0, phase: $1.phase) })
      }
    }
    return KeyValueObservation(subscription)
  }
}
