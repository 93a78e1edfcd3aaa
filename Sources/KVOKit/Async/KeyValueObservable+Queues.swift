extension KeyValueObservable {
  /// Observes `keyPath`, and calls `changeHandler` on `queue`, in order and one call at a time.
  ///
  /// The writer never waits for the queue. Changes that are still waiting when the observation is invalidated are dropped.
  ///
  /// With `coalescing`, the changes that are waiting merge into one, from the first old value to the last new
  /// one. Collection edits are then heard as settings. Without it, the waiting changes are not limited in number.
  public func observe<Value: Sendable>(
    _ keyPath: KeyPath<Self, Value>, options: ObservingOptions = [.new], on queue: any DeliveryQueue,
    coalescing: Bool = false, isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation {
    forward(
      keyPath, requestForSendableHandler(Interest(options), pathOn: isolation, fileID, line), to: queue,
      coalescing: coalescing, changeHandler)
  }

  /// Calls `action` on `queue` whenever the value at `keyPath` differs, in order and one call at a time.
  public func onChange<Value: Equatable & Sendable>(
    of keyPath: KeyPath<Self, Value>, initial: Bool = false, on queue: any DeliveryQueue, coalescing: Bool = false,
    isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line,
    _ action: @escaping @Sendable (_ oldValue: Value, _ newValue: Value) -> Void
  ) -> KeyValueObservation {
    let request: Request = requestForSendableHandler(
      .differingValues(initial: initial), pathOn: isolation, fileID, line)
    let kind = ValueKind(of: Value.self)
    return forward(keyPath, request, to: queue, coalescing: coalescing) { $0.ifDifferent(kind, action) }
  }

  /// Observes `keyPath`, and calls `changeHandler` on the main actor, in order.
  ///
  /// The call is always asynchronous, even for a write on the main actor.
  ///
  /// A main thread that runs another event loop, such as GLib's, never runs main-actor tasks. There, give a `queue`
  /// that schedules work in that loop.
  public func observeOnMainActor<Value: Sendable>(
    _ keyPath: KeyPath<Self, Value>, options: ObservingOptions = [.new], on queue: (any DeliveryQueue)? = nil,
    coalescing: Bool = false, isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @MainActor (KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation {
    var request: Request = requestForSendableHandler(Interest(options), pathOn: isolation, fileID, line)
    if let queue, case .mainActor = request.isolation {
      request.isolation = .mainLoop(Isolation.MainLoop { queue.schedule($0) })
    }
    return forward(
      keyPath, request, to: queue ?? MainActorQueue(), coalescing: coalescing, MainActorQueue.adapt(changeHandler))
  }

  /// The handler may run anywhere, but the getters of the path belong to the caller's actor, unless the object is shared.
  func requestForSendableHandler(_ interest: Interest, pathOn actor: (any Actor)?, _ fileID: String, _ line: Int)
    -> Request
  {
    var request = Request(interest, on: actor == nil || self is any SharedObservable ? nil : actor, fileID, line)
    request.move = .pathOnly
    return request
  }

  private func forward<Value: Sendable>(
    _ keyPath: KeyPath<Self, Value>, _ request: Request, to queue: any DeliveryQueue, coalescing: Bool,
    _ handler: @escaping @Sendable (KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation {
    var request: Request = request
    if coalescing { request.interest.insert(.wholeValues) }
    return Mailbox.observation(request, on: queue, admit: coalescing ? coalesce : nil, handler: handler) {
      request, post in
      subscribe(to: keyPath, request) { _, change in post(change) }
    }
  }
}

extension KeyValueObservable where Self: Sendable {
  /// Observes several paths with one handler on `queue`, which is told which of them changed.
  ///
  /// The calls come in order and one at a time, and the writer never waits for the queue. The compiler cannot check that
  /// the values are `Sendable`, so list only paths whose values any thread may use.
  public func observe(
    keyPaths: [PartialKeyPath<Self> & Sendable], options: ObservingOptions = [.new], on queue: any DeliveryQueue,
    fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (PartialKeyPath<Self>, KeyValueChange<Any>) -> Void
  ) -> KeyValueObservation {
    let handler: @Sendable (SharedChange<Self>) -> Void = { changeHandler($0.keyPath, $0.change) }
    return Mailbox.observation(Request(Interest(options), fileID, line), on: queue, handler: handler) { request, post in
      let paths = SubscriptionGroup(request)
      for keyPath in keyPaths {
        paths.addFeed(subscribe(toErased: keyPath, request) { post(SharedChange(keyPath: keyPath, change: $1)) })
      }
      return paths
    }
  }
}

/// Unchecked because any thread may read these values anyway: both the object and the key path are `Sendable`.
private struct SharedChange<Root: Sendable>: @unchecked Sendable {
  let keyPath: PartialKeyPath<Root> & Sendable
  let change: KeyValueChange<Any>
}

/// An initial notification is not a change, so it stays. A prior one is dropped with the change that it precedes.
@Sendable
private func coalesce<Value>(
  _ change: KeyValueChange<Value>, into waiting: inout Queue<KeyValueChange<Value>>
) -> [KeyValueChange<Value>] {
  guard let earlier: KeyValueChange<Value> = waiting.last, earlier.phase == .stored else {
    waiting.append(change)
    return []
  }
  if !change.isPrior {
    _ = waiting.popLast()
    waiting.append(KeyValueChange(old: earlier.oldValue, new: change.newValue))
  }
  return [earlier]
}
