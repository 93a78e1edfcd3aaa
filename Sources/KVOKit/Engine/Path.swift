/// Something to observe, from an object: a key path, an expression, or a list of steps that a client follows itself.
@usableFromInline
package struct Path<Value> {
  @usableFromInline let reading: PathReading<Value>
  @usableFromInline let lastStep: (() -> LastStep?)?

  /// - Parameter keyPath: Nil for an expression.
  @inlinable
  package init(_ keyPath: AnyKeyPath?, read: @escaping (AnyObject) -> Value) {
    reading = PathReading(shape: keyPath.map { KeyPathShape($0) }, read: read)
    lastStep = nil
  }

  /// A path whose `read` knows its steps, and so reports those that are not observable itself.
  ///
  /// - Parameter lastStep: Gives the property that the latest read ended in, if there is one.
  package init(followingSteps read: @escaping (AnyObject) -> Value, lastStep: @escaping () -> LastStep?) {
    reading = PathReading(shape: nil, read: read)
    self.lastStep = lastStep
  }

  /// Starts a subscription. This is only the part that needs the type of the value, and is specialised in the user's module.
  ///
  /// - Parameter didAttach: Gets the subscription before its first notification, which may already want to end it.
  @inlinable
  package func subscribe(
    from root: AnyObject, _ request: Request, didAttach: (Subscription) -> Void = { _ in },
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) -> Subscription {
    var value: Value?
    lazy var values: PathValues<Value> = PathValues(value.take(), of: reading, request.interest, handler: handler)
    let attachment = Attachment(
      to: reading.shape, lastStep: lastStep, from: root, request, didAttach: didAttach,
      read: { value = reading.value(from: root) },
      makeDirectObserver: { property in
        if property.kind == .atomic {
          value = unsafeDowncast(property, to: AtomicProperty<Value>.self).value
          if let observer = IsolatedObserver(request, ofAtomic: property, handler: handler) { return observer }
        }
        return DirectObserver(request, of: property, handler: handler)
      },
      makePathValues: { Callback { [values] root, step in values.perform(step, root: root) } },
      makeValueSender: { Callback { [values] root, cache in values.sendValue(of: cache, from: root) } })
    attachment.start(from: root) {
      handler(root, KeyValueChange(.initial, old: nil, new: value, for: request.interest))
    }
    return attachment.subscription
  }
}

extension KnownProperties {
  /// Does what `Path.subscribe` would, if the key path is a known property and its present value is not wanted.
  @inlinable @inline(__always)
  static func subscribe<Value>(
    to keyPath: AnyKeyPath, of root: AnyObject, _ request: Request,
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) -> Subscription? {
    guard request.interest.isDisjoint(with: Interest.initial.union(.wholeEdits)) else { return nil }
    return property(at: keyPath, of: root)?.borrow { property in
      let observer = DirectObserver(request, of: property, handler: handler)
      property.add(observer)
      return observer
    }
  }
}

/// A subscription that is attached, but holds its changes back until it is started.
@usableFromInline
struct Attachment {
  @usableFromInline let subscription: Subscription
  /// Nil for a direct observer.
  private let pathObserver: PathObserver?
  private let reservation: Reservation?

  /// Reads the path once. If it is one stored property, the observer is direct; otherwise it is a ``PathObserver``.
  ///
  /// - Parameter makeDirectObserver: Runs under the property's lock if that is atomic, and must take the value anew.
  @usableFromInline
  init(
    to shape: KeyPathShape?, lastStep: (() -> LastStep?)?, from root: AnyObject, _ request: Request,
    didAttach: (Subscription) -> Void, read: () -> Void, makeDirectObserver: (Property) -> ListedObserver,
    makePathValues: () -> Callback<PathStep>, makeValueSender: () -> Callback<Unmanaged<CachedNode>>
  ) {
    var isObservable: Bool = true
    self = Scheduler.withCurrent { scheduler in
      scheduler.record(read) { _, recording in
        let attachment: Attachment
        let onlyNode: Unmanaged<Node>? = recording.onlyNode(of: shape, from: root).flatMap { node in
          // Only a path's observer can put the edits of a batch together. Those of an atomic property stay apart.
          let isMerged: Bool = node.borrow { $0.role == .property && !$0.traits.contains(.shared) }
          return isMerged && request.interest.contains(.wholeEdits) ? nil : node
        }
        if let onlyNode, onlyNode.borrow({ $0.role != .cached }) {
          let property: Property = onlyNode.assuming(Property.self).takeUnretainedValue()
          KnownProperties.remember(property)
          attachment = Attachment(to: property, on: scheduler, makeObserver: makeDirectObserver)
        } else {
          isObservable = recording.readCount > 0 || lastStep != nil
          let ending: PathEnding? = shape.map(PathEnding.keyPath) ?? lastStep.map(PathEnding.foundByReading)
          let observer: PathObserver =
            onlyNode == nil || !request.interest.contains(.new)
            ? PathObserver(request, root: root, ending: ending, values: makePathValues())
            : CachedValueObserver(
              request, root: root, ending: ending, values: makePathValues(), sendValue: makeValueSender())
          attachment = Attachment(observer, reservation: observer.attach(to: recording, from: root, on: scheduler))
        }
        didAttach(attachment.subscription)
        return attachment
      }
    }
    if isObservable { return }
    guard let shape else {
      Diagnostics.reportNotObservable("This expression", at: request.site)
      return
    }
    Diagnostics.reportNotObservable(shape, from: root, at: request.site)
  }

  private init(_ observer: PathObserver, reservation: Reservation) {
    (subscription, pathObserver, self.reservation) = (observer.subscription, observer, reservation)
  }

  @inline(__always)
  private init(to property: Property, on scheduler: Scheduler, makeObserver: (Property) -> ListedObserver) {
    var (observer, reservation): (ListedObserver?, Reservation?)
    property.excludingWrites {
      observer = makeObserver(property)
      property.add(observer.unsafelyUnwrapped)
      if observer.unsafelyUnwrapped.interest.contains(.initial) { reservation = property.reserve(for: scheduler) }
    }
    (subscription, pathObserver, self.reservation) = (observer.unsafelyUnwrapped, nil, reservation)
  }

  /// - Parameter sendInitial: Is used for a direct observer.
  @usableFromInline
  func start(from root: AnyObject, sendInitial: () -> Void) {
    guard let reservation else { return }
    Scheduler.withCurrent { scheduler in
      reservation.take(on: scheduler) {
        subscription.callHandler(on: scheduler) {
          if let pathObserver { pathObserver.start(from: root) } else { sendInitial() }
        }
      }
    }
  }
}

extension Recording {
  /// The node that `path` is, if it is one wrapped property of `root` and nothing more.
  fileprivate func onlyNode(of path: KeyPathShape?, from root: AnyObject) -> Unmanaged<Node>? {
    guard let path, path.isSingleStep, readCount == 1 else { return nil }
    let node: Unmanaged<Node> = newReads[0].node
    let isThePath: Bool = node.borrow {
      $0.asProperty?.kind != .keyed && $0.ownerAddress == UInt(bitPattern: ObjectIdentifier(root)) && $0.isEnd(of: path)
    }
    return isThePath ? node : nil
  }
}
