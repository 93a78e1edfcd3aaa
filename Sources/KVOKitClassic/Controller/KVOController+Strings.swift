extension KVOController {
  /// Stops observing one string path of an object. A typed key path to the same property is another observation.
  public func unobserve(_ object: (some KeyValueCoding)?, keyPath: String) {
    registry.remove(object, .named(keyPath))
  }

  func add<Object: KeyValueCoding>(
    _ object: Object?, named keyPath: String, _ request: Request, _ callback: ControllerRegistry.Callback,
    handler: @escaping (Observer, Object, KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    guard let object else { return false }
    let path = try ObservedPath(keyPath, from: object)
    return registry.add(object, .named(keyPath), request, callback) { observer, onEnd, didAttach in
      path.subscribe(from: object, request, didAttach: didAttach) { object, change in
        onEnd.keep()
        if let observer: Observer = observer.object(as: Observer.self) { handler(observer, object, change) }
      }
    }
  }

  func add<Object: KeyValueCoding>(
    _ object: Object?, named keyPaths: [String], _ request: Request, _ callback: ControllerRegistry.Callback,
    handler: @escaping (Observer, Object, String, KeyValueChange<Any?>) -> Void
  ) throws -> Bool {
    guard let object else { return false }
    return add(
      object, try keyPaths.map { (try ObservedPath($0, from: object), .named($0)) }, request, callback,
      handler: { handler($0, $1, $2.text, $3) },
      subscribe: { $0.subscribe(from: object, request, didAttach: $1, handler: $2) })
  }
}
