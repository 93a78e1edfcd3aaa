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
      self = Node(ignoringObjects: value)
      guard case .leaf(let leaf) = self, Swift.type(of: leaf) is AnyClass else { return }
      if let object = reference(in: leaf) as? any KeyValueCoding { self = .object(object, .of(object)) }
    }
  }

  /// Counts an object as a leaf, since finding its keys may run the user's code.
  init(ignoringObjects value: Any?) {
    self = present(value).map(Node.classify) ?? .nothing
  }

  var container: (any ContainerValue)? {
    switch self {
    case .list(let list): list
    case .dictionary(let dictionary): dictionary
    case .nothing, .object, .leaf: nil
    }
  }

  /// Types are tested before values, since a cast of a value may bridge it or look inside it.
  private static func classify(_ value: Any) -> Node {
    let type: Any.Type = type(of: value)
    if type is any ListValue.Type, let list = value as? any ListValue { return .list(list) }
    if type is any DictionaryValue.Type, let entries = value as? any DictionaryValue { return .dictionary(entries) }
    guard type is NSObject.Type, !(type is any KeyValueCoding.Type) else { return .leaf(value) }
    switch reference(in: value) {
    case let array as NSArray: return .list(Array(array))
    case let set as NSSet: return .list(Array(set))
    case let entries as NSDictionary: return (entries as? [AnyHashable: Any]).map(Node.dictionary) ?? .leaf(value)
    default: return .leaf(value)
    }
  }
}

/// The value without its wrappers, or nil if it stands for nothing. One with too many wrappers comes back as it is.
func present(_ value: Any?) -> Any? {
  guard let value else { return nil }
  let outerType: Any.Type = type(of: value)
  if outerType == Int.self || outerType == Double.self { return value }
  var (inner, layers): (Any, Int) = (value, 0)
  while isWrapper(inner) {
    guard layers < Nesting.limit else { return value }
    let erased: AnyHashable? = exactly(inner)
    guard let next: Any = erased.map(\.base) ?? (inner as? any OptionalValue)?.unwrapped else { return nil }
    (inner, layers) = (next, layers + 1)
  }
  return type(of: inner) is NSNull.Type ? nil : inner
}

/// Whether the value is an optional or an `AnyHashable`.
func isWrapper(_ value: Any) -> Bool {
  let type: Any.Type = type(of: value)
  if type == Int.self || type == Double.self || type == String.self { return false }
  return type == AnyHashable.self || type is any OptionalValue.Type
}

func string(from value: Any) -> String? {
  if let text: String = exactly(value) { return text }
  if let text: Substring = exactly(value) { return String(text) }
  return type(of: value) is NSString.Type ? value as? String : nil
}

/// The two keys of a string: `length` counts UTF-16 units, as in Cocoa, and `count` counts characters.
func size(_ key: String, of value: Any) -> Int? {
  switch key {
  case "length": string(from: value)?.utf16.count
  case "count": string(from: value)?.count
  default: nil
  }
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
