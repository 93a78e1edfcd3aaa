/// A property wrapper whose value is worked out from other properties, and kept in its node.
@usableFromInline
protocol DerivedWrapper<Owner, Value>: SlotHolder, _LeftUncoded {
  associatedtype Value

  /// The node is made at the first read.
  func makeNode(at slot: UnsafeMutableRawPointer, in owner: Owner, _ descriptor: PropertyDescriptor) -> CachedValue<
    Value
  >
}

extension DerivedWrapper {
  @usableFromInline static var isDerived: Bool { true }

  /// The last step of each initialiser that does not delegate. Without it, decoding cannot give the formula back.
  @inlinable @inline(__always)
  func noteDeclaration() {
    if _slowPath(DeclaredWrappers.isTrialRunning) { DeclaredWrappers.note(self) }
  }

  /// The whole of a getter.
  ///
  /// - Parameters:
  ///   - trackRead: Shows the read to another module, and returns whether it did.
  ///   - keyPath: In a closure, or the getter would build it on every read.
  @inlinable @inline(__always)
  static func read(
    _ wrapper: UnsafeMutablePointer<Self>, in owner: Owner,
    trackRead: (Node) -> Bool = { Owner._Tracking._isEnabled && Owner.trackRead(of: $0) }, keyPath: () -> AnyKeyPath
  ) -> Value {
    let node: Unmanaged<Node> = Slot.node(at: wrapper) ?? install(in: wrapper, of: owner, keyPath: keyPath)
    return node.assuming(CachedValue<Value>.self).borrow { cache in
      let (value, version): (Value, Version) = cache.read(in: owner)
      if trackRead(cache) { cache.noteTrackedRead(at: version) }
      return value
    }
  }

  @inlinable @inline(never)
  static func install(in wrapper: UnsafeMutablePointer<Self>, of owner: Owner, keyPath: () -> AnyKeyPath)
    -> Unmanaged<Node>
  {
    let descriptor: PropertyDescriptor = .shared(for: wrapper, in: owner, valueType: Value.self)
    if descriptor.accessors.unretained == nil { descriptor.learn(KeyPathShape(keyPath()), declaredIn: Owner.self) }
    return Slot.fill(wrapper, with: wrapper.pointee.makeNode(at: wrapper, in: owner, descriptor))
  }
}
