import CKVOKit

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

    @_transparent _modify {
      var anchor = MutationHold.Anchor()
      let slot: UnsafeMutableRawPointer =
        if let address: UnsafeMutableRawPointer = debugAddress(of: storage, in: owner) { address } else {
          slotToMutate(at: storage, of: wrapped, in: owner, anchor: &anchor)
        }
      let mutation = Mutation(.observed, of: Value.self, after: slot, in: owner, at: &anchor)
      // The optimiser leaves a `defer` as a call, so that serves only a mutation that throws.
      var hasThrown: Bool = true
      defer { if hasThrown { mutation.finish(of: Value.self, after: slot, in: owner, at: &anchor) } }
      yield &Slot.address(of: Value.self, after: slot).pointee
      hasThrown = false
      mutation.finish(of: Value.self, after: slot, in: owner, at: &anchor)
    }
  }

  @inlinable
  static func makeNode(at slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Property {
    StoredProperty<Value>(.observed, at: slot, in: owner)
  }
}
