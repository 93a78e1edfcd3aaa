import CKVOKit

/// Makes a stored property observable, but leaves it to you to announce its changes.
///
/// Writes are silent. Observers hear of them only through ``KeyValueObservable/withChange(of:fileID:line:_:)`` or a
/// will/did bracket. This is Cocoa's `automaticallyNotifiesObservers(forKey:)` returning false.
@propertyWrapper
public struct ObservedManually<Value>: InlineWrapper {
  @usableFromInline var slot: Slot
  @usableFromInline var value: Value

  /// Stores the initial value, which is not a change.
  @inlinable
  public init(wrappedValue: Value) {
    (slot, value) = (Slot(), wrappedValue)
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
        StoredProperty.storeIndirectly(newValue, .manual, after: wrapper, in: owner)
      }
    }

    @_transparent _modify {
      var anchor = MutationHold.Anchor()
      let slot: UnsafeMutableRawPointer =
        if let address: UnsafeMutableRawPointer = debugAddress(of: storage, in: owner) { address } else {
          slotToMutate(at: storage, of: wrapped, in: owner, anchor: &anchor)
        }
      let mutation = Mutation(.manual, of: Value.self, after: slot, in: owner, at: &anchor)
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
    StoredProperty<Value>(.manual, at: slot, in: owner)
  }
}
