/// One occurrence of an element in the source of a live collection, and what the user's closures made of it.
///
/// Only whoever is running the live collection uses its fields.
@usableFromInline
final class Member<Element, Output>: FormulaPart, @unchecked Sendable {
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
  init(_ element: Element, in list: StalePartList) {
    self.element = element
    super.init(in: list)
  }
}

/// The members that have left the source during one run. An element that comes back gets its member again, and so is not
/// evaluated anew.
@usableFromInline
struct Departures<Element, Output> {
  /// Nil where a member has come back.
  @usableFromInline var members: [Member<Element, Output>?] = []
  /// For each fingerprint the latest of its members, and for each member the one before.
  @usableFromInline var latest: [Int: Int] = [:]
  @usableFromInline var earlier: [Int?] = []
  /// Nil if only objects are recognised.
  @usableFromInline let valueBytes: ValueBytes?

  @inlinable
  init(recognising valueBytes: ValueBytes?) {
    self.valueBytes = valueBytes
  }

  /// Nil for a value.
  @inlinable @inline(__always)
  static func identity(of element: Element) -> ObjectIdentifier? {
    // A cast to `AnyObject` would search for a bridging conformance each time.
    if Element.self is AnyClass { return unsafeBitCast(element, to: ObjectIdentifier.self) }
    if _isPOD(Element.self) { return nil }
    return type(of: element as Any) is AnyClass ? ObjectIdentifier(element as AnyObject) : nil
  }

  /// It does not ask `==`, since two equal values may still differ in what a closure reads.
  @inlinable @inline(__always)
  func areSame(_ one: Element, _ other: Element) -> Bool {
    if let object: ObjectIdentifier = Self.identity(of: one) { return object == Self.identity(of: other) }
    guard let valueBytes else { return false }
    return withUnsafePointer(to: one) { one in withUnsafePointer(to: other) { valueBytes.areSame(one, $0) } }
  }

  @inlinable @inline(__always)
  func fingerprint(of element: Element) -> Int? {
    if let object: ObjectIdentifier = Self.identity(of: element) { return Int(bitPattern: object) }
    return valueBytes.map { bytes in withUnsafePointer(to: element) { bytes.hash($0) } }
  }

  @inlinable
  mutating func add(_ member: Member<Element, Output>) {
    earlier.append(fingerprint(of: member.element).flatMap { latest.updateValue(members.count, forKey: $0) })
    members.append(member)
  }

  @inlinable
  mutating func takeMember(for element: Element) -> Member<Element, Output>? {
    guard !latest.isEmpty, let fingerprint: Int = fingerprint(of: element), let index: Int = latest[fingerprint],
      let member: Member<Element, Output> = members[index], areSame(element, member.element)
    else { return nil }
    (latest[fingerprint], members[index]) = (earlier[index], nil)
    return member
  }

  /// Gives the members that have not come back, and starts over.
  @inlinable
  mutating func takeAll() -> [Member<Element, Output>?] {
    exchange(&self, with: Departures(recognising: valueBytes)).members
  }
}
