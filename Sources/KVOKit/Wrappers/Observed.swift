/// Makes a stored property of a ``KeyValueObservable`` class observable.
///
/// The property is as thread-safe as a plain one; for state that threads share, see ``ObservedAtomic``. Until something
/// observes it, it costs one word and one test of it. Observers run before the property's own `didSet`.
@propertyWrapper
public struct Observed<Value>: InlineWrapper {
  @usableFromInline var slot: Slot
  @usableFromInline var value: Value

  /// Stores the initial value, which is not a change.
  @inlinable
  public init(wrappedValue: Value) {
    (slot, value) = (Slot(), wrappedValue)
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
    @_transparent get {
      if _slowPath(Owner.isReadWatched) {
        noteRead(at: addressOfField(storage, in: owner), in: owner) { wrapped }
      }
      if let wrapper: UnsafeMutablePointer<Self> = debugAddressOfField(storage, in: owner) {
        return wrapper.pointee.value
      }
      return owner[keyPath: storage].value
    }

    @_transparent set {
      let wrapper: UnsafeMutablePointer<Self> = addressOfField(storage, in: owner)
      if wrapper.pointee.slot.isUnwatched {
        wrapper.pointee.value = newValue
      } else {
        StoredProperty.store(newValue, after: wrapper, in: owner)
      }
    }

    // The key paths fold here only if the accessor is transparent and has a single `yield`.
    @_transparent _modify {
      var anchor: MutationHold.Anchor = 0
      let maySuspend: Bool = MutationHold.maySuspend(at: &anchor)
      let wrapper: UnsafeMutablePointer<Self> = addressOfField(storage, in: owner)
      let mutation: Mutation<Value> =
        wrapper.pointee.slot.isUnwatched
        ? .unobserved : .begin(.observed, after: wrapper, in: owner, maySuspend: maySuspend)
      let hold = MutationHold(maySuspend: maySuspend)
      var isDone: Bool = false
      // For a mutation that throws. The optimiser does not inline a `defer`, so the usual end is written out below.
      defer {
        if !isDone { mutation.end(hold, after: wrapper, in: owner) }
      }
      yield &owner[keyPath: storage].value
      isDone = mutation.isUnobserved && hold.endIfNothingWaits(at: &anchor)
    }
  }

  @inlinable
  static func makeNode(at slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Property {
    StoredProperty<Value>(.observed, at: slot, in: owner)
  }
}
