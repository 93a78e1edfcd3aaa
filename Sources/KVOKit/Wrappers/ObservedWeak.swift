/// Makes a weak reference observable: `@ObservedWeak var delegate: (any AccountDelegate)?`.
///
/// As in Cocoa, the reference turning nil because its target died is not a change.
@propertyWrapper
public struct ObservedWeak<Wrapped>: InlineWrapper {
  private weak var object: AnyObject?
  /// A value that cannot be held weakly. Requiring a class would rule out class-bound protocols, so this is reported.
  private var nonObject: Wrapped?
  @usableFromInline var slot: Slot = Slot()

  /// Stores the initial value, which is not a change.
  public init(wrappedValue: Wrapped?) {
    value = wrappedValue
    Self.check(wrappedValue)
  }

  @usableFromInline
  var value: Wrapped? {
    get { object.flatMap { $0 as? Wrapped } ?? nonObject }
    set {
      let isObject: Bool = newValue.map(Self.isObject) ?? false
      object = isObject ? newValue.map { $0 as AnyObject } : nil
      nonObject = isObject ? nil : newValue
    }
  }

  /// Unavailable: the wrapper works only in a class.
  @available(*, unavailable, message: "@ObservedWeak works only in a class that conforms to KeyValueObservable")
  public var wrappedValue: Wrapped? {
    get { fatalError() }
    set { fatalError() }
  }

  /// Not API. The compiler routes the property's accessors through here.
  @inlinable
  public static subscript<Owner: KeyValueObservable>(
    _enclosingInstance owner: Owner, wrapped wrapped: ReferenceWritableKeyPath<Owner, Wrapped?>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> Wrapped? {
    get {
      if _slowPath(Owner.isReadWatched) {
        noteRead(of: Slot.load(&owner[keyPath: storage].slot), in: owner, wrapped: { wrapped }, storage: { storage })
      }
      return owner[keyPath: storage].value
    }
    set {
      check(newValue)
      guard let source: Source = owner[keyPath: storage].slot.source else {
        return owner[keyPath: storage].value = newValue
      }
      // Never the direct route, which would send a target that is in its `deinit` although nil is what gets stored.
      store(newValue, through: source, in: owner) { owner, store in store(&owner[keyPath: storage]) }
    }
  }

  @usableFromInline
  static func check(_ value: Wrapped?) {
    guard let value, !Self.isObject(value) else { return }
    Diagnostics.report(
      .notAnObject, at: CallSite(#fileID, #line),
      "\(type(of: value as Any)) is not a class, so an @ObservedWeak property of type \(Wrapped.self)? holds it strongly. Use @Observed."
    )
  }

  private static func isObject(_ value: Wrapped) -> Bool {
    type(of: value as Any) is AnyClass
  }

  @inlinable @inline(never)
  static func noteRead<Owner: KeyValueObservable>(
    of source: Unmanaged<Source>?, in owner: Owner, wrapped: () -> AnyKeyPath,
    storage: () -> ReferenceWritableKeyPath<Owner, Self>
  ) {
    owner.noteRead(of: source, keyPath: wrapped) { identity in
      let storage: ReferenceWritableKeyPath<Owner, Self> = storage()
      let source = StoredProperty { unsafeDowncast($0, to: Owner.self)[keyPath: storage].value }
      return Slot.fill(&owner[keyPath: storage].slot, with: source.identified(as: identity))
    }
  }
}
