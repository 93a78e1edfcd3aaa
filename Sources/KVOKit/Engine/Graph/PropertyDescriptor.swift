/// What is the same about one property in every instance of a class. The nodes share it, which keeps them small.
@usableFromInline
final class PropertyDescriptor: @unchecked Sendable {
  /// What only a getter can tell, since only it is given the property's key path.
  @usableFromInline
  final class Accessors: @unchecked Sendable {
    let shape: KeyPathShape
    /// If so, reading the property does not simply give what is stored.
    let isOverridden: Bool
    /// If so, the same key path may lead to another getter on another object.
    let canBeOverridden: Bool
    /// Assigns the property to itself, through whatever `willSet` and `didSet` it has.
    let reassign: ((AnyObject) -> Void)?
    /// Only for a property whose value is stored in the object.
    let makeNode: MakeNode?

    init(
      _ shape: KeyPathShape, of ownerType: AnyClass, isOverridden: Bool, reassign: ((AnyObject) -> Void)?,
      makeNode: MakeNode? = nil
    ) {
      canBeOverridden = shape.lastAccessor.map { RuntimeLayout.canBeOverridden($0, in: ownerType) } ?? true
      (self.shape, self.isOverridden, self.reassign, self.makeNode) = (shape, isOverridden, reassign, makeNode)
    }
  }

  @usableFromInline typealias MakeNode = (_ slot: UnsafeMutableRawPointer, _ owner: AnyObject) -> Node

  private final class Bucket: Sendable {
    let first: LazyReference<PropertyDescriptor> = LazyReference()
  }

  /// A hash table that only grows, and so needs no lock.
  private static let buckets: [Bucket] = (0..<512).map { _ in Bucket() }

  /// Those that getters have told, for each class.
  private static let keyPaths: Locked<[ObjectIdentifier: [RuntimeLayout.AccessorID: AnyKeyPath]]> = Locked([:])

  let ownerType: AnyClass
  /// Where the wrapper lies in the object. It is zero for a property that has none.
  let offset: Int
  @usableFromInline let valueKind: ValueKind
  /// Whether releasing a value may run a `deinit`.
  let mayHoldObjects: Bool
  @usableFromInline let traits: Node.Traits
  @usableFromInline let accessors: LazyReference<Accessors> = LazyReference()
  /// What journals know about the property, once one has covered it.
  let journalField: LazyReference<AnyObject> = LazyReference()
  private let next: LazyReference<PropertyDescriptor> = LazyReference()

  init(of ownerType: AnyClass, offset: Int, valueType: Any.Type) {
    (self.ownerType, self.offset, valueKind) = (ownerType, offset, ValueKind(of: valueType))
    mayHoldObjects = mayRunDeinit(valueType)
    traits = valueType is any EditableCollection.Type ? .editable : []
  }

  /// For a computed property that is announced by hand. Its key path may have arguments, so this is not shared.
  convenience init(computed keyPath: KeyPathShape, of ownerType: AnyClass) {
    self.init(of: ownerType, offset: 0, valueType: Void.self)
    accessors.initialise(to: Accessors(keyPath, of: ownerType, isOverridden: false, reassign: nil))
  }

  /// - Parameter declaringClass: The class whose getter this is, where the object may be of a subclass.
  @usableFromInline
  func learn(
    _ keyPath: KeyPathShape, declaredIn declaringClass: AnyClass, makeNode: MakeNode? = nil,
    reassign: ((AnyObject) -> Void)? = nil
  ) {
    let isOverridden: Bool = keyPath.isOverridden(from: declaringClass, in: ownerType)
    if let accessor: RuntimeLayout.AccessorID = keyPath.lastAccessor {
      Self.keyPaths.withLock { $0[ObjectIdentifier(ownerType), default: [:]][accessor] = keyPath.keyPath }
    }
    _ = accessors.storeIfNil(
      Accessors(keyPath, of: ownerType, isOverridden: isOverridden, reassign: reassign, makeNode: makeNode))
  }

  /// Nil unless this is a wrapped property, and has been read on an object of that class while reads were recorded.
  static func keyPath(of accessor: RuntimeLayout.AccessorID, in object: AnyObject) -> AnyKeyPath? {
    keyPaths.withLock { $0[ObjectIdentifier(type(of: object))]?[accessor] }
  }

  /// The descriptor of the wrapper at `slot`.
  @usableFromInline
  static func shared(for slot: UnsafeMutableRawPointer, in owner: AnyObject, valueType: Any.Type) -> PropertyDescriptor
  {
    let ownerType: AnyClass = type(of: owner)
    let offset: Int = slot - Unmanaged.passUnretained(owner).toOpaque()
    func make() -> PropertyDescriptor { PropertyDescriptor(of: ownerType, offset: offset, valueType: valueType) }

    let hash: UInt = (UInt(bitPattern: ObjectIdentifier(ownerType)) &* 31 &+ UInt(offset)) / 8
    let bucket: Bucket = buckets[Int(hash % UInt(buckets.count))]
    var candidate: PropertyDescriptor = bucket.first.load() ?? bucket.first.storeIfNil(make())
    while candidate.ownerType != ownerType || candidate.offset != offset {
      candidate = candidate.next.load() ?? candidate.next.storeIfNil(make())
    }
    return candidate
  }

  var name: String {
    ClassField.all(of: ownerType).first { $0.offset == offset }?.wrappedName
      ?? accessors.load().flatMap { ListedNames.name(of: $0.shape, from: ownerType) } ?? "a property"
  }

  /// As in `Account.balance`.
  var qualifiedName: String { "\(ownerType).\(name)" }
}
