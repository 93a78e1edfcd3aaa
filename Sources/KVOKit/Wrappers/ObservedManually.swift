/// Makes a stored property observable, but leaves it to you to announce its changes.
///
/// Writes are silent. Observers hear of them only through ``KeyValueObservable/withChange(of:fileID:line:_:)`` or a
/// will/did bracket. This is Cocoa's `automaticallyNotifiesObservers(forKey:)` returning false.
@propertyWrapper
public struct ObservedManually<Value>: InlineWrapper {
  @usableFromInline var slot: Slot = Slot()
  @usableFromInline var value: Value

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
        noteRead(of: addressOfField(&owner[keyPath: storage]), in: owner) { wrapped }
      }
      return owner[keyPath: storage].value
    }

    @inline(__always) set {
      if owner[keyPath: storage].slot.source?.prepareToStoreSilently(in: owner) == true {
        owner[keyPath: storage].slot.source = nil
      }
      owner[keyPath: storage].value = newValue
    }

    @_transparent _modify {
      let source: Source? = owner[keyPath: storage].slot.source
      if source?.prepareToStoreSilently(in: owner) == true { owner[keyPath: storage].slot.source = nil }
      source?.setSilentMutation(isUnderWay: true)
      var anchor: MutationHold.Anchor = 0
      let hold = MutationHold(at: &anchor)
      defer {
        if !hold.endIfNothingWaits(at: &anchor) { hold.end() }
        source?.setSilentMutation(isUnderWay: false)
        Scheduler.settleCurrent()
      }
      yield &owner[keyPath: storage].value
    }
  }
}
