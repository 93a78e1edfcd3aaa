/// Makes a stored property of a ``KeyValueObservable`` class observable.
///
/// The property is as thread-safe as a plain one; for state that threads share, see ``ObservedAtomic``. Until something
/// observes it, it costs one pointer and one test for nil. Observers run before the property's own `didSet`.
@propertyWrapper
public struct Observed<Value>: InlineWrapper {
  @usableFromInline var slot: Slot = Slot()
  @usableFromInline var value: Value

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
        noteRead(of: addressOfField(&owner[keyPath: storage]), in: owner) { wrapped }
      }
      return owner[keyPath: storage].value
    }

    @inline(__always) set {
      guard let source: Unmanaged<Source> = owner[keyPath: storage].slot.unretained else {
        owner[keyPath: storage].value = newValue
        return
      }
      EditableProperty.store(newValue, through: source, in: owner)
    }

    // The key paths fold here only if the accessor is transparent and has a single `yield`.
    @_transparent _modify {
      var anchor: MutationHold.Anchor = 0
      let mutation: Mutation<Value> = Mutation(
        through: owner[keyPath: storage].slot.unretained, in: .passUnretained(owner), at: &anchor)
      let hold = MutationHold(at: &anchor)
      var isDone: Bool = false
      // For a mutation that throws. The optimiser does not inline a `defer`, so the usual end is written out below.
      defer {
        if !isDone { mutation.end(hold) }
      }
      yield &owner[keyPath: storage].value
      isDone = hold.endIfNothingWaits(at: &anchor) && mutation.source == nil
    }
  }

  @inlinable
  static func makeSource<Owner: AnyObject>(
    at field: Field<Self>, for keyPath: ReferenceWritableKeyPath<Owner, Value>, getters: GetterChain?
  )
    -> Source
  {
    let valueOffset: Int = MemoryLayout<Self>.size - MemoryLayout<Value>.size
    return EditableProperty<Value>(at: Field(offset: field.offset + valueOffset), slot: Field(offset: field.offset)) {
      owner in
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
