/// Makes a stored property observable, but leaves it to you to announce its changes.
///
/// Writes are silent. Observers hear of them only through ``KeyValueObservable/withChange(of:fileID:line:_:)`` or a
/// will/did bracket. This is Cocoa's `automaticallyNotifiesObservers(forKey:)` returning false.
@propertyWrapper
public struct ObservedManually<Value>: InlineWrapper {
  @usableFromInline var value: Value
  @usableFromInline var slot: Slot = Slot()

  /// Stores the initial value, which is not a change.
  @inlinable
  public init(wrappedValue: Value) {
    value = wrappedValue
  }

  /// Unavailable: the wrapper works only in a class.
  @available(*, unavailable, message: "@ObservedManually works only in a class that conforms to KeyValueObservable")
  public var wrappedValue: Value {
    get { fatalError() }
    set { fatalError() }
  }

  /// Not API. The compiler routes the property's accessors through here.
  @inlinable
  public static subscript<Owner: KeyValueObservable>(
    _enclosingInstance owner: Owner, wrapped wrapped: ReferenceWritableKeyPath<Owner, Value>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> Value {
    @inline(__always) get {
      if _slowPath(Owner.isReadWatched) {
        noteRead(of: Slot.load(&owner[keyPath: storage].slot), in: owner, wrapped: { wrapped }, storage: { storage })
      }
      return owner[keyPath: storage].value
    }

    @_transparent _modify {
      if owner[keyPath: storage].slot.source?.prepareToStoreSilently(in: owner) == true {
        owner[keyPath: storage].slot.source = nil
      }
      defer { Scheduler.withCurrent { $0.settle() } }
      yield &owner[keyPath: storage].heldValue
    }
  }

  @inlinable @inline(never)
  static func noteRead<Owner: KeyValueObservable>(
    of source: Unmanaged<Source>?, in owner: Owner, wrapped: () -> AnyKeyPath,
    storage: () -> ReferenceWritableKeyPath<Owner, Self>
  ) {
    owner.noteRead(of: source, keyPath: wrapped) { identity in
      let storage: ReferenceWritableKeyPath<Owner, Self> = storage()
      let source = StoredProperty { unsafeDowncast($0, to: Owner.self)[keyPath: storage].value }
      return Slot.fill(&owner[keyPath: storage].slot, with: source.identified(as: identity))
    }
  }
}
