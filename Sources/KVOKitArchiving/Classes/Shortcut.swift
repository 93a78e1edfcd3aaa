/// A way to code the commonest types of property that gives the same JSON as the generic calls.
///
/// Those test each value against Foundation's special types, which adds half to the work of saving a tree.
enum Shortcut {
  case string, int, double, bool
  case objects(any ObjectArray.Type)

  init?(for type: Any.Type) {
    switch type {
    case _ where type == String.self: self = .string
    case _ where type == Int.self: self = .int
    case _ where type == Double.self: self = .double
    case _ where type == Bool.self: self = .bool
    case let array as any ObjectArray.Type: self = .objects(array)
    default: return nil
    }
  }

  func encode(_ value: Any, to record: inout KeyedEncodingContainer<Key>, forKey key: Key, _ references: References)
    throws
  {
    switch self {
    case .string: try record.encode(value as! String, forKey: key)
    case .int: try record.encode(value as! Int, forKey: key)
    case .double: try record.encode(value as! Double, forKey: key)
    case .bool: try record.encode(value as! Bool, forKey: key)
    case .objects(let type):
      var list: any UnkeyedEncodingContainer = record.nestedUnkeyedContainer(forKey: key)
      for number in type.numbers(of: value, references) { try list.encode(number) }
    }
  }

  /// Nil if the value is missing, or is anything that the generic calls should report.
  func decode(from record: KeyedDecodingContainer<Key>, forKey key: Key, _ references: References) -> Any? {
    switch self {
    case .string: try? record.decode(String.self, forKey: key)
    case .int: try? record.decode(Int.self, forKey: key)
    case .double: try? record.decode(Double.self, forKey: key)
    case .bool: try? record.decode(Bool.self, forKey: key)
    case .objects(let type): try? type.decode(from: record.nestedUnkeyedContainer(forKey: key), references)
    }
  }
}

protocol ObjectArray {
  /// The array holds its objects strongly, so each has a number.
  static func numbers(of value: Any, _ references: References) -> [Int]
  static func decode(from list: any UnkeyedDecodingContainer, _ references: References) throws -> Any
}

extension Array: ObjectArray where Element: Archivable {
  static func numbers(of value: Any, _ references: References) -> [Int] {
    (value as! Self).compactMap { references.number($0) }
  }

  static func decode(from list: any UnkeyedDecodingContainer, _ references: References) throws -> Any {
    var (list, objects): (any UnkeyedDecodingContainer, Self) = (list, [])
    while !list.isAtEnd { objects.append(try references.object(list.decode(Int.self), as: Element.self)) }
    return objects
  }
}
