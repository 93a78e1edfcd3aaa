/// One call of `addObserver`. Cocoa's API has no token, so this is kept where `removeObserver` can find it.
final class Registration {
  private struct Key: Hashable {
    let observer: ObjectIdentifier
    let path: String
  }

  private typealias Table = ObjectTable<Key, RegistrationList>

  private static let table: Table = Table(dropping: { $0.isObsolete })

  let context: UnsafeMutableRawPointer?
  /// Ends the subscription, even one that arrives after the registration was removed.
  private let gate: Relay<Never>

  var site: CallSite { gate.request.site }

  private init(context: UnsafeMutableRawPointer?, _ request: Request) {
    self.context = context
    gate = Relay(request) { _ in }
  }

  deinit { gate.end() }

  static func add<Observer: KeyValueObserver>(
    _ observer: Observer, to object: AnyObject, _ path: ObservedPath, _ request: Request,
    context: UnsafeMutableRawPointer?
  ) {
    guard !isDying(object), !isDying(observer) else { return }
    let registration = Registration(context: context, request)
    let key = Key(observer: ObjectIdentifier(observer), path: path.text)
    let (list, number): (RegistrationList, Int) = enter(registration, for: key, of: object, observer: observer)

    let position: Table.Position = table.position(for: key, of: object)
    let forget = DeinitAction { [weak list] in
      list?.remove(number: number)
      table.removeEntry(at: position) { $0 === list && $0.isClosed }
    }
    let (gate, handle): (Relay<Never>, WeakHandle) = (registration.gate, list.observer)
    _ = path.subscribe(fromErased: object, request, didAttach: gate.addFeed) { object, change in
      forget.keep()
      guard let observer: Observer = handle.object(as: Observer.self) else { return gate.end() }
      observer.observeValue(forKeyPath: key.path, of: object, change: change.dictionary, context: context)
    }
  }

  static func newest(on object: AnyObject, path: String, observer: AnyObject, _ filter: RegistrationList.Filter)
    -> Registration?
  {
    list(on: object, path: path, observer: observer)?.newest(filter)
  }

  static func removeNewest(on object: AnyObject, path: String, observer: AnyObject, _ filter: RegistrationList.Filter)
    -> Bool
  {
    let removed: Registration? = list(on: object, path: path, observer: observer)?.removeNewest(filter)
    removed?.gate.end()
    return removed != nil
  }

  private static func enter(_ registration: Registration, for key: Key, of object: AnyObject, observer: AnyObject)
    -> (list: RegistrationList, number: Int)
  {
    while true {
      let list: RegistrationList = table.update(key, of: object) { entry in
        if let entry, !entry.isObsolete { return entry }
        let list = RegistrationList(observer: observer)
        entry = list
        return list
      }
      if let number: Int = list.add(registration) { return (list, number) }
    }
  }

  private static func list(on object: AnyObject, path: String, observer: AnyObject) -> RegistrationList? {
    let list: RegistrationList? = table.entry(for: Key(observer: ObjectIdentifier(observer), path: path), of: object)
    // A dead observer's list may be filed under an address that is now this observer's. But an observer that removes
    // itself in its `deinit` is already cut from its own list's handle.
    return list?.observer.isDead == false || isDying(observer) ? list : nil
  }
}
