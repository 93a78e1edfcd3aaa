/// One occurrence of an element in the source of a live collection, and what the user's closures made of it.
///
/// Only whoever is running the live collection uses its fields.
@usableFromInline
final class Member<Element, Output>: Part, @unchecked Sendable {
  @usableFromInline let element: Element
  /// The sort key, or the term of an aggregate. Nil if the element is filtered out or has left.
  @usableFromInline @exclusivity(unchecked) var output: Output?
  /// Ascends with the order of the source. Ranks have gaps, so that an insertion seldom changes the others.
  @usableFromInline @exclusivity(unchecked) var rank: Int = 0
  /// Where the arrangement or the aggregate keeps the member's output.
  @usableFromInline @exclusivity(unchecked) var position: Int?
  /// Whether the present run has listed it as one that may have changed.
  @usableFromInline @exclusivity(unchecked) var isTouched: Bool = false

  @inlinable
  init(_ element: Element, in list: PartList) {
    self.element = element
    super.init(in: list)
  }
}

/// The members that have left the source during one run. An object that comes back gets its member again, and so is not
/// evaluated anew.
@usableFromInline
struct Departures<Element, Output> {
  /// Nil where a member has come back.
  @usableFromInline var members: [Member<Element, Output>?] = []
  /// For each object the latest of its members, and for each member the one before.
  @usableFromInline var latest: [ObjectIdentifier: Int] = [:]
  @usableFromInline var earlier: [Int?] = []

  @inlinable
  init() {}

  /// Nil for a value. Two equal values may still differ in what a closure reads, so one never stands in for the other.
  @inlinable @inline(__always)
  static func identity(of element: Element) -> ObjectIdentifier? {
    if Element.self is AnyClass { return ObjectIdentifier(element as AnyObject) }
    if _isPOD(Element.self) { return nil }
    return type(of: element as Any) is AnyClass ? ObjectIdentifier(element as AnyObject) : nil
  }

  @inlinable
  mutating func add(_ member: Member<Element, Output>) {
    earlier.append(Self.identity(of: member.element).flatMap { latest.updateValue(members.count, forKey: $0) })
    members.append(member)
  }

  @inlinable
  mutating func takeMember(for element: Element) -> Member<Element, Output>? {
    guard !latest.isEmpty, let object: ObjectIdentifier = Self.identity(of: element), let index: Int = latest[object]
    else { return nil }
    latest[object] = earlier[index]
    return members[index].take()
  }
}
