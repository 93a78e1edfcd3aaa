/// How to get from an observed object to the observed value.
@usableFromInline
package struct Path<Value> {
  /// Nil if the path is not one key path.
  @usableFromInline let shape: KeyPathShape?
  @usableFromInline let read: (AnyObject) -> Value

  @inlinable
  package init(_ keyPath: AnyKeyPath?, read: @escaping (AnyObject) -> Value) {
    shape = keyPath.map { KeyPathShape($0) }
    self.read = read
  }

  @inlinable @inline(__always)
  func value(from root: AnyObject) -> Value {
    // Not `KeyPathShape.read`, since unwrapping the shape would retain its key path for each read.
    guard let getters: GetterChain = shape?.getters else { return read(root) }
    return getters.read(.passUnretained(shape.unsafelyUnwrapped.keyPath), from: root)
  }

  /// Starts a subscription: the one way into the engine for every form of observing.
  ///
  /// This is only the part that needs the type of the value, and so is specialised in the user's module.
  ///
  /// - Parameters:
  ///   - isQuiet: Whether the caller reports a path that touches nothing observable itself.
  ///   - didAttach: Gets the subscription before its first notification, which may already want to end it.
  @inlinable
  package func subscribe(
    from root: AnyObject, _ request: Request, isQuiet: Bool = false, didAttach: (Subscription) -> Void = { _ in },
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) -> Subscription {
    var value: Value?
    let attachment = Attachment(
      to: shape, from: root, request, isQuiet: isQuiet, read: { value = self.value(from: root) },
      makeDirectObserver: { source in
        if source.observers.isAtomic { value = unsafeDowncast(source, to: AtomicProperty<Value>.self).value }
        return DirectObserver(request, in: source.observers, handler: handler)
      },
      makePathValues: {
        let values = PathValues(value, of: self, request.interest, handler: handler)
        return Callback { root, step in values.perform(step, root: root) }
      })
    didAttach(attachment.subscription)
    attachment.start { handler(root, KeyValueChange(.initial, old: nil, new: value, for: request.interest)) }
    return attachment.subscription
  }
}

/// A subscription that is attached, but holds its changes back until it is started.
@usableFromInline
struct Attachment {
  @usableFromInline let subscription: Subscription
  private let turn: SerialDelivery.Turn?

  /// Reads the path once. If it is one stored property, the observer is direct; otherwise it is derived.
  ///
  /// - Parameter makeDirectObserver: Runs under the property's lock if that is atomic, and must take the value anew.
  @usableFromInline
  init(
    to shape: KeyPathShape?, from root: AnyObject, _ request: Request, isQuiet: Bool, read: () -> Void,
    makeDirectObserver: (Source) -> Subscription, makePathValues: () -> Callback<PathStep>
  ) {
    var isObservable: Bool = true
    self = Scheduler.withCurrent { scheduler in
      scheduler.record(read) { _, recorder in
        isObservable = !recorder.touches.isEmpty
        if let property: Source = recorder.onlyProperty(of: shape, from: root) {
          return property.excludingWrites {
            let observer: Subscription = makeDirectObserver(property)
            property.observers.add(observer)
            return Attachment(
              observer, turn: request.interest.contains(.initial) ? property.reserve(for: scheduler) : nil)
          }
        }
        let observer = DerivedObserver(request, root: root, shape: shape, values: makePathValues())
        return Attachment(observer, turn: observer.attach(to: recorder, on: scheduler))
      }
    }
    if !isObservable, !isQuiet {
      Diagnostics.reportNotObservable(
        shape == nil ? "This expression" : "This path from \(type(of: root))", at: request.site)
    }
  }

  private init(_ subscription: Subscription, turn: SerialDelivery.Turn?) {
    self.subscription = subscription
    self.turn = turn
  }

  @usableFromInline
  func start(sendInitial: () -> Void) {
    Scheduler.withCurrent { scheduler in
      turn?.take(on: scheduler) {
        if subscription.interest.contains(.initial) { subscription.callHandler(on: scheduler, sendInitial) }
      }
      scheduler.settle()
    }
  }
}
