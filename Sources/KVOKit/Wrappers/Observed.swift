/// Makes a stored property of a ``KeyValueObservable`` class observable.
///
/// The property is as thread-safe as a plain one; for state that threads share, see ``ObservedAtomic``. Until something
/// observes it, it costs one pointer and one test for nil. Observers run before the property's own `didSet`.
@propertyWrapper
public struct Observed<Value>: InlineWrapper {
  @usableFromInline var value: Value
  @usableFromInline var slot: Slot = Slot()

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
        noteRead(
          of: Slot.load(&owner[keyPath: storage].slot), in: owner, wrapped: { wrapped }, storage: { storage },
          reassign: { leaveUnchanged(&unsafeDowncast($0, to: Owner.self)[keyPath: wrapped]) })
      }
      return owner[keyPath: storage].value
    }

    @inline(__always) set {
      switch owner[keyPath: storage].storeIfQuick(newValue) {
      case .unobserved:
        break
      case .direct(let source, let old):
        source._withUnsafeGuaranteedRef { $0.publishDirectly(old: old, new: newValue, of: owner) }
      case .mustOpen(let source):
        store(newValue, through: source.takeUnretainedValue(), in: owner) { owner, store in store(&owner[keyPath: storage]) }
      }
    }

    // The key paths fold here only if the accessor is transparent and has a single `yield`.
    @_transparent _modify {
      let source: Source? = owner[keyPath: storage].slot.source
      let route: Source.Route? = source.map { $0.allowsDirectRoute ? .direct : $0.prepareToStore(nil, in: owner) }
      let needsOld: Bool = route == .direct && source?.observers.needs.contains(.old) == true
      let old: Value? = needsOld ? owner[keyPath: storage].value : nil
      defer {
        if route == .direct {
          source?.publishDirectly(old: old, new: owner[keyPath: storage].value, of: owner)
        } else if let route {
          if route == .abandoned { owner[keyPath: storage].slot.source = nil }
          source?.finishStoring(route, in: owner)
        }
        Scheduler.withCurrent { $0.settle() }
      }
      yield &owner[keyPath: storage].heldValue
    }
  }

  @inlinable @inline(never)
  static func noteRead<Owner: KeyValueObservable>(
    of source: Unmanaged<Source>?, in owner: Owner, wrapped: () -> AnyKeyPath,
    storage: () -> ReferenceWritableKeyPath<Owner, Self>, reassign: @escaping (AnyObject) -> Void
  ) {
    owner.noteRead(of: source, keyPath: wrapped) { identity in
      let source = EditableProperty(at: &owner[keyPath: storage()].value, in: owner, reassign: reassign)
      return Slot.fill(&owner[keyPath: storage()].slot, with: source.identified(as: identity))
    }
  }

  /// Never inlined, so that the optimiser cannot see that the accessors around it have nothing to do.
  @inlinable @inline(never) @_optimize(none)
  static func leaveUnchanged(_ value: inout Value) {}
}
