import CKVOKit

/// Makes a stored property observable, and safe to read, write and observe from any thread.
///
/// Observers hear every write once, in the order stored, one call at a time. There are no prior notifications, and
/// batches do not merge the changes.
///
/// A mutation in place, such as `count += 1` or `items.append(item)`, is one step, unless the property has a `willSet` or
/// `didSet`, or is reached with `object[keyPath:]`. For anything longer, use
/// ``KeyValueObservable/withLock(_:_:)`` or ``withLocks(_:_:_:_:_:)``.
@propertyWrapper
public struct ObservedAtomic<Value: Sendable>: @unchecked Sendable, StoringWrapper {
  /// What `$property` gives. Its only use is as the end of a key path for `withLock` and `withLocks`.
  public struct Handle {
    @usableFromInline let property: AtomicProperty<Value>
    /// Not always the receiver of `withLock`, since the key path may have links.
    @usableFromInline let owner: AnyObject

    @inlinable
    init(property: AtomicProperty<Value>, owner: AnyObject) {
      (self.property, self.owner) = (property, owner)
    }
  }

  /// Holds the property's node, which is safe on any thread, from the start.
  @usableFromInline var slot: Slot

  /// Stores the initial value, which is not a change.
  @inlinable
  public init(wrappedValue: Value) {
    slot = .node(AtomicProperty(wrappedValue))
  }

  /// Unavailable: the wrapper works only in a class.
  @available(*, unavailable, message: "@ObservedAtomic works only in a class that conforms to KeyValueObservable")
  public var wrappedValue: Value {
    get { fatalError() }
    set { fatalError() }
  }

  /// Unavailable: the wrapper works only in a class.
  @available(*, unavailable, message: "@ObservedAtomic works only in a class that conforms to KeyValueObservable")
  public var projectedValue: Handle {
    get { fatalError() }
    set { fatalError() }
  }

  /// Not API. The setter exists only so that `\.$property` is writable exactly where the property is.
  @inlinable
  public static subscript<Owner: KeyValueObservable>(
    _enclosingInstance owner: Owner, projected projected: ReferenceWritableKeyPath<Owner, Handle>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> Handle {
    @inline(__always) get { Handle(property: .at(addressOfField(storage, in: owner), in: owner), owner: owner) }
    set { fatalError("Assign to the property itself, not to its $ handle, which is only for withLock(\\.$property).") }
  }

  /// Not API. The compiler routes the property's accessors through here.
  @inlinable
  public static subscript<Owner: KeyValueObservable>(
    _enclosingInstance owner: Owner, wrapped wrapped: ReferenceWritableKeyPath<Owner, Value>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> Value {
    @inline(__always) get {
      let property: AtomicProperty<Value> = .at(addressOfField(storage, in: owner), in: owner)
      return _slowPath(Owner.isReadWatched) ? watchedValue(of: property, in: owner) { wrapped } : property.load()
    }
    @inline(__always) set {
      AtomicProperty.unretained(at: addressOfField(storage, in: owner), in: owner).borrow {
        $0.store(newValue, in: owner)
      }
    }
    @_transparent _modify {
      var anchor = MutationHold.Anchor()
      let property: AtomicProperty<Value> = .at(addressOfField(storage, in: owner), in: owner)
      var (value, mutation) = property.beginMutation(maySuspend: MutationHold.maySuspend(at: &anchor))
      defer { property.end(mutation, storing: value, in: owner) }
      yield &value
      MutationHold.keep(&anchor)
    }
  }

  @usableFromInline static var valueType: Any.Type { Value.self }

  @usableFromInline
  static func property(at slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Property {
    let property: AtomicProperty<Value> = .at(slot, in: owner)
    _ = property.describe(in: owner)
    return property
  }

  @usableFromInline
  static func watchedValue<Owner: KeyValueObservable>(
    of property: AtomicProperty<Value>, in owner: Owner, keyPath: () -> AnyKeyPath
  ) -> Value {
    if !property.knowsKeyPath { property.describe(in: owner).learn(KeyPathShape(keyPath()), declaredIn: Owner.self) }
    // Before the load, so that a write which the load misses is heard.
    if Owner._Tracking._isEnabled { Owner.trackRead(of: property) }
    return property.loadAndRecord(in: owner)
  }
}
