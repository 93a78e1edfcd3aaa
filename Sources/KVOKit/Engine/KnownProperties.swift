import Synchronization

/// Finds the stored property that a key path names, without reading the path.
///
/// Reading under a ``Recording`` is half of the cost of subscribing. But once an accessor has shown that a key path names one
/// stored property of a class, that holds for every object of the class. This is a cache of such findings, with one entry
/// for each hash value. A miss means only that the path is read as usual.
@usableFromInline
enum KnownProperties {
  private typealias Entry = Atomic<Unmanaged<PropertyDescriptor>?>

  private static var hashBits: Int { 9 }

  /// The descriptors of stored properties are never freed.
  nonisolated(unsafe) private static let entries: UnsafeMutablePointer<Entry> = {
    let entries: UnsafeMutablePointer<Entry> = .allocate(capacity: 1 << hashBits)
    for index in 0..<1 << hashBits { (entries + index).initialize(to: Entry(nil)) }
    return entries
  }()

  private static func entry(for accessor: RuntimeLayout.AccessorID, of type: AnyClass) -> UnsafeMutablePointer<Entry> {
    let key = UInt64(accessor.bits ^ UInt(bitPattern: ObjectIdentifier(type)))
    return entries + Int((key &* 0x9E37_79B9_7F4A_7C15) >> (64 - hashBits))
  }

  static func remember(_ node: Node) {
    guard let kind: Property.Kind = node.asProperty?.kind, kind != .atomic, kind != .keyed else { return }
    node.descriptor.unretained.map(remember)
  }

  /// - Parameter descriptor: That of a property whose value is stored in its object.
  @usableFromInline
  static func remember(_ descriptor: Unmanaged<PropertyDescriptor>) {
    guard let accessor: RuntimeLayout.AccessorID = descriptor.borrow({ $0.accessorID }) else { return }
    let entry: UnsafeMutablePointer<Entry> = entry(for: accessor, of: descriptor.borrow { $0.ownerType })
    // Storing it again would take the cache line from other threads.
    if entry.pointee.load(ordering: .relaxed)?.toOpaque() != descriptor.toOpaque() {
      entry.pointee.store(descriptor, ordering: .releasing)
    }
  }

  @inline(__always)
  private static func descriptor(at keyPath: AnyKeyPath, of owner: AnyObject) -> Unmanaged<PropertyDescriptor>? {
    let type: AnyClass = type(of: owner)
    guard let accessor: RuntimeLayout.AccessorID = KeyPathShape.soleAccessor(of: keyPath),
      let descriptor: Unmanaged<PropertyDescriptor> = entry(for: accessor, of: type).pointee.load(ordering: .acquiring),
      descriptor.borrow({ $0.ownerType == type && $0.accessorID == accessor })
    else { return nil }
    return descriptor
  }

  /// Where the property's wrapper lies, if that is known.
  @usableFromInline
  static func slot(at keyPath: AnyKeyPath, of owner: AnyObject) -> UnsafeMutableRawPointer? {
    descriptor(at: keyPath, of: owner)?.borrow { Unmanaged.passUnretained(owner).toOpaque() + $0.offset }
  }

  /// Nil if the property is not known or is overridden, or is in the middle of a change, which a read would have to be a part of.
  @usableFromInline
  static func property(at keyPath: AnyKeyPath, of owner: AnyObject) -> Unmanaged<Property>? {
    guard let descriptor: Unmanaged<PropertyDescriptor> = descriptor(at: keyPath, of: owner),
      descriptor.borrow({ $0.accessors.unretained?.borrow { !$0.isOverridden } }) == true
    else { return nil }

    let slot: UnsafeMutableRawPointer = Unmanaged.passUnretained(owner).toOpaque() + descriptor.borrow { $0.offset }
    checkExclusivity(ofField: slot)
    guard let node: Unmanaged<Node> = Slot.node(at: slot) ?? descriptor.borrow({ $0.fill(slot, in: owner) }),
      !node.borrow({ $0.traits.contains(.open) })
    else { return nil }
    return node.assuming(Property.self)
  }
}

extension PropertyDescriptor {
  @inline(__always)
  fileprivate var accessorID: RuntimeLayout.AccessorID? { accessors.unretained?.borrow { $0.shape.lastAccessor } }

  fileprivate func fill(_ slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Unmanaged<Node>? {
    accessors.unretained?.borrow { $0.makeNode?(slot, owner) }.map { Slot.fill(slot, with: $0) }
  }
}
