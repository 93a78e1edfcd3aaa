/// A value as a step holds it, which is without the document's root or a weak property's target.
enum KeptValue {
  case whole(Any)
  case weak(WeakHandle)
  case stencil(Stencil, root: WeakHandle)
  case text(TextVersion)

  init(_ value: Any, root: WeakHandle?) {
    if let root, let object: AnyObject = root.object, let stencil = Stencil.cut(from: value, around: .init(object)) {
      self = .stencil(stencil, root: root)
    } else {
      self = .whole(value)
    }
  }

  /// How the values of a property are kept.
  static func keeper(for property: PropertyReference) -> (Any) -> KeptValue {
    if property.isWeak { return { value in unwrappedObject(value).map { .weak(WeakHandle($0)) } ?? .whole(value) } }
    guard let root: WeakHandle = property.rootIfLink else { return { .whole($0) } }
    return { KeptValue($0, root: root) }
  }

  /// The root must be alive.
  var value: Any {
    switch self {
    case .whole(let value): value
    case .weak(let handle): handle.object as Any
    case .stencil(let stencil, let root): root.object.map(stencil.fill) ?? ()
    case .text(let version): version.text
    }
  }

  func isSame(as other: KeptValue) -> Bool {
    if case .whole(let one) = self, case .whole(let two) = other { return areSame(one, two) }
    if case .text(let one) = self, case .text(let two) = other, one.byteCount != two.byteCount { return false }
    return areSame(value, other.value)
  }
}
