import Foundation

/// What a value is, as far as a path is concerned.
enum Node {
  /// Nil or `NSNull`.
  case nothing
  case object(AnyObject, KeyTable)
  case list(any ListValue)
  case dictionary(any DictionaryValue)
  case leaf(Any)

  init(_ value: Any?) {
    guard let value else {
      self = .nothing
      return
    }
    let type: Any.Type = type(of: value)
    if let table: KeyTable = .existing(for: type) {
      self = .object(reference(in: value), table)
    } else if type == Int.self || type == Double.self || type == String.self || type == Bool.self {
      self = .leaf(value)
    } else {
      self = Node.classify(value, of: type)
    }
  }

  /// Types are tested before values, since a cast of a value may bridge it or look inside it.
  private static func classify(_ value: Any, of type: Any.Type) -> Node {
    if type is any ListValue.Type, let list = value as? any ListValue { return .list(list) }
    if type is any DictionaryValue.Type, let entries = value as? any DictionaryValue { return .dictionary(entries) }
    if type is any OptionalValue.Type { return Node(flattened(value)) }
    if let erased: AnyHashable = exactly(value) { return Node(erased.base) }
    guard type is AnyClass else { return .leaf(value) }
    switch reference(in: value) {
    case let object as any KeyValueCoding: return .object(object, .of(object))
    case is NSNull: return .nothing
    case let array as NSArray: return .list(Array(array))
    case let set as NSSet: return .list(Array(set))
    case let entries as NSDictionary: return (entries as? [AnyHashable: Any]).map(Node.dictionary) ?? .leaf(value)
    default: return .leaf(value)
    }
  }
}

/// The value without its wrappers, or nil if it stands for nothing.
func present(_ value: Any?) -> Any? {
  guard let value else { return nil }
  let type: Any.Type = type(of: value)
  if type == Int.self || type == Double.self || type == String.self { return value }
  if let erased: AnyHashable = exactly(value) { return present(erased.base) }
  if type is any OptionalValue.Type { return present(flattened(value)) }
  return type is NSNull.Type ? nil : value
}

func string(from value: Any) -> String? {
  if let text: String = exactly(value) { return text }
  if let text: Substring = exactly(value) { return String(text) }
  return type(of: value) is NSString.Type ? value as? String : nil
}

/// The value, if its own type is `Hashable`. `as? AnyHashable` would also bridge one that is not.
func hashable(from value: Any) -> AnyHashable? {
  // Hashing an `NSDecimalNumber`, which is what JSON's long numbers become, overflows the stack on Linux.
  if type(of: value) is NSDecimalNumber.Type { return Number(value)?.decimal.map { AnyHashable($0) } }
  return type(of: value) is any Hashable.Type ? value as? AnyHashable : nil
}

/// A true Boolean. `as? Bool` would also accept a number that Foundation has boxed.
func boolean(from value: Any) -> Bool? {
  exactly(value) ?? (type(of: value) == boxedBooleanType ? (value as? NSNumber)?.boolValue : nil)
}

private let boxedBooleanType: Any.Type = type(of: NSNumber(value: true))
