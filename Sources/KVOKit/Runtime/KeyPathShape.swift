/// What the engine needs to know about the structure of a key path.
///
/// It must stay within four words. Swift copies a larger struct through calls into the runtime.
@usableFromInline
package struct KeyPathShape {
  @usableFromInline let keyPath: AnyKeyPath
  /// Whether the structure of the path is known. If not, the other properties keep their initial values, which say
  /// nothing about the path, and it can only be compared as a whole.
  private(set) var isUnderstood: Bool = false
  /// The property that the path ends in, unless that is a plain stored one.
  private(set) var lastAccessor: RuntimeLayout.AccessorID?
  /// Whether the path has no links before its end.
  private(set) var isSingleStep: Bool = true
  private var endsInRequirement: Bool = false
  private var endsInSubscript: Bool = false
  @usableFromInline private(set) var getters: GetterChain?

  @usableFromInline
  package init(_ keyPath: AnyKeyPath) {
    self.keyPath = keyPath
    let mode: RuntimeMode = .current
    guard mode != .fallback else { return }
    var steps: Int = 0
    var last: RuntimeLayout.Component?
    var chain = GetterChain()
    var isChain: Bool = mode == .direct
    isUnderstood = RuntimeLayout.forEachComponent(of: keyPath) { component in
      steps += 1
      isChain = isChain && chain.append(component)
      if case .optionalWrap = component { return }
      last = component
    }
    guard isUnderstood else { return }

    isSingleStep = steps == 1
    switch last {
    case .accessor(let accessor):
      lastAccessor = accessor.id
      endsInSubscript = accessor.argumentWitnesses.map { $0 != RuntimeTrial.genericArgumentWitnesses } ?? false
      if isChain { getters = chain }
    case .requirement: endsInRequirement = true
    default: break
    }
  }

  /// The `lastAccessor` of a path of one step, for less than it costs to work out the whole shape.
  @inline(__always)
  static func soleAccessor(of keyPath: AnyKeyPath) -> RuntimeLayout.AccessorID? {
    guard RuntimeMode.current != .fallback else { return nil }
    var (steps, id): (Int, RuntimeLayout.AccessorID?) = (0, nil)
    let isUnderstood: Bool = RuntimeLayout.forEachComponent(of: keyPath) { component in
      steps &+= 1
      if case .accessor(let accessor) = component { id = accessor.id }
    }
    return isUnderstood && steps == 1 ? id : nil
  }

  /// Whether the path may end in a wrapped property although `ends(in:)` denies it. A protocol's requirement does not say
  /// which property fulfils it.
  var hidesItsEnd: Bool { !isUnderstood || endsInRequirement }

  /// Whether the last getter on the path has a setter. Only for a path that is understood.
  var isSettable: Bool {
    var isSettable: Bool = false
    _ = RuntimeLayout.forEachComponent(of: keyPath) { component in
      if case .accessor(let accessor) = component { isSettable = accessor.isSettable }
    }
    return isSettable
  }

  /// Whether the path may end in a part of a property's value, such as a member of a struct.
  package var mayEndInsideValue: Bool {
    guard isUnderstood else { return true }
    if isSingleStep { return false }
    var endsOnObject: Bool = false
    _ = RuntimeLayout.forEachComponent(of: keyPath) { component in
      endsOnObject = if case .accessor(let accessor) = component { accessor.isOnObject } else { false }
    }
    return !endsOnObject
  }

  /// The value of the path. `root` and `Value` must be of the key path's own types.
  ///
  /// - Parameter fallback: Reads the path through the standard library.
  @inlinable @inline(__always)
  package func read<Value>(from root: AnyObject, else fallback: (AnyObject) -> Value) -> Value {
    guard let getters else { return fallback(root) }
    return getters.read(.passUnretained(keyPath), from: root)
  }

  /// Whether the value of this path is the value of `property`, rather than something computed from it.
  func ends(in property: KeyPathShape) -> Bool {
    lastAccessor == nil ? keyPath == property.keyPath : lastAccessor == property.lastAccessor
  }

  /// The object that the last getter of the path is called on, or nil if there is no telling. This reads the links.
  ///
  /// Without a ``GetterChain``, only links that are stored or wrapped properties of objects can be followed.
  ///
  /// - Parameter wrappedLink: Gives the key path of an object's wrapped property.
  func lastObject(from root: AnyObject, wrappedLink: (RuntimeLayout.AccessorID, AnyObject) -> AnyKeyPath?) -> AnyObject?
  {
    if let getters { return getters.lastObject(of: .passUnretained(keyPath), from: root) }
    var steps: [RuntimeLayout.Component] = []
    let isUnderstood: Bool = RuntimeLayout.forEachComponent(of: keyPath) { component in
      switch component {
      case .optionalChain, .optionalForce, .optionalWrap: break
      default: steps.append(component)
      }
    }
    guard isUnderstood else { return nil }
    var object: AnyObject? = root
    for link in steps.dropLast() {
      guard let base: AnyObject = object else { break }
      switch link {
      case .stored(let offset): object = ClassField.object(at: offset, in: base)
      case .accessor(let getter):
        object = wrappedLink(getter.id, base).flatMap { (base as Any)[keyPath: $0] }.flatMap(unwrappedObject)
      default: object = nil
      }
    }
    return object
  }

  func passes(through property: KeyPathShape) -> Bool {
    guard isUnderstood, let wanted: RuntimeLayout.AccessorID = property.lastAccessor else { return false }
    var isFound: Bool = false
    _ = RuntimeLayout.forEachComponent(of: keyPath) { component in
      if case .accessor(let accessor) = component, accessor.id == wanted { isFound = true }
    }
    return isFound
  }

  /// The path as it was written, without its root. Swift knows that only for plain stored properties, and for computed
  /// ones whose symbols the program exports.
  var name: String? {
    guard isSafeToDescribe else { return nil }
    let description: String = keyPath.debugDescription
    guard !description.contains("<"), let dot: String.Index = description.firstIndex(of: ".") else { return nil }
    return String(description[dot...].dropFirst())
  }

  /// In several releases of Swift, describing a key path crashed in working out the name of a subscript.
  private var isSafeToDescribe: Bool {
    guard isUnderstood else { return false }
    var mayHaveSubscript: Bool = false
    _ = RuntimeLayout.forEachComponent(of: keyPath) { component in
      switch component {
      case .accessor(let accessor) where accessor.argumentWitnesses != nil: mayHaveSubscript = true
      case .requirement: mayHaveSubscript = true
      default: break
      }
    }
    return !mayHaveSubscript
  }

  /// Whether `subclass` may have its own getter for this property of `base`.
  ///
  /// That is always so for an `@objc dynamic` property, whose getter can be replaced while the program runs.
  func isOverridden(from base: AnyClass, in subclass: AnyClass) -> Bool {
    if lastAccessor?.isSelector == true { return true }
    guard subclass != base else { return false }
    return lastAccessor.map { RuntimeLayout.isOverridden($0, of: base, in: subclass) } ?? true
  }
}

/// Shapes are equal if their key paths are, and also if they are one property written from a class and from its subclass,
/// or from generic and from concrete code. Comparing and hashing may run the user's code for a subscript's arguments.
extension KeyPathShape: Hashable {
  /// The property, if the path is nothing more than that.
  private var soleProperty: RuntimeLayout.AccessorID? { isSingleStep && !endsInSubscript ? lastAccessor : nil }

  @usableFromInline
  package static func == (lhs: KeyPathShape, rhs: KeyPathShape) -> Bool {
    lhs.soleProperty == rhs.soleProperty && (lhs.soleProperty != nil || lhs.keyPath == rhs.keyPath)
  }

  @usableFromInline
  package func hash(into hasher: inout Hasher) {
    if let soleProperty { hasher.combine(soleProperty) } else { hasher.combine(keyPath) }
  }
}
