import KVOKit

/// The objects of a loaded document, by the numbers that its archive and patches give them.
final class MemberTable {
  /// An object that has been made for a record.
  struct Member {
    let number: Int
    let type: ArchivedClass
    var object: AnyObject
    /// Whether an object with a lower number was given a strong link to it.
    var isHeldByLowerNumber: Bool = false

    var links: [ArchivedField] { type.fields.filter(\.stored.isLink) }
    /// The objects that it holds strongly.
    var targets: [AnyObject] { links.flatMap { StoredField.objects(in: $0.value(in: object)) } }
  }

  private var byNumber: NumberedValues<Member> = NumberedValues(expectedCount: 0)
  /// Nil until it is needed, which for most archives is never.
  private var numbersByObject: [ObjectIdentifier: Int]?
  /// The objects of classes that the program lacks. That is an error only if a property that it has refers to one.
  private var unknownClassNames: [Int: String] = [:]
  /// The values that patches have replaced in constants. Optimised code reads a constant without retaining it.
  private var formerConstants: [Int: [Any]] = [:]

  /// The number of the object whose strong link is being decoded, or `.max`.
  var holderNumber: Int = .max
  private(set) lazy var references: References = References(object: { [unowned self] in try referredObject($0) })

  // MARK: - Looking up

  func contains(_ number: Int) -> Bool {
    byNumber[number] != nil || unknownClassNames[number] != nil
  }

  /// Nil for an object of a class that the program lacks.
  func member(_ number: Int) throws(ArchiveError) -> Member? {
    if let member: Member = byNumber[number] { return member }
    guard unknownClassNames[number] != nil else { throw ArchiveError(.damaged, "There is no object \(number).") }
    return nil
  }

  func member(for object: ObjectIdentifier) -> Member? {
    indexObjects()
    return numbersByObject?[object].flatMap { byNumber[$0] }
  }

  /// Takes linear time once, so that `member(for:)` does not.
  func indexObjects() {
    guard numbersByObject == nil else { return }
    numbersByObject = Dictionary(byNumber.values.lazy.map { (ObjectIdentifier($0.object), $0.number) }) { first, _ in
      first
    }
  }

  /// A weak link to an object outside the document, such as a delegate, counts as none.
  func areSameInDocument(_ one: Any, _ other: Any, of field: ArchivedField) -> Bool {
    func target(_ value: Any) -> Int? {
      StoredField.objects(in: value).first.flatMap { member(for: ObjectIdentifier($0))?.number }
    }
    return field.stored.isWeak ? target(one) == target(other) : Differences.areSame(one, other)
  }

  private func referredObject(_ number: Int) throws(ArchiveError) -> AnyObject {
    guard let member: Member = try member(number) else {
      throw ArchiveError(
        .unknownClass,
        """
        Object \(number) is of class "\(unknownClassNames[number] ?? "")", which is not among the archiver's subclasses. \
        If that is a subclass's archiveName, its base class must declare `class var archiveName`.
        """)
    }
    if holderNumber < number { byNumber[number]?.isHeldByLowerNumber = true }
    return member.object
  }

  // MARK: - Adding and changing

  /// The table must be empty.
  func prepare(forCount count: Int) {
    byNumber = NumberedValues(expectedCount: count)
  }

  func add(_ member: Member) {
    byNumber[member.number] = member
    if numbersByObject != nil { numbersByObject?[ObjectIdentifier(member.object)] = member.number }
  }

  func add(_ number: Int, ofUnknownClass name: String) {
    unknownClassNames[number] = name
  }

  func replaceObject(of member: Member, with object: AnyObject) {
    numbersByObject?[ObjectIdentifier(member.object)] = nil
    numbersByObject?[ObjectIdentifier(object)] = member.number
    byNumber[member.number]?.object = object
  }

  func keep(formerConstant value: Any, of member: Member) {
    formerConstants[member.number, default: []].append(value)
  }

  // MARK: - Removing

  func remove(_ numbers: [Int]) -> [Member] {
    numbers.compactMap { number in
      (unknownClassNames[number], formerConstants[number]) = (nil, nil)
      guard let member: Member = exchange(&byNumber[number], with: nil) else { return nil }
      numbersByObject?[ObjectIdentifier(member.object)] = nil
      return member
    }
  }

  /// Whether the order of the links shows that the root leads to every object, as it does in what an archiver has written.
  /// It holds only straight after loading.
  var areAllPlainlyReachable: Bool { byNumber.allSatisfy { $0.isHeldByLowerNumber || $0.number == Format.rootNumber } }

  /// Disposes of the objects that the root does not lead to, such as those that only passed-over keys referred to. The table
  /// must not be used afterwards.
  func releaseObjects(keeping root: AnyObject?) {
    var unvisited: [AnyObject] = root.map { [$0] } ?? []
    while let object: AnyObject = unvisited.popLast() {
      guard let member: Member = member(for: ObjectIdentifier(object)) else { continue }
      byNumber[member.number] = nil
      unvisited += member.targets
    }
    Disposal.release(remove(byNumber.values.map(\.number)))
  }
}
