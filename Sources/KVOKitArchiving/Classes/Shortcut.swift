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
      try type.encode(value, to: &list, references)
    }
  }

  /// Nil if the value is missing, or is anything that the generic calls should report.
  func decode(from record: KeyedDecodingContainer<Key>, forKey key: Key) -> Value? {
    switch self {
    case .string: try? .string(record.decode(String.self, forKey: key))
    case .int: try? .int(record.decode(Int.self, forKey: key))
    case .double: try? .double(record.decode(Double.self, forKey: key))
    case .bool: try? .bool(record.decode(Bool.self, forKey: key))
    case .objects(let type): try? .objects(type, Self.numbers(in: record.nestedUnkeyedContainer(forKey: key)))
    }
  }

  private static func numbers(in list: consuming any UnkeyedDecodingContainer) throws -> [Int] {
    var numbers: [Int] = []
    while !list.isAtEnd { numbers.append(try list.decode(Int.self)) }
    return numbers
  }
}

extension Shortcut {
  /// A decoded value. Objects are still numbers, since they may not have been made yet.
  enum Value {
    case string(String)
    case int(Int)
    case double(Double)
    case bool(Bool)
    case objects(any ObjectArray.Type, [Int])

    func boxed(_ references: References) throws -> Any {
      switch self {
      case .string(let value): value
      case .int(let value): value
      case .double(let value): value
      case .bool(let value): value
      case .objects(let type, let numbers): try type.init(numbers: numbers, references)
      }
    }

    /// - Parameter address: Holds a value of the same type.
    func write(to address: UnsafeMutableRawPointer, _ references: References) throws {
      func assign<Stored>(_ value: Stored) { address.assumingMemoryBound(to: Stored.self).pointee = value }
      func assign<Objects: ObjectArray>(_: Objects.Type, _ numbers: [Int]) throws {
        assign(try Objects(numbers: numbers, references))
      }
      switch self {
      case .string(let value): assign(value)
      case .int(let value): assign(value)
      case .double(let value): assign(value)
      case .bool(let value): assign(value)
      case .objects(let type, let numbers): try assign(type, numbers)
      }
    }
  }
}

protocol ObjectArray {
  init(numbers: [Int], _ references: References) throws
  /// The array holds its objects strongly, so each has a number.
  static func encode(_ value: Any, to list: inout any UnkeyedEncodingContainer, _ references: References) throws
}

extension Array: ObjectArray where Element: Archivable {
  init(numbers: [Int], _ references: References) throws {
    self = []
    for number in numbers { append(try references.object(number, as: Element.self)) }
  }

  static func encode(_ value: Any, to list: inout any UnkeyedEncodingContainer, _ references: References) throws {
    for object in value as! Self {
      if let number: Int = references.number(object) { try list.encode(number) }
    }
  }
}
