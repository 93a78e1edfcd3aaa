extension KeyValueObservable {
  /// Observes a path on every object in an array or a set, following the objects as they come and go.
  ///
  /// An object that appears twice is reported once per write. With `.initial`, each object is also reported as it
  /// joins. The handler is never re-entered.
  ///
  /// - Complexity: A write to an element is O(1), a proxy edit is O(*k*) in the elements affected, and any other write
  ///   to the collection is O(*n*).
  public func observeElements<Elements: Collection, Value>(
    of keyPath: KeyPath<Self, Elements>, _ elementKeyPath: KeyPath<Elements.Element, Value>,
    options: ObservingOptions = [.new], fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping (Elements.Element, KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation where Elements.Element: KeyValueObservable {
    follow(keyPath, elementKeyPath, Request(Interest(options), fileID, line), changeHandler)
  }

  /// Observes a path on every object in a collection of objects that threads share, one call at a time.
  public func observeElements<Elements: Collection, Value>(
    of keyPath: KeyPath<Self, Elements>, _ elementKeyPath: KeyPath<Elements.Element, Value> & Sendable,
    options: ObservingOptions = [.new], fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (Elements.Element, KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation where Elements.Element: KeyValueObservable & Sendable {
    follow(keyPath, elementKeyPath, Request(Interest(options), fileID, line), changeHandler)
  }

  private func follow<Elements: Collection, Value>(
    _ keyPath: KeyPath<Self, Elements>, _ elementKeyPath: KeyPath<Elements.Element, Value>, _ request: Request,
    _ handler: @escaping (Elements.Element, KeyValueChange<Value>) -> Void
  ) -> KeyValueObservation where Elements.Element: KeyValueObservable {
    let subscription: Subscription = MergedHandler.start(request, handler: handler) { merged in
      var feedRequest: Request = merged.subscription.feedRequest
      let membership: Membership<Elements.Element> = Membership { [feedRequest] element in
        element.subscribe(to: elementKeyPath, feedRequest) { merged.send($1, from: $0, phase: $1.phase) }
      }
      feedRequest.interest = [.initial, .new, .removedElements, .wholeEdits]
      merged.subscription.addFeed(subscribe(to: keyPath, feedRequest) { membership.update(with: $1) })
    }
    return KeyValueObservation(subscription)
  }
}

/// One observation for each distinct object in a collection. It does not retain the objects.
private final class Membership<Element: AnyObject> {
  private struct Member {
    let observation: KeyValueObservation
    var occurrences: Int
  }

  private var members: [ObjectIdentifier: Member] = [:]
  private let subscribe: (Element) -> Subscription

  init(subscribe: @escaping (Element) -> Subscription) {
    self.subscribe = subscribe
  }

  func update(with change: KeyValueChange<some Collection<Element>>) {
    var former: [ObjectIdentifier: Member] = change.kind == .setting ? exchange(&members, with: [:]) : [:]
    // Arrivals first, so that an object that only changes places keeps its observation.
    if let arrivals = change.newValue {
      for element in arrivals { add(element, reusing: former.removeValue(forKey: ObjectIdentifier(element))) }
    }
    if let departures = change.oldValue {
      for element in departures { remove(ObjectIdentifier(element)) }
    }
  }

  private func add(_ element: Element, reusing former: Member?) {
    let key = ObjectIdentifier(element)
    members[key]?.occurrences += 1
    guard members[key] == nil else { return }
    // An observation that has ended belongs to a dead object at the same address.
    let kept: KeyValueObservation? = former?.observation.isActive == true ? former?.observation : nil
    let observation: KeyValueObservation = kept ?? KeyValueObservation(subscribe(element))
    members[key] = Member(observation: observation, occurrences: 1)
  }

  private func remove(_ key: ObjectIdentifier) {
    members[key]?.occurrences -= 1
    if members[key]?.occurrences == 0 { members[key] = nil }
  }
}
