/// One call of `addObserver`. Cocoa's API has no token, so this is kept where `removeObserver` can find it.
final class Registration {
  private static let table: ObjectTable<Registration> = ObjectTable()

  private let path: String
  private let context: UnsafeMutableRawPointer?
  private let observer: WeakHandle
  /// Ends the subscription, even one that arrives after the registration was removed.
  private let gate: Relay<Never>

  var site: CallSite { gate.request.site }

  private init(_ observer: AnyObject, path: String, context: UnsafeMutableRawPointer?, _ request: Request) {
    (self.path, self.context) = (path, context)
    self.observer = WeakHandle(observer)
    gate = Relay(request) { _ in }
  }

  deinit { gate.end() }

  static func add<Observer: KeyValueObserver>(
    _ observer: Observer, to object: AnyObject, _ path: ObservedPath, _ request: Request,
    context: UnsafeMutableRawPointer?
  ) {
    guard !isDying(object), !isDying(observer) else { return }
    let registration = Registration(observer, path: path.text, context: context, request)
    table.update(object) { $0.append(registration) }

    let (address, gate, text): (ObjectIdentifier, Relay<Never>, String) =
      (ObjectIdentifier(object), registration.gate, path.text)
    let forget = DeinitAction { table.removeEntries(at: address) { $0.gate === gate } }
    let handle: WeakHandle = registration.observer
    _ = path.subscribe(fromErased: object, request, didAttach: gate.addFeed) { object, change in
      forget.keep()
      guard let observer: Observer = handle.object(as: Observer.self) else { return gate.end() }
      observer.observeValue(forKeyPath: text, of: object, change: change.dictionary, context: context)
    }
  }

  static func newest(
    on object: AnyObject, path: String, observer: AnyObject, context matches: (UnsafeMutableRawPointer?) -> Bool
  ) -> Registration? {
    table.entries(of: object).last { $0.belongs(to: observer, path: path) && matches($0.context) }
  }

  static func removeNewest(
    on object: AnyObject, path: String, observer: AnyObject, context matches: (UnsafeMutableRawPointer?) -> Bool
  ) -> Bool {
    let removed: Registration? = table.update(object) { entries in
      entries.lastIndex { $0.belongs(to: observer, path: path) && matches($0.context) }.map { entries.remove(at: $0) }
    }
    removed?.gate.end()
    return removed != nil
  }

  private func belongs(to candidate: AnyObject, path: String) -> Bool {
    // An observer that removes itself in its `deinit` is already cut from the handle.
    observer.address == Unmanaged.passUnretained(candidate).toOpaque() && self.path == path
      && (!observer.isDead || isDying(candidate))
  }
}
