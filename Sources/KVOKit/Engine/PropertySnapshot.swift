/// Who depends on one property, as of one moment.
struct PropertySnapshot {
  struct Observer {
    enum Route: Hashable {
      /// The setter hands it the values.
      case direct
      /// It reads the property again after a write.
      case derived
      /// It depends on this cached value, which depends on the property.
      case through(ObjectIdentifier)
    }

    let subscription: Subscription
    let route: Route
  }

  /// Nil for a computed property that is announced by hand.
  let name: String?
  private(set) var keyPath: KeyPathShape?
  /// Nil if the property has no node.
  private(set) var id: ObjectIdentifier?
  private(set) var isCached: Bool = false
  /// Whether a write has more to do than store.
  private(set) var isOnObservedPath: Bool = false
  private(set) var hasListener: Bool = false
  private(set) var openBrackets: [CallSite] = []
  /// In the order of their registration.
  private(set) var observers: [Observer] = []
  /// The cached values that read this property, observed or not.
  private(set) var cachedReaders: [ObjectIdentifier] = []

  /// The wrapped properties of an object, the base class's first, and then those that are announced by hand.
  static func all(of object: AnyObject) -> [PropertySnapshot] {
    LazyPins.fillSlots(of: object)
    let wrapped: [PropertySnapshot] = Node.wrapped(in: object).map { field, node in
      var snapshot = PropertySnapshot(name: field.wrappedName, node: node, of: object)
      snapshot.isCached = (field.type as? any SlotHolder.Type)?.isDerived == true
      return snapshot
    }
    return wrapped + KeyedProperty.all(of: object).map { PropertySnapshot(name: nil, node: $0, of: object) }
  }

  private init(name: String?, node: Node?, of object: AnyObject) {
    self.name = name
    guard let node else { return }
    let property = node as? Property
    let dependents: [Dependent] = node.readers
    let caches: [Dependent] = dependents.filter { $0.role == .cached }
    (keyPath, id) = (node.keyPath, ObjectIdentifier(node))
    hasListener = node.lazyRareFields.load()?.listener.load() != nil
    openBrackets = property?.openBrackets ?? []
    cachedReaders = caches.map(ObjectIdentifier.init)

    property?.withLock { property?.forEachObserver { observers.append(Observer(subscription: $0, route: .direct)) } }
    // An atomic property keeps its node for good, and skips delivery while nothing depends on that.
    isOnObservedPath = property?.kind != .atomic || !observers.isEmpty || !dependents.isEmpty
    add(dependents, by: .derived, of: object)
    var visited: Set<ObjectIdentifier> = Set(cachedReaders)
    for cache in caches {
      var unvisited: [Dependent] = [cache]
      while let beyond: [Dependent] = unvisited.popLast()?.readers {
        add(beyond, by: .through(ObjectIdentifier(cache)), of: object)
        unvisited += beyond.filter { $0.role == .cached && visited.insert(ObjectIdentifier($0)).inserted }
      }
    }
    var seen: Set<Subscription.ID> = []
    observers = observers.filter { $0.subscription.isActive && seen.insert($0.subscription.id).inserted }
      .sorted { $0.subscription.id < $1.subscription.id }
  }

  private mutating func add(_ dependents: [Dependent], by route: Observer.Route, of object: AnyObject) {
    for case let reaction as Reaction in dependents where reaction.isObserver(of: object) {
      observers.append(Observer(subscription: reaction.subscription, route: route))
    }
  }
}

extension Node {
  private static let wrappers: TypeCache<[ClassField]> = TypeCache()

  /// The wrappers of an object, the base class's first, each with its node if it has one.
  static func wrapped(in object: AnyObject) -> [(field: ClassField, node: Node?)] {
    defer { extendLifetime(object) }
    let type: AnyClass = type(of: object)
    let fields: [ClassField] = wrappers.value(for: type) {
      ClassField.all(of: type).filter { $0.type is any SlotHolder.Type }
    }
    return fields.map { field in
      (field, Slot.node(at: Unmanaged.passUnretained(object).toOpaque() + field.offset)?.takeUnretainedValue())
    }
  }
}
