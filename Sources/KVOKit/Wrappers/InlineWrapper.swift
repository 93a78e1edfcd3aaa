/// A property wrapper that stores its value in the object, beside a ``Slot``.
///
/// The accessors reach the wrapper through a key path, which the optimiser folds into direct access as long as it is not
/// passed on as a value. So what is shared here takes the wrapper itself, or closures that each use one key path.
@usableFromInline
protocol InlineWrapper<Value>: InspectableWrapper {
  associatedtype Value

  var value: Value { get set }
  var slot: Slot { get set }
}

/// How far a setter got in its one access to the wrapper.
@usableFromInline
enum QuickStore<Value> {
  /// The former value is returned so that its `deinit` runs after the access.
  case unobserved(old: Value)
  case direct(Unmanaged<Source>, old: Value)
  /// Nothing is stored yet.
  case mustOpen(Unmanaged<Source>)
}

extension InlineWrapper {
  @usableFromInline var source: Source? { slot.source }

  /// The value, for mutating in place while other changes wait.
  @inlinable
  var heldValue: Value {
    get { value }
    @_transparent _modify {
      let hold = MutationHold()
      defer { hold.end() }
      yield &value
    }
  }

  @inlinable @inline(__always)
  mutating func storeIfQuick(_ newValue: Value) -> QuickStore<Value> {
    guard let source: Unmanaged<Source> = slot.unretained else { return .unobserved(old: exchange(&value, with: newValue)) }
    guard source._withUnsafeGuaranteedRef({ $0.allowsDirectRoute }) else { return .mustOpen(source) }
    return .direct(source, old: exchange(&value, with: newValue))
  }

  /// Stores a value in a change of its own.
  ///
  /// - Parameter access: Lends the wrapper for the store alone, since handlers run before and after it.
  @inlinable @inline(never)
  static func store<Owner: AnyObject>(
    _ newValue: Value, through source: Source, in owner: Owner, access: (Owner, (inout Self) -> Void) -> Void
  ) {
    let route: Source.Route = withUnsafePointer(to: newValue) { source.prepareToStore($0, in: owner) }
    var old: Value?
    access(owner) { wrapper in
      if route == .abandoned { wrapper.slot.source = nil }
      old = exchange(&wrapper.value, with: newValue)
    }
    source.finishStoring(route, in: owner)
    extendLifetime(old)
  }
}

extension KeyValueObservable {
  /// The rare branch of a getter.
  ///
  /// - Parameter install: Fills the slot with a new source, and returns the source that it holds then.
  @inlinable @inline(__always)
  func noteRead(of source: Unmanaged<Source>?, keyPath: () -> AnyKeyPath, install: (_ identity: Source.Identity) -> Source) {
    if let source {
      source._withUnsafeGuaranteedRef { noteRead(of: $0) }
    } else if Self.isReadRecorded {
      noteRead(of: install(Source.Identity(keyPath(), of: self)))
    }
  }
}

/// Lets inspection find a wrapper's source through a `Mirror`.
@usableFromInline
protocol InspectableWrapper {
  var source: Source? { get }
}
