/// What a ``KVOController`` observes, apart from the type of its observer.
@usableFromInline
package final class ControllerRegistry: Sendable {
  @usableFromInline
  package enum PathKey {
    case typed(AnyKeyPath)
    case named(String)

    fileprivate func matches(_ other: PathKey) -> Bool {
      switch (self, other) {
      case (.typed(let one), .typed(let other)): KeyPathShape(one).isEquivalent(to: KeyPathShape(other))
      case (.named(let one), .named(let other)): one == other
      default: false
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
    let gate: SubscriptionGroup

    init(_ path: PathKey, _ request: Request, _ callback: Callback, retaining object: AnyObject?) {
      (self.path, self.request, self.callback, retained) = (path, request, callback, object)
      gate = SubscriptionGroup(request)
    }

    deinit { gate.end() }
  }

  private let handle: WeakHandle?
  private let retainsObserved: Bool
  private let table: ObjectTable<Entry> = ObjectTable()

  package init(observer: AnyObject?, retainObserved: Bool) {
    handle = observer.map(WeakHandle.init)
    retainsObserved = retainObserved
  }

  @usableFromInline package var observer: AnyObject? { handle?.object }

  /// Subscribes, unless that would be a repeat or the observer or the object is gone.
  ///
  /// - Parameter subscribe: Its handler must keep the onEnd.
  @usableFromInline
  package func add(
    _ object: AnyObject, _ path: PathKey, _ request: Request, _ callback: Callback,
    subscribe: (_ observer: WeakHandle, DeinitAction, _ didAttach: (Subscription) -> Void) -> Void
  ) -> Bool {
    guard let handle, let observer: AnyObject = handle.object, !isDying(object) else { return false }
    let entry = Entry(path, request, callback, retaining: retainsObserved && object !== observer ? object : nil)
    let isNew: Bool = table.update(object) { entries in
      guard !entries.contains(where: { $0.path.matches(path) }) else { return false }
      entries.append(entry)
      return true
    }
    guard isNew else { return false }

    let (address, gate): (ObjectIdentifier, SubscriptionGroup) = (ObjectIdentifier(object), entry.gate)
    let forgetEntry = DeinitAction { [weak table] in table?.removeEntries(at: address) { $0.gate === gate } }
    subscribe(handle, forgetEntry, gate.addFeed)
    return true
  }

  /// Removes one path of an object, or all of them.
  package func remove(_ object: AnyObject?, _ path: PathKey? = nil) {
    guard let object else { return }
    let removed: [Entry] = table.update(object) { entries in
      guard let path else { return exchange(&entries, with: []) }
      return entries.firstIndex { $0.path.matches(path) }.map { [entries.remove(at: $0)] } ?? []
    }
    for entry in removed { entry.gate.end() }
  }

  func removeAll() {
    for entry in table.removeAll() { entry.gate.end() }
  }

  var description: String {
    let objects = table.all.sorted { $0.entries[0].gate.id < $1.entries[0].gate.id }
    let lines: [String] = objects.flatMap { object, entries in
      ["  \(label(of: object))"]
        + entries.map { entry in
          "    \(name(of: entry.path, in: object)): \(entry.request.interest) \(entry.callback), \(entry.request.site)"
        }
    }
    let heading: String = "KVOController for \(observer.map(label) ?? "an observer that is gone")"
    return ([heading + (retainsObserved ? "" : ", not retaining")] + lines).joined(separator: "\n")
  }

  private func name(of path: PathKey, in object: AnyObject) -> String {
    switch path {
    case .named(let name): name
    case .typed(let keyPath): PropertyNames.describe(keyPath, from: object)
    }
  }
}
