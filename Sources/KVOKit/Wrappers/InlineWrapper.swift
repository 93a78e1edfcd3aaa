import CKVOKit

/// A property wrapper that stores its value in the object, straight after its ``Slot``.
@usableFromInline
protocol InlineWrapper<Value>: StoringWrapper {
  associatedtype Value

  static func makeNode(at slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Property
}

extension InlineWrapper {
  @usableFromInline static var valueType: Any.Type { Value.self }

  @usableFromInline
  static func property(at slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Property {
    (Slot.node(at: slot) ?? Slot.fill(slot, with: makeNode(at: slot, in: owner)))
      .assuming(Property.self).takeUnretainedValue()
  }

  /// The rare branch of a getter.
  ///
  /// - Parameter keyPath: In a closure, or the getter would build it on every read.
  @inlinable @inline(never)
  static func noteRead<Owner: KeyValueObservable>(
    at slot: UnsafeMutableRawPointer, in owner: Owner, keyPath: () -> ReferenceWritableKeyPath<Owner, Value>
  ) {
    guard let node: Unmanaged<Node> = Slot.node(at: slot), node.borrow({ $0.knowsKeyPath }) else {
      return noteFirstRead(at: slot, in: owner, keyPath: keyPath)
    }
    node.assuming(Property.self).borrow { owner.noteRead(of: $0) }
  }

  @inlinable @inline(never)
  static func noteFirstRead<Owner: KeyValueObservable>(
    at slot: UnsafeMutableRawPointer, in owner: Owner, keyPath: () -> ReferenceWritableKeyPath<Owner, Value>
  ) {
    var node: Unmanaged<Node>? = Slot.node(at: slot)
    if node == nil, Owner.isReadRecorded { node = Slot.fill(slot, with: makeNode(at: slot, in: owner)) }
    node?.assuming(Property.self).borrow { property in
      if !property.knowsKeyPath { teach(property.descriptor.load().unsafelyUnwrapped, keyPath()) }
      owner.noteRead(of: property)
    }
  }

  /// Finds the wrapper for a mutation in place.
  ///
  /// Only in an accessor that has been inlined does `storage` fold, and only there is the anchor on the stack. Any other looks
  /// the property up. It must not read the offset from `storage`, since the optimiser keeps every exclusivity check of a
  /// property to which a key path is left.
  @inlinable @_transparent
  static func slotToMutate<Owner: AnyObject>(
    at storage: ReferenceWritableKeyPath<Owner, Self>, of wrapped: ReferenceWritableKeyPath<Owner, Value>,
    in owner: Owner, anchor: UnsafeMutablePointer<MutationHold.Anchor>
  ) -> UnsafeMutableRawPointer {
    var unknown: ReferenceWritableKeyPath<Owner, Value>?
    if !kvo_is_on_stack(anchor),
      let slot: UnsafeMutableRawPointer = knownSlot(in: owner, orElse: &unknown, keyPath: { wrapped })
    {
      return slot
    }
    let slot: UnsafeMutableRawPointer = addressOfField(storage, in: owner, toMutate: Value.self)
    if let unknown { remember(slot, of: unknown, in: owner) }
    return slot
  }

  /// It frees nothing of the caller's, which is spared a retain by being told so.
  ///
  /// - Parameter keyPath: In a closure, or an inlined accessor would build it. That works for only one closure, so it is
  ///   handed back in `unknown` if it is needed again.
  @inlinable @inline(never) @_effects(releasenone)
  static func knownSlot<Owner: AnyObject>(
    in owner: Owner, orElse unknown: inout ReferenceWritableKeyPath<Owner, Value>?,
    keyPath: () -> ReferenceWritableKeyPath<Owner, Value>
  ) -> UnsafeMutableRawPointer? {
    let slot: UnsafeMutableRawPointer? = KnownProperties.slot(at: keyPath(), of: owner)
    if slot == nil { unknown = keyPath() }
    return slot
  }

  @inlinable @inline(never)
  static func remember<Owner: AnyObject>(
    _ slot: UnsafeMutableRawPointer, of keyPath: ReferenceWritableKeyPath<Owner, Value>, in owner: Owner
  ) {
    let descriptor: PropertyDescriptor = .shared(for: slot, in: owner, valueType: Value.self)
    if descriptor.accessors.unretained == nil { teach(descriptor, keyPath) }
    KnownProperties.remember(.passUnretained(descriptor))
  }

  /// Gives the descriptor the key path, and the closure that `passThroughSetter` calls. It happens once for each property
  /// of a class.
  @inlinable @inline(never)
  static func teach<Owner: AnyObject>(
    _ descriptor: PropertyDescriptor, _ keyPath: ReferenceWritableKeyPath<Owner, Value>
  ) {
    let shape = KeyPathShape(keyPath)
    descriptor.learn(shape, declaredIn: Owner.self, makeNode: makeNode) {
      [getters = shape.getters] owner in
      guard let getters else { return leaveUnchanged(&unsafeDowncast(owner, to: Owner.self)[keyPath: keyPath]) }
      withUnsafePointer(to: getters.read(.passUnretained(keyPath), from: owner) as Value) {
        getters.callSetter(of: .passUnretained(keyPath), on: owner, with: $0)
      }
    }
  }

  /// Hidden from the optimiser, which might otherwise see that the accessors around it have nothing to do.
  @inlinable @inline(never) @_optimize(none)
  static func leaveUnchanged(_ value: inout Value) {}
}
