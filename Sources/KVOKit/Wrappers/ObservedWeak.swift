/// Makes a weak reference observable: `@ObservedWeak var delegate: (any AccountDelegate)?`.
///
/// As in Cocoa, the reference turning nil because its target died is not a change.
@propertyWrapper
public struct ObservedWeak<Wrapped>: InlineWrapper {
  private weak var object: AnyObject?
  /// A value that cannot be held weakly. Requiring a class would rule out class-bound protocols, so this is reported.
  private var nonObject: Wrapped?
  @usableFromInline var slot: Slot<Wrapped?> = Slot()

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
        noteRead(of: Slot.load(&owner[keyPath: storage].slot), in: owner) { (wrapped, storage) }
      }
      return owner[keyPath: storage].value
    }
    set {
      check(newValue)
      guard let property: StoredProperty<Wrapped?> = owner[keyPath: storage].slot.property else {
        owner[keyPath: storage].value = newValue
        return
      }
      let route: StoredProperty<Wrapped?>.Route = property.willStore(.some(newValue), in: owner)
      let old: Wrapped? = owner[keyPath: storage].replaceValue(with: newValue, route)
      // Read back, because a target that is in its `deinit` is stored as nil and must not be kept by a notification.
      property.didStore(route, in: owner, old: .some(old), new: owner[keyPath: storage].value)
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

  @usableFromInline
  static func fillSlot<Owner>(
    of owner: Owner, at storage: ReferenceWritableKeyPath<Owner, Self>, with property: StoredProperty<Wrapped?>
  ) -> StoredProperty<Wrapped?> {
    Slot.fill(&owner[keyPath: storage].slot, with: property)
  }
}
