import Foundation

/// Keeps values that are nested absurdly deep away from code that recurses.
enum Nesting {
  static let limit: Int = 256
  static let refusal: Refusal = Refusal(.limitExceeded, "collections are nested more than \(limit) deep")

  static func check(_ value: Any?, depth: Int = 0) throws(Refusal) {
    let container: any ContainerValue
    switch Node(value) {
    case .list(let list): container = list
    case .dictionary(let dictionary): container = dictionary
    case .nothing, .object, .leaf: return
    }
    guard depth < limit else { throw refusal }
    guard isUnbounded(in: type(of: container)) else { return }
    try container.forEachElement { element throws(Refusal) in try check(element, depth: depth + 1) }
  }

  /// Whether the type leaves it open how deep its values are, as `[String: Any]` does and `[[Int]]` does not.
  static func isUnbounded(in type: Any.Type) -> Bool {
    if let optional = type as? any OptionalValue.Type { return isUnbounded(in: optional.wrappedType) }
    if let container = type as? any ContainerValue.Type { return isUnbounded(in: container.elementType) }
    return isOpaque(type) || type == AnyHashable.self || type == AnyObject.self || type is NSObject.Type
  }

  /// Whether a value of the type may be anything at all.
  static func isOpaque(_ type: Any.Type) -> Bool {
    type == Any.self || type == (any Sendable).self
  }
}
