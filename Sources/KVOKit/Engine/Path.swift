/// How to get from an observed object to the observed value.
@usableFromInline
package struct Path<Value> {
  let read: (AnyObject) -> Value
  /// Nil if the path is not one key path.
  let shape: KeyPathShape?

  @usableFromInline
  package init(_ keyPath: AnyKeyPath?, read: @escaping (AnyObject) -> Value) {
    self.read = read
    self.shape = keyPath.map(KeyPathShape.init)
  }

  /// Starts a subscription: the one way into the engine for every form of observing.
  ///
  /// - Parameters:
  ///   - isQuiet: Whether the caller reports a path that touches nothing observable itself.
  ///   - didAttach: Gets the subscription before its first notification, which may already want to end it.
  @usableFromInline
  package func subscribe(
    from root: AnyObject, _ request: Request, isQuiet: Bool = false, didAttach: (Subscription) -> Void = { _ in },
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) -> Subscription {
    let scheduler: Scheduler = .current
    var isObservable: Bool = true
    func readPath() -> Value { read(root) }
    let attachment: Attachment<Value> = scheduler.record(readPath) { value, recorder in
      isObservable = !recorder.touches.isEmpty
      if let property: Property<Value> = storedProperty(in: recorder) {
        return property.attach(request, value: value, handler: handler, on: scheduler)
      }
      return DerivedObserver(request, root: root, path: self, handler: handler)
        .attach(to: recorder, value: value, on: scheduler)
    }
    if !isObservable, !isQuiet {
      Diagnostics.reportNotObservable(
        shape == nil ? "This expression" : "This path from \(type(of: root))", at: request.site)
    }

    let subscription: Subscription = attachment.subscription
    didAttach(subscription)
    if let (lane, turn, value) = attachment.initial {
      lane.run(turn, on: scheduler) {
        guard request.interest.contains(.initial) else { return }
        let change = KeyValueChange(phase: .initial, old: nil, new: value)
        subscription.callHandler(on: scheduler) { handler(root, change.trimmed(to: request.interest)) }
      }
    }
    scheduler.settle()
    return subscription
  }

  /// The property that this path is, if it is one stored property and nothing more.
  private func storedProperty(in recorder: Recorder) -> Property<Value>? {
    guard let shape, shape.isSingleStep, recorder.touches.count == 1, let source: Source = recorder.terminal(of: shape),
      !source.isKeyed
    else { return nil }
    return unsafeDowncast(source, to: Property<Value>.self)
  }
}

/// A subscription that has just been attached.
struct Attachment<Value> {
  let subscription: Subscription
  /// The value at that moment, and the turn in which to report it. The turn must be taken.
  let initial: (lane: Lane, turn: Lane.Reservation, value: Value)?
}
