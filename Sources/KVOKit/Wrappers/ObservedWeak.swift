/// Makes a weak reference observable: `@ObservedWeak var delegate: (any AccountDelegate)?`.
///
/// As in Cocoa, the reference turning nil because its target died is not a change.
@propertyWrapper
public struct ObservedWeak<Wrapped>: InlineWrapper {
  @usableFromInline var slot: Slot = Slot()
  private weak var object: AnyObject?
  /// A value that cannot be held weakly. Requiring a class would rule out class-bound protocols, so this is reported.
  private var nonObject: Wrapped?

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
        noteRead(of: addressOfField(&owner[keyPath: storage]), in: owner) { wrapped }
      }
      return owner[keyPath: storage].value
    }
    set {
      check(newValue)
      guard let source: Source = owner[keyPath: storage].slot.source else {
        owner[keyPath: storage].value = newValue
        return
      }
      // Never the direct route, which would send a target that is in its `deinit` although nil is what gets stored.
      let route: Source.Route = source.prepareToStore(nil, in: owner)
      if route == .abandoned { owner[keyPath: storage].slot.source = nil }
      owner[keyPath: storage].value = newValue
      source.finishStoring(route, in: owner)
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
}
