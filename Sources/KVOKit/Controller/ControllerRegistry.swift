/// What a ``KVOController`` observes, apart from the type of its observer.
@usableFromInline
package final class ControllerRegistry: Sendable {
  @usableFromInline
  package enum PathKey {
    case typed(AnyKeyPath)
    case named(String)
  }

  /// A `PathKey` as it is compared: one property is one key, whether it is written from a class or from its subclass.
  private enum TableKey: Hashable {
    case typed(KeyPathShape)
    case named(String)

    init(_ path: PathKey) {
      switch path {
      case .typed(let keyPath): self = .typed(KeyPathShape(keyPath))
      case .named(let name): self = .named(name)
      }
    }
  }

  @usableFromInline
  package enum Callback: String, Sendable {
    case block, action, context
  }

  /// One object and path. It is entered before it is subscribed, so that of two threads only one subscribes.
  private final class Entry {
    let path: PathKey
    let request: Request
    let callback: Callback
    let retained: AnyObject?
    /// Ends the subscription, even one that arrives after the entry was removed.
    let group: SubscriptionGroup

    init(_ path: PathKey, _ request: Request, _ callback: Callback, retaining object: AnyObject?) {
      (self.path, self.request, self.callback, retained) = (path, request, callback, object)
      group = SubscriptionGroup(request)
    }

    deinit { group.end() }
  }

  private let handle: WeakHandle?
  private let retainsObserved: Bool
  private let table: ObjectTable<TableKey, Entry> = ObjectTable()

  package init(observer: AnyObject?, retainObserved: Bool) {
    handle = observer.map(WeakHandle.init)
    retainsObserved = retainObserved
  }

  @usableFromInline package var observer: AnyObject? { handle?.object }

  /// Subscribes, unless that would be a repeat or the observer or the object is gone.
  ///
  /// - Parameter subscribe: Its handler must keep the action, which forgets the entry when the subscription ends.
  @usableFromInline
  package func add(
    _ object: AnyObject, _ path: PathKey, _ request: Request, _ callback: Callback,
    subscribe: (_ observer: WeakHandle, DeinitAction, _ didAttach: (Subscription) -> Void) -> Void
  ) -> Bool {
    guard let handle, let observer: AnyObject = handle.object, !isDying(object) else { return false }
    let entry = Entry(path, request, callback, retaining: retainsObserved && object !== observer ? object : nil)
    let key = TableKey(path)
    let isNew: Bool = table.update(key, of: object) { known in
      guard known == nil else { return false }
      known = entry
      return true
    }
    guard isNew else { return false }

    let position: ObjectTable<TableKey, Entry>.Position = table.position(for: key, of: object)
    let group: SubscriptionGroup = entry.group
    let forgetEntry = DeinitAction { [weak table] in table?.removeEntry(at: position) { $0.group === group } }
    subscribe(handle, forgetEntry, group.addFeed)
    return true
  }

  /// Removes one path of an object, or all of them.
  package func remove(_ object: AnyObject?, _ path: PathKey? = nil) {
    guard let object else { return }
    if let path {
      table.update(TableKey(path), of: object) { $0.take() }?.group.end()
    } else {
      for entry in table.removeEntries(of: object) { entry.group.end() }
    }
  }

  func removeAll() {
    for entry in table.removeAll() { entry.group.end() }
  }

  var description: String {
    let objects = table.all.sorted { $0.entries[0].group.id < $1.entries[0].group.id }
    let lines: [String] = objects.flatMap { object, entries in
      let properties: [PropertySnapshot] = PropertySnapshot.all(of: object)
      return ["  \(label(of: object))"]
        + entries.map { entry in
          let path: String = name(of: entry.path, among: properties)
          return "    \(path): \(entry.request.interest) \(entry.callback), \(entry.request.site)"
        }
    }
    let heading: String = "KVOController for \(observer.map(label) ?? "an observer that is gone")"
    return ([heading + (retainsObserved ? "" : ", not retaining")] + lines).joined(separator: "\n")
  }

  private func name(of path: PathKey, among properties: [PropertySnapshot]) -> String {
    switch path {
    case .named(let name): name
    case .typed(let keyPath): PropertyNames.describe(KeyPathShape(keyPath), among: properties)
    }
  }
}
