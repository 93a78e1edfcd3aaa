/// Makes a weak reference observable: `@ObservedWeak var delegate: (any AccountDelegate)?`.
///
/// As in Cocoa, the reference turning nil because its target died is not a change.
@propertyWrapper
public struct ObservedWeak<Wrapped>: InlineWrapper {
  @usableFromInline typealias Value = Wrapped?

  @usableFromInline var slot: Slot = Slot()
  @usableFromInline var storage: WeakStorage<Wrapped> = WeakStorage()

  /// Stores the initial value, which is not a change.
  public init(wrappedValue: Wrapped?) {
    storage.value = wrappedValue
    Self.check(wrappedValue)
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
        noteRead(at: addressOfField(storage, in: owner), in: owner) { wrapped }
        owner[keyPath: storage].storage.recordTarget()
      }
      return owner[keyPath: storage].storage.value
    }
    set {
      check(newValue)
      let wrapper: UnsafeMutablePointer<Self> = addressOfField(storage, in: owner)
      guard
        let property: StoredProperty<Wrapped?> = .forWriting(at: wrapper, orElse: { makeNode(at: wrapper, in: owner) })?
          .takeUnretainedValue()
      else {
        wrapper.pointee.storage.value = newValue
        return
      }
      // Never the direct route, which would send a target that is in its `deinit` although nil is what gets stored.
      Scheduler.withCurrent { property.write(newValue, in: owner, on: $0) }
    }
  }

  @usableFromInline static var isWeak: Bool { true }

  @inlinable
  static func makeNode(at slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Property {
    WeakProperty<Wrapped>(.weak, at: slot, in: owner)
  }

  @usableFromInline
  static func check(_ value: Wrapped?) {
    guard let value, !WeakStorage.isObject(value) else { return }
    Diagnostics.report(
      .notAnObject, at: CallSite(#fileID, #line),
      """
      \(type(of: value as Any)) is not a class, so an @ObservedWeak property of type \(Wrapped.self)? holds it strongly. \
      Use @Observed.
      """)
  }
}
