/// What the values of one type are made of, so that code can look inside a value whose type it knows only at run time.
///
/// Unchecked because nothing in it changes.
final class ValueLayout: @unchecked Sendable {
  enum Shape {
    /// There is nothing to look into, as in a closure.
    case opaque
    /// A string, or a value of Foundation's. It holds none of the user's objects, and its `==` leaves nothing out.
    case standard(any Equatable.Type)
    case object
    case existential
    /// A struct or a tuple.
    case record([ClassField])
    case enumeration(payloads: [Any.Type])
    case container(any ValueContainer.Type)
  }

  private static let byType: TypeCache<ValueLayout> = TypeCache()
  /// An enum can be generic in such a way that its payloads have ever more types.
  private static let maximumTypesSearched: Int = 2_000

  let type: Any.Type
  let size: Int
  let shape: Shape
  /// Those of a record. A weak or unowned one has no layout, since it is not stored as its type would be.
  let fields: [(field: ClassField, layout: ValueLayout?)]
  let mayHoldObjects: Bool
  /// Whether it is a collection that may have objects as elements, and that only its own code can go through.
  let isCustomCollection: Bool

  static func of(_ type: Any.Type) -> ValueLayout {
    byType.value(for: type) { ValueLayout(type) }
  }

  private init(_ type: Any.Type) {
    func measure<Value>(_: Value.Type) -> Int { MemoryLayout<Value>.size }
    (self.type, size, shape) = (type, _openExistential(type, do: measure), Shape(of: type))
    fields = if case .record(let all) = shape { all.map { ($0, $0.isStrong ? .of($0.type) : nil) } } else { [] }
    mayHoldObjects = Self.leadsToObjects(type)
    isCustomCollection = Self.strongElementType(of: type, shape).map(Self.leadsToObjects) == true
  }

  /// A type and all that it names, in its weak references too. It does not look inside classes.
  static func types(in type: Any.Type) -> [Any.Type] {
    var found: [Any.Type] = []
    func visit(_ type: Any.Type, _ shape: Shape) -> Any.Type? {
      found.append(type)
      if case .record(let fields) = shape { found += fields.filter { !$0.isStrong }.flatMap { types(in: $0.type) } }
      return strongElementType(of: type, shape)
    }
    _ = search(from: type, alsoVisiting: visit) { _ in false }
    return found
  }

  private static func leadsToObjects(_ type: Any.Type) -> Bool {
    search(from: type, alsoVisiting: strongElementType) { shape in
      switch shape {
      case .object, .existential: true
      default: false
      }
    }
  }

  /// That of a custom collection, whose storage may be hidden. One that is made of weak references holds no element.
  private static func strongElementType(of type: Any.Type, _ shape: Shape) -> Any.Type? {
    func elementType<Values: Collection>(of _: Values.Type) -> Any.Type { Values.Element.self }
    if case .container = shape { return nil }
    guard !(type is AnyClass), let collection = type as? any Collection.Type else { return nil }
    let isWeak: Bool = search(from: type) { shape in
      if case .record(let fields) = shape { fields.count == 1 && !fields[0].isStrong } else { false }
    }
    return isWeak ? nil : elementType(of: collection)
  }

  /// Whether a type, or any that it is made of, has a shape that passes a test.
  private static func search(
    from type: Any.Type, alsoVisiting other: (Any.Type, Shape) -> Any.Type? = { _, _ in nil },
    for isWanted: (Shape) -> Bool
  ) -> Bool {
    var (seen, unvisited): (Set<ObjectIdentifier>, [Any.Type]) = ([], [type])
    while let type: Any.Type = unvisited.popLast() {
      guard isCopyable(type), seen.insert(ObjectIdentifier(type)).inserted else { continue }
      let shape = Shape(of: type)
      if isWanted(shape) || seen.count == maximumTypesSearched { return true }
      switch shape {
      case .opaque, .standard, .object, .existential: break
      case .record(let fields): unvisited += fields.filter(\.isStrong).map(\.type)
      case .enumeration(let payloads): unvisited += payloads
      case .container(let container): unvisited += container.elementTypes
      }
      if let other: Any.Type = other(type, shape) { unvisited.append(other) }
    }
    return false
  }

  // MARK: - Values

  /// A copy of the value at an address.
  func load(from address: UnsafeRawPointer) -> Any {
    func copy<Value>(_: Value.Type) -> Any { address.assumingMemoryBound(to: Value.self).pointee as Value }
    return _openExistential(type, do: copy)
  }

  /// The case of the enum at an address.
  func enumCase(at address: UnsafeRawPointer) -> (name: String, payload: Any?) {
    func read<Value>(_: Value.Type) -> (name: String, payload: Any?) {
      let value: Value = address.assumingMemoryBound(to: Value.self).pointee
      return (EnumCases.name(of: value), EnumCases.payload(of: value))
    }
    return _openExistential(type, do: read)
  }

  /// Calls `body` with the layout and the address of whatever is in the box, which is never an existential.
  static func unboxing<Result>(_ box: Any, _ body: (ValueLayout, UnsafeRawPointer) -> Result) -> Result {
    func open<Value>(_ type: Value.Type) -> Result {
      withUnsafePointer(to: box as! Value) { body(.of(type), $0) }
    }
    let type: Any.Type = Swift.type(of: box)
    return _openExistential(type, do: open)
  }
}

extension ValueLayout.Shape {
  fileprivate init(of type: Any.Type) {
    let kind = TypeKind(of: type)
    if kind == .object || kind == .existential {
      self = kind == .object ? .object : .existential
    } else if let container = type as? any ValueContainer.Type {
      self = .container(container)
    } else if let equatable = type as? any Equatable.Type, Self.isStandard(type) {
      self = .standard(equatable)
    } else if Self.isPrimitive(type) {
      self = .opaque
    } else if kind == .enumeration, let payloads: [Any.Type] = EnumCases.payloadTypes(of: type) {
      self = .enumeration(payloads: payloads)
    } else {
      let fields: [ClassField] = kind == .record ? ClassField.all(of: type) : []
      self = fields.isEmpty || !fields.allSatisfy { isCopyable($0.type) } ? .opaque : .record(fields)
    }
  }

  /// A number or the like, or a struct from C, whose metadata need not list all that is in it.
  private static func isPrimitive(_ type: Any.Type) -> Bool {
    func isTrivial<Value>(_ type: Value.Type) -> Bool { _isPOD(type) }
    return _openExistential(type, do: isTrivial) && ["Swift.", "__C."].contains(where: _typeName(type).hasPrefix)
  }

  private static func isStandard(_ type: Any.Type) -> Bool {
    let name: String = _typeName(type)
    return type == String.self || type == Substring.self
      || ["Foundation.", "FoundationEssentials."].contains(where: name.hasPrefix) && !name.contains("<")
  }
}
