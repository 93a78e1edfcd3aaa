/// What the engine needs to know about the structure of a key path.
@usableFromInline
package struct KeyPathShape {
  let keyPath: AnyKeyPath
  /// The property that the path ends in, unless that is a plain stored one.
  private(set) var lastAccessor: RuntimeLayout.AccessorID?
  /// Whether the path has no links before its end.
  private(set) var isSingleStep: Bool = true
  private var hasArguments: Bool = false
  /// Whether every step is a getter without arguments on an object, or an optional chain between two such.
  @usableFromInline private(set) var isChainOfGetters: Bool = false

  @usableFromInline
  package init(_ keyPath: AnyKeyPath) {
    self.keyPath = keyPath
    guard RuntimeLayout.isUnderstood else { return }
    var steps: Int = 0
    var hasOnlyGetters: Bool = true
    RuntimeLayout.forEachComponent(of: keyPath) { component in
      steps += 1
      switch component {
      case .accessor(let id, let getter, let isOnObject):
        (lastAccessor, hasArguments) = (id, getter == nil)
        if getter == nil || !isOnObject { hasOnlyGetters = false }
      case .optionalChain: lastAccessor = nil
      case .optionalWrap: break
      case .other: (lastAccessor, hasOnlyGetters) = (nil, false)
      }
    }
    isSingleStep = steps == 1
    isChainOfGetters = hasOnlyGetters && lastAccessor != nil
  }

  /// Whether the value of this path is the value of `property`, rather than something computed from it.
  func ends(in property: KeyPathShape) -> Bool {
    lastAccessor == nil ? keyPath == property.keyPath : lastAccessor == property.lastAccessor
  }

  func passes(through property: KeyPathShape) -> Bool {
    guard let wanted: RuntimeLayout.AccessorID = property.lastAccessor else { return false }
    var isFound: Bool = false
    RuntimeLayout.forEachComponent(of: keyPath) { if case .accessor(wanted, _, _) = $0 { isFound = true } }
    return isFound
  }

  /// Like `==` on the key paths, but also true for one property written from a class and from its subclass.
  func isEquivalent(to other: KeyPathShape) -> Bool {
    guard isSingleStep, other.isSingleStep, lastAccessor != nil, !(hasArguments && other.hasArguments) else {
      return keyPath == other.keyPath
    }
    return lastAccessor == other.lastAccessor
  }

  /// Whether `subclass` may have its own getter for this property of `base`.
  func isOverridden(from base: AnyClass, in subclass: AnyClass) -> Bool {
    guard subclass != base else { return false }
    return lastAccessor.map { RuntimeLayout.isOverridden($0, of: base, in: subclass) } ?? true
  }
}
