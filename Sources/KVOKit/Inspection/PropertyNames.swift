/// Names for messages. A key path's own description is an address on most systems, but a `Mirror` knows the wrappers.
package enum PropertyNames {
  /// The wrapped properties of an object, the base class's first. The source is nil on the unobserved path.
  static func wrapped(in object: AnyObject) -> [(name: String, source: Source?)] {
    sequence(first: Mirror(reflecting: object), next: \.superclassMirror).reversed().flatMap { mirror in
      mirror.children.compactMap { child in
        // The exact type is checked first, because a cast would look inside an optional or an existential.
        guard let label: String = child.label, type(of: child.value) is any InspectableWrapper.Type,
          let wrapper = child.value as? any InspectableWrapper
        else { return nil }
        // The storage of `name` is `_name`. A raw identifier comes in backticks, with no-break spaces.
        return (String(label.filter { $0 != "`" }.dropFirst().map { $0 == "\u{A0}" ? " " : $0 }), wrapper.source)
      }
    }
  }

  package static func ofWrappedProperties(in object: AnyObject) -> [String] {
    wrapped(in: object).map(\.name)
  }

  /// The path as it was written, as far as that can be found out without reading it.
  static func describe(_ keyPath: AnyKeyPath, from object: AnyObject) -> String {
    let path = KeyPathShape(keyPath)
    for (name, source) in wrapped(in: object) {
      guard let property: KeyPathShape = source?.identity.load()?.shape else { continue }
      if path.isEquivalent(to: property) { return name }
      if path.passes(through: property) { return "\(name)… (\(type(of: keyPath).valueType))" }
    }
    return "computed (\(type(of: keyPath).valueType))"
  }
}

/// An object's class and address.
func label(of object: AnyObject) -> String {
  "\(type(of: object)) 0x\(String(UInt(bitPattern: ObjectIdentifier(object)), radix: 16))"
}
