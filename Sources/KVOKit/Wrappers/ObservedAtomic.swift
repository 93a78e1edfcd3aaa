/// Makes a stored property observable, and safe to read, write and observe from any thread.
///
/// Observers hear every write once, in the order stored, one call at a time. There are no prior notifications, and
/// batches do not merge the changes.
///
/// - Important: `count += 1` is a read and then a write, so two threads can lose an update. Use
///   ``KeyValueObservable/withLock(_:_:)``.
@propertyWrapper
public struct ObservedAtomic<Value: Sendable>: @unchecked Sendable, StoringWrapper {
  /// What `$property` gives. Its only use is as the end of the key path for ``KeyValueObservable/withLock(_:_:)``.
  public struct Handle {
    @usableFromInline let property: AtomicProperty<Value>
    /// Not always the receiver of `withLock`, since the key path may have links.
    @usableFromInline let owner: AnyObject
  }

  /// Holds the property's node, which is safe on any thread, from the start.
  @usableFromInline var slot: Slot

  /// Stores the initial value, which is not a change.
  @inlinable
  public init(wrappedValue: Value) {
    slot = Slot(AtomicProperty(wrappedValue))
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
  public static subscript<Owner: KeyValueObservable>(
    _enclosingInstance owner: Owner, projected projected: ReferenceWritableKeyPath<Owner, Handle>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> Handle {
    get { Handle(property: .at(addressOfField(storage, in: owner), in: owner), owner: owner) }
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

extension KeyValueObservable {
  /// Reads and writes an ``ObservedAtomic`` property in one step, and notifies once, even if `body` throws.
  ///
  /// ```swift
  /// withLock(\.$tickets) { tickets in tickets -= 1 }
  /// ```
  ///
  /// `body` runs under the property's lock, so it must use its argument and not the property. Changes that it makes to
  /// other properties wait until it returns. The property's own `willSet` and `didSet` do not run.
  @inlinable
  public func withLock<Value, Result, Failure>(
    _ keyPath: ReferenceWritableKeyPath<Self, ObservedAtomic<Value>.Handle>,
    _ body: (inout Value) throws(Failure) -> Result
  ) throws(Failure) -> Result {
    let handle: ObservedAtomic<Value>.Handle = self[keyPath: keyPath]
    return try handle.property.mutate(in: handle.owner) { value, outcome throws(Failure) in
      outcome = .setting
      return try body(&value)
    }
  }
}
