import KVOKit

/// Where a value hashes objects. It is sound only as long as the properties that they are hashed by stay as they were.
enum ObjectHashing {
  /// It is a set or a dictionary, and only its own members or keys are hashed by objects.
  case inKeys
  /// Anywhere else, as in an array of sets.
  case inside

  init?(in type: Any.Type) {
    let parts: [Any.Type] = StoredField.types(in: type).filter(Self.hashesObjects)
    guard !parts.isEmpty else { return nil }
    self = type is any KeyedPatchable.Type && parts.allSatisfy { $0 == type } ? .inKeys : .inside
  }

  static func refersToObjects(_ type: Any.Type) -> Bool {
    StoredField.types(in: type).contains { $0 is AnyClass }
  }

  /// Any collection that KVOKit does not know may be a set of some kind.
  private static func hashesObjects(_ type: Any.Type) -> Bool {
    func keyType<Values: KeyedPatchable>(of _: Values.Type) -> Any.Type { Values.EntryKey.self }
    func elementType<Values: Collection>(of _: Values.Type) -> Any.Type { Values.Element.self }
    if let keyed = type as? any KeyedPatchable.Type { return refersToObjects(keyType(of: keyed)) }
    guard !(type is AnyClass), !(type is any PlainList.Type), let collection = type as? any Collection.Type else {
      return false
    }
    return refersToObjects(elementType(of: collection))
  }
}

private protocol PlainList {}

extension Array: PlainList {}
extension ContiguousArray: PlainList {}
