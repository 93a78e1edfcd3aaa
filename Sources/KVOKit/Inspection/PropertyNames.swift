/// Names for messages. A key path's own description is an address on most systems, but the runtime knows the wrappers.
package enum PropertyNames {
  package static func ofWrappedProperties(in object: AnyObject) -> [String] {
    PropertySnapshot.all(of: object).compactMap(\.name)
  }

  /// The path as it was written, as far as that can be found out without reading it.
  static func describe(_ path: KeyPathShape, among properties: [PropertySnapshot]) -> String {
    let valueType: Any.Type = type(of: path.keyPath).valueType
    for property in properties {
      guard let name: String = property.name, let keyPath: KeyPathShape = property.keyPath else { continue }
      if path == keyPath { return name }
      if path.passes(through: keyPath) { return "\(name)… (\(valueType))" }
    }
    return "computed (\(valueType))"
  }
}

/// An object's class and address.
func label(of object: AnyObject) -> String {
  "\(type(of: object)) 0x\(String(UInt(bitPattern: ObjectIdentifier(object)), radix: 16))"
}
