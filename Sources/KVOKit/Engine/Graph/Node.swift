import Synchronization

/// Something that can be read, and on which other things can therefore depend: a property, or a cached value.
///
/// A node is made when its property is first observed, and its wrapper owns it, so it dies with its object. It is kept
/// small, because change sets and live collections make one for every element.
///
/// Unchecked because each mutable field is atomic, or says what guards it.
@usableFromInline
class Node: CustomStringConvertible, @unchecked Sendable {
  /// Tells the subclass at the cost of a comparison, where `as?` would call into the runtime.
  @usableFromInline
  enum Role: UInt8 {
    case property, cached, reaction, part, partList
  }

  /// What the reader of a node has to know about it. A ``Dependent`` takes on the traits of its inputs.
  @usableFromInline
  struct Traits: Flags, Sendable, BitwiseCopyable {
    @usableFromInline let rawValue: UInt8

    @inlinable
    init(rawValue: UInt8) {
      self.rawValue = rawValue
    }

    /// Another thread may change it at any moment.
    @inlinable static var shared: Traits { Traits(rawValue: 1) }
    /// It takes more than one read of shared state, so a write between them could give a value that never existed.
    @inlinable static var mayTear: Traits { Traits(rawValue: 2) }
    @inlinable static var cached: Traits { Traits(rawValue: 4) }
    /// A change of it is open, so what is read now may be half-updated.
    @inlinable static var open: Traits { Traits(rawValue: 8) }
    /// It may be a collection whose edits are announced.
    @inlinable static var editable: Traits { Traits(rawValue: 16) }
    /// Its state is kept elsewhere and announced by hand.
    @inlinable static var keyed: Traits { Traits(rawValue: 32) }
    /// It was worked out from a weak reference, whose target may die at any moment. See `WeakInputs.swift`.
    @inlinable static var weak: Traits { Traits(rawValue: 64) }

    @inline(__always)
    mutating func inherit(from input: Traits) {
      let isSecondSharedRead: Bool = rawValue & input.rawValue & Self.shared.rawValue != 0
      self = Traits(rawValue: rawValue | input.rawValue | (isSecondSharedRead ? Self.mayTear.rawValue : 0))
    }
  }

  /// What most nodes never need.
  @usableFromInline
  class RareFields: @unchecked Sendable {
    let owner: LazyReference<WeakHandle> = LazyReference()
    let listener: LazyReference<Dependent> = LazyReference()
    /// See ``Slot``.
    @exclusivity(unchecked) final var displacedNode: Node?
    @exclusivity(unchecked) final var weakInputs: WeakInputs?
  }

  @usableFromInline let rawVersion: Atomic<Version> = Atomic(.initial)
  /// Left by the ``Recording`` that read the node last, which finds repeated reads without a set.
  let readStamp: Atomic<UInt64> = Atomic(0)
  /// The address of the ``Slot`` that this node was made for.
  @usableFromInline let slotAddress: Atomic<UInt>
  @usableFromInline let descriptor: LazyReference<PropertyDescriptor> = LazyReference()
  @usableFromInline let lazyRareFields: LazyReference<RareFields> = LazyReference()
  let graphLock: LazyReference<GraphLock> = LazyReference()
  /// The edges to whatever depends on this node. The graph lock guards them.
  @exclusivity(unchecked) final var firstDependent: Edge?
  @usableFromInline let rawDependentNeeds: Atomic<UInt8> = Atomic(0)
  @usableFromInline let rawTraits: Atomic<UInt8>
  @usableFromInline let role: Role
  /// Whether each edge from the node keeps it alive, because no wrapper does.
  let isOwnedByEdges: Bool

  @usableFromInline
  init(
    _ role: Role, slotAddress: UInt = 0, descriptor: PropertyDescriptor? = nil, traits: Traits = [],
    isOwnedByEdges: Bool = false
  ) {
    (self.role, self.isOwnedByEdges) = (role, isOwnedByEdges)
    self.slotAddress = Atomic(slotAddress)
    rawTraits = Atomic(traits.rawValue)
    if let descriptor { self.descriptor.initialise(to: descriptor) }
  }

  deinit { disconnectDependents() }

  @inlinable final var version: Version { rawVersion.load(ordering: .sequentiallyConsistent) }

  @inlinable final var traits: Traits {
    get { Traits(rawValue: rawTraits.load(ordering: .relaxed)) }
    set { rawTraits.store(newValue.rawValue, ordering: .relaxed) }
  }

  /// What the dependents need between them. It is empty if there are none, and may include the needs of one that has
  /// left since the last write.
  ///
  /// This and the version of an atomic property are sequentially consistent. So of a writer and a dependent that links
  /// itself at the same moment, at least one sees the other.
  @inlinable final var dependentNeeds: Dependent.Needs {
    Dependent.Needs(rawValue: rawDependentNeeds.load(ordering: .sequentiallyConsistent))
  }

  @usableFromInline final var rareFields: RareFields {
    lazyRareFields.load() ?? lazyRareFields.storeIfNil(makeRareFields())
  }

  func makeRareFields() -> RareFields { RareFields() }

  @inline(__always) final var asCached: CachedNode? {
    role == .cached ? unsafeDowncast(self, to: CachedNode.self) : nil
  }
  @inline(__always) final var asPartList: StalePartList? {
    role == .partList ? unsafeDowncast(self, to: StalePartList.self) : nil
  }

  /// Only for whoever has the node to themselves, which saves a locked instruction.
  @inlinable @inline(__always)
  final func advanceVersion(on scheduler: Scheduler) {
    rawVersion.store(rawVersion.load(ordering: .relaxed).next(on: scheduler), ordering: .relaxed)
  }

  /// Only an atomic property can tell.
  var wasLastWrittenByAnotherThread: Bool { false }

  typealias Snapshot = (value: Any, version: Version)

  /// The value, for code that does not know its type. Nil if the node keeps none, or cannot tell that its object lives.
  func snapshot(on scheduler: Scheduler) -> Snapshot? { nil }

  // MARK: - Which property this is

  /// What a message calls the node.
  @usableFromInline final var description: String { descriptor.load()?.qualifiedName ?? "a property" }

  @inlinable @inline(__always)
  final func belongs(to slot: UnsafeMutableRawPointer) -> Bool {
    slotAddress.load(ordering: .relaxed) == UInt(bitPattern: slot)
  }

  /// Only for a node that is in a slot.
  @inlinable final var slot: UnsafeMutableRawPointer {
    UnsafeMutableRawPointer(bitPattern: slotAddress.load(ordering: .relaxed)).unsafelyUnwrapped
  }

  final var ownerAddress: UInt? {
    descriptor.unretained?.borrow { slotAddress.load(ordering: .relaxed) &- UInt(bitPattern: $0.offset) }
  }

  /// Whether a getter has told the descriptor the property's key path.
  @inlinable final var knowsKeyPath: Bool { descriptor.unretained?.borrow { $0.accessors.unretained != nil } ?? false }

  final var canBeOverridden: Bool { descriptor.load()?.accessors.load()?.canBeOverridden ?? true }
  final var keyPath: KeyPathShape? { descriptor.load()?.accessors.load()?.shape }

  /// A reference to the node's object that a waiting change can keep.
  @usableFromInline
  final func weakHandle(to owner: AnyObject) -> WeakHandle {
    rareFields.owner.load() ?? rareFields.owner.storeIfNil(WeakHandle(owner))
  }

  /// Whether the value of `path` is that of this property, on whichever object the path leads to.
  final func isEnd(of path: KeyPathShape) -> Bool {
    descriptor.unretained?.borrow { descriptor in
      descriptor.accessors.unretained?.borrow { !$0.isOverridden && path.ends(in: $0.shape) } ?? false
    } ?? false
  }

  /// Whether that getter, called on this node's object, gives just what is stored.
  final func isRead(by accessor: RuntimeLayout.AccessorID) -> Bool {
    descriptor.load()?.accessors.load().map { !$0.isOverridden && $0.shape.lastAccessor == accessor } ?? false
  }

  /// Whether a path that ends in this property takes its last step on this node's object, or nil if there is no telling.
  ///
  /// An overriding getter may read the same property of an object that it wraps, and the path is then only computed from
  /// that. This may call the getters of the path's links.
  final func isOnLastObject(of path: KeyPathShape, from root: AnyObject) -> Bool? {
    if path.isSingleStep { return ownerAddress == UInt(bitPattern: ObjectIdentifier(root)) }
    guard canBeOverridden else { return true }
    let object: AnyObject? = peek { path.lastObject(from: root, wrappedLink: PropertyDescriptor.keyPath) }
    return object.map { ownerAddress == UInt(bitPattern: ObjectIdentifier($0)) }
  }
}
