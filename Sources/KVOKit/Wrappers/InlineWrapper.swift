/// A property wrapper that stores its value in the object. Its first stored property must be its ``Slot``.
@usableFromInline
protocol InlineWrapper<Value>: InspectableWrapper {
  associatedtype Value

  var slot: Slot { get set }
  var value: Value { get set }

  static func makeSource<Owner: AnyObject>(
    at field: Field<Self>, for keyPath: ReferenceWritableKeyPath<Owner, Value>, getters: GetterChain?
  )
    -> Source
}

extension InlineWrapper {
  @usableFromInline var source: Source? { slot.source }

  @inlinable
  static func makeSource<Owner: AnyObject>(
    at field: Field<Self>, for keyPath: ReferenceWritableKeyPath<Owner, Value>, getters: GetterChain?
  )
    -> Source
  {
    StoredProperty { field.address(in: $0).pointee.value }
  }

  /// The rare branch of a getter.
  ///
  /// - Parameters:
  ///   - wrapper: A pointer, since `inout` would claim, wrongly, that the getter has the property to itself.
  ///   - keyPath: In a closure, or the getter would build it on every read.
  @inlinable @inline(never)
  static func noteRead<Owner: KeyValueObservable>(
    of wrapper: UnsafeMutablePointer<Self>, in owner: Owner, keyPath: () -> ReferenceWritableKeyPath<Owner, Value>
  ) {
    if let source: Unmanaged<Source> = Slot.load(wrapper) {
      source._withUnsafeGuaranteedRef { owner.noteRead(of: $0) }
    } else if Owner.isReadRecorded {
      let keyPath: ReferenceWritableKeyPath<Owner, Value> = keyPath()
      let identity = Source.Identity(keyPath, of: owner)
      let source: Source = makeSource(at: Field(wrapper, in: owner), for: keyPath, getters: identity.shape.getters)
      owner.noteRead(of: Slot.fill(wrapper, with: source.identified(as: identity)))
    }
  }
}

/// Lets inspection find a wrapper's source through a `Mirror`.
@usableFromInline
protocol InspectableWrapper {
  var source: Source? { get }
}
