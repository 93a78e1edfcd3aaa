/// Makes a stored property of a ``KeyValueObservable`` class observable.
///
/// The property is as thread-safe as a plain one; for state that threads share, see ``ObservedAtomic``. Until something
/// observes it, it costs one pointer and one test for nil. Observers run before the property's own `didSet`.
@propertyWrapper
public struct Observed<Value>: InlineWrapper {
  @usableFromInline var value: Value
  @usableFromInline var slot: Slot<Value> = Slot()

  /// Stores the initial value, which is not a change.
  @inlinable
  public init(wrappedValue: Value) {
    value = wrappedValue
  }

  /// Unavailable: the wrapper works only in a class.
  @available(*, unavailable, message: "@Observed works only in a class that conforms to KeyValueObservable")
  public var wrappedValue: Value {
    get { fatalError() }
    set { fatalError() }
  }

  /// Not API. The compiler routes the property's accessors through here.
  ///
  /// Inlined, each key path folds into direct access. Unlike a mutating `wrappedValue`, this holds no access to the
  /// property while handlers run, so they are free to read and write it.
  @inlinable
  public static subscript<Owner: KeyValueObservable>(
    _enclosingInstance owner: Owner, wrapped wrapped: ReferenceWritableKeyPath<Owner, Value>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> Value {
    @inline(__always) get {
      if _slowPath(Owner.isReadWatched) {
        noteRead(of: Slot.load(&owner[keyPath: storage].slot), in: owner) { (wrapped, storage) }
      }
      return owner[keyPath: storage].value
    }

    @inline(__always) set {
      guard let property: StoredProperty<Value> = owner[keyPath: storage].slot.property else {
        owner[keyPath: storage].value = newValue
        return
      }
      let route: StoredProperty<Value>.Route = property.willStore(newValue, in: owner)
      let old: Value = owner[keyPath: storage].replaceValue(with: newValue, route)
      property.didStore(route, in: owner, old: old, new: newValue)
    }

    // The key paths fold here only if the accessor is transparent and has a single `yield`.
    @_transparent _modify {
      let property: StoredProperty<Value>? = owner[keyPath: storage].slot.property
      let route: StoredProperty<Value>.Route? = property?.willStore(nil, in: owner)
      let needsOld: Bool = route == .direct && property?.observers.needs.contains(.old) == true
      let old: Value? = needsOld ? owner[keyPath: storage].value : nil
      defer {
        if let property, let route {
          if route == .abandoned { owner[keyPath: storage].slot.property = nil }
          property.didStore(route, in: owner, old: old, new: owner[keyPath: storage].value)
        }
        Scheduler.withCurrent { $0.settle() }
      }
      yield &owner[keyPath: storage].heldValue
    }
  }

  @usableFromInline
  static func makeProperty<Owner: AnyObject>(_ paths: KeyPaths<Owner>) -> StoredProperty<Value> {
    EditableProperty(
      read: { unsafeDowncast($0, to: Owner.self)[keyPath: paths.storage].value },
      storage: { owner, body in body(&unsafeDowncast(owner, to: Owner.self)[keyPath: paths.storage].value) },
      accessors: { owner, body in body(&unsafeDowncast(owner, to: Owner.self)[keyPath: paths.wrapped]) })
  }

  @usableFromInline
  static func fillSlot<Owner>(
    of owner: Owner, at storage: ReferenceWritableKeyPath<Owner, Self>, with property: StoredProperty<Value>
  ) -> StoredProperty<Value> {
    Slot.fill(&owner[keyPath: storage].slot, with: property)
  }
}
