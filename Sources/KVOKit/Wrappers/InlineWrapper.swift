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
      if !property.knowsKeyPath { teach(property, keyPath()) }
      owner.noteRead(of: property)
    }
  }

  /// Gives the descriptor the key path, and the closure that `passThroughSetter` calls. It happens once for each property
  /// of a class.
  @inlinable @inline(never)
  static func teach<Owner: AnyObject>(_ property: Property, _ keyPath: ReferenceWritableKeyPath<Owner, Value>) {
    let shape = KeyPathShape(keyPath)
    property.descriptor.load()?.learn(shape, declaredIn: Owner.self, makeNode: makeNode) {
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
