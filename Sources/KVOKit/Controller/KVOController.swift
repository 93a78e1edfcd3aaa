/// Manages the observations of one observer, in the manner of Facebook's KVOController.
///
/// It holds the observer weakly and passes it to each handler, keeps one observation per object and path, and ends them
/// all when it is released. It can be used from any thread.
///
/// ```swift
/// lazy var kvo: KVOController<BalanceView> = KVOController(observer: self)
///
/// kvo.observe(account, keyPath: \.balance, options: [.initial, .new]) { view, account, change in
///   view.show(account.balance)
/// }
/// ```
///
/// Every `observe` returns false, and does nothing, if the object is nil or the path is observed already.
///
/// An empty list of paths returns false too. The calls that unobserve do nothing if nothing matches, and work inside any
/// callback. A controller may be made or used in `deinit`, and makes no more calls once its observer has died.
///
/// A callback runs on the actor that called `observe`. A block for a `Sendable` object and key path, and an action with
/// `on: .anyThread`, run on the writer's thread instead.
public final class KVOController<Observer: AnyObject>: CustomDebugStringConvertible {
  @usableFromInline package let registry: ControllerRegistry

  /// Creates a controller.
  ///
  /// With `retainObserved`, it keeps each object alive until its last path is unobserved. It never retains the observer.
  public convenience init(observer: Observer?, retainObserved: Bool = true) {
    self.init(ControllerRegistry(observer: observer, retainObserved: retainObserved))
  }

  /// The registry's observer must be an `Observer`.
  package init(_ registry: ControllerRegistry) {
    self.registry = registry
  }

  /// The observer, for as long as it lives.
  public var observer: Observer? { registry.observer as? Observer }

  /// The observer and, for each object, the paths with their options and kinds of callback.
  public var debugDescription: String { registry.description }

  /// Stops observing one path of an object.
  public func unobserve<Object: KeyValueObservable>(_ object: Object?, keyPath: PartialKeyPath<Object>) {
    registry.remove(object, .typed(keyPath))
  }

  /// Stops observing an object.
  public func unobserve(_ object: AnyObject?) {
    registry.remove(object)
  }

  /// Stops observing everything.
  public func unobserveAll() {
    registry.removeAll()
  }

  @inlinable
  func add<Object: KeyValueObservable, Value>(
    _ object: Object?, _ keyPath: KeyPath<Object, Value>, _ request: Request, _ callback: ControllerRegistry.Callback,
    handler: @escaping (Observer, Object, KeyValueChange<Value>) -> Void
  ) -> Bool {
    guard let object else { return false }
    return registry.add(object, .typed(keyPath), request, callback) { observer, onEnd, didAttach in
      _ = object.subscribe(to: keyPath, request, didAttach: didAttach) { object, change in
        onEnd.keep()
        if let observer: Observer = observer.object(as: Observer.self) { handler(observer, object, change) }
      }
    }
  }

  /// Adds several paths whose one handler is called one call at a time. Returns whether any of them was new.
  package func add<Object: AnyObject, Key, Value>(
    _ object: Object, _ keys: [(Key, ControllerRegistry.PathKey)], _ request: Request,
    _ callback: ControllerRegistry.Callback, handler: @escaping (Observer, Object, Key, KeyValueChange<Value>) -> Void,
    subscribe: (Key, _ didAttach: (Subscription) -> Void, @escaping (Object, KeyValueChange<Value>) -> Void) -> Void
  ) -> Bool {
    var isAnyNew: Bool = false
    HandlerOrder.attaching { order in
      for (key, path) in keys {
        let isNew: Bool = registry.add(object, path, request, callback) { observer, onEnd, didAttach in
          // One for each path, since a call that waits its turn must not outlast the unobserving of its own path.
          let merged = MergedHandler(request, in: order) { (object: Object, change: KeyValueChange<Value>) in
            onEnd.keep()
            if let observer: Observer = observer.object(as: Observer.self) { handler(observer, object, key, change) }
          }
          didAttach(merged.subscription)
          subscribe(key, merged.subscription.addFeed) { merged.send($1, from: $0, phase: $1.phase) }
        }
        if isNew { isAnyNew = true }
      }
    }
    return isAnyNew
  }

  func add<Object: KeyValueObservable>(
    _ object: Object?, _ keyPaths: [PartialKeyPath<Object>], _ request: Request,
    _ callback: ControllerRegistry.Callback,
    handler: @escaping (Observer, Object, PartialKeyPath<Object>, KeyValueChange<Any>) -> Void
  ) -> Bool {
    guard let object else { return false }
    return add(object, keyPaths.map { ($0, .typed($0)) }, request, callback, handler: handler) {
      keyPath, didAttach, handler in
      _ = object.subscribe(toErased: keyPath, request, didAttach: didAttach, handler: handler)
    }
  }
}

// Unchecked because the registry locks its own state; only the observer that it hands out might not be safe to share.
extension KVOController: @unchecked Sendable where Observer: Sendable {}
