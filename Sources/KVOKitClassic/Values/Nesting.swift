import Foundation

/// The limits on how deep and how large a value may be.
enum Nesting {
  static let limit: Int = 256
  static let refusal: Refusal = Refusal(.limitExceeded, "collections or optionals are nested more than \(limit) deep")

  /// Refuses a value that is past a limit. One whose type bounds its depth is checked only if it has to be converted.
  static func check(_ value: Any?, against budget: inout ElementBudget) throws(Refusal) {
    guard let value: Any = try unwrapped(value), isUnbounded(in: type(of: value)) else { return }
    try budget.spend(on: value, depth: 0)
  }

  /// The value without its wrappers, as from ``present(_:)``, unless it has too many.
  static func unwrapped(_ value: Any?) throws(Refusal) -> Any? {
    guard let value: Any = present(value) else { return nil }
    guard !isWrapper(value) else { throw refusal }
    return value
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

  static func mayBeCollection(_ type: Any.Type) -> Bool {
    if let optional = type as? any OptionalValue.Type { return mayBeCollection(optional.wrappedType) }
    // An existential, such as `any Hashable`, is neither `Equatable` nor a class.
    return type is any ContainerValue.Type || isUnbounded(in: type) || !(type is any Equatable.Type || type is AnyClass)
  }
}

/// Counts what one call visits in collections that lie inside other collections.
///
/// A cycle of objects, or an array that holds another twice, multiplies the work at each level while taking little memory.
struct ElementBudget {
  private static let limit: Int = 4_000_000

  private var remaining: Int = limit

  /// - Parameter depth: The number of collections around this one.
  mutating func enter(count: Int, depth: Int) throws(Refusal) {
    guard depth < Nesting.limit else { throw Nesting.refusal }
    if depth > 0 { try spend(count) }
  }

  mutating func spend(_ count: Int) throws(Refusal) {
    remaining -= count
    guard remaining < 0 else { return }
    throw Refusal(.limitExceeded, "the call reaches more than \(Self.limit) elements of nested collections")
  }

  /// Counts everything inside a value, so that whatever walks it afterwards is known to be within the limits.
  ///
  /// A collection that occurs several times is counted each time but looked into once, so a refusal comes quickly.
  mutating func spend(on value: Any, depth: Int) throws(Refusal) {
    guard let root: any ContainerValue = Node(ignoringObjects: value).container else { return }
    if depth > 0 { try spend(root.count) }
    var open: [Survey] = [Survey(root, remainingBefore: remaining)]
    // Each collection is kept, so that its address cannot be used again.
    var known: [UInt: (container: any ContainerValue, elements: Int, height: Int)] = [:]
    while let top: Int = open.indices.last {
      guard let element: Any? = open[top].unvisited() else {
        let done: Survey = open.removeLast()
        guard top > 0 else { return }
        known[done.container.storageAddress] = (done.container, done.remainingBefore - remaining, done.height)
        open[top - 1].height = max(open[top - 1].height, done.height + 1)
        continue
      }
      guard let inner: any ContainerValue = Node(ignoringObjects: try Nesting.unwrapped(element)).container else {
        continue
      }
      if let (_, elements, height) = known[inner.storageAddress] {
        try enter(count: elements, depth: top + height)
        open[top].height = max(open[top].height, height + 1)
      } else {
        open.append(Survey(inner, remainingBefore: remaining))
        try enter(count: inner.count, depth: top + 1)
      }
    }
  }
}

/// A collection whose contents are being counted.
private struct Survey {
  let container: any ContainerValue
  let unvisited: ElementIterator
  let remainingBefore: Int
  /// The most levels of collections found so far, counting this one.
  var height: Int = 1

  init(_ container: any ContainerValue, remainingBefore: Int) {
    (self.container, self.remainingBefore) = (container, remainingBefore)
    unvisited = Nesting.mayBeCollection(type(of: container).elementType) ? container.elementIterator() : { nil }
  }
}
