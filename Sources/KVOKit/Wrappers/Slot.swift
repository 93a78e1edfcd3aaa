import CKVOKit

/// The one pointer that a wrapper keeps beside its value. It is nil until the property is observed.
///
/// Starting to observe counts as a read, so several threads may fill the slot at once, and they do so atomically. Only
/// the setter empties it, and the setter has the property to itself.
///
/// Getters pass the slot as a pointer and never as `inout`, which would claim, wrongly, that they have it to themselves.
@usableFromInline
struct Slot<Value> {
  @usableFromInline var property: StoredProperty<Value>?

  @inlinable
  init() {}

  @inlinable @inline(__always)
  static func load(_ slot: UnsafeMutablePointer<Slot>) -> StoredProperty<Value>? {
    kvo_load_reference(slot).map { Unmanaged.fromOpaque($0).takeUnretainedValue() }
  }

  /// Returns the property that the slot holds afterwards, which is another thread's if that was quicker.
  static func fill(_ slot: UnsafeMutablePointer<Slot>, with property: StoredProperty<Value>) -> StoredProperty<Value> {
    let reference: Unmanaged<StoredProperty<Value>> = .passRetained(property)
    if !kvo_publish_reference(slot, reference.toOpaque()) { reference.release() }
    return load(slot) ?? property
  }
}

/// A property wrapper that stores its value in the object, beside a ``Slot``.
@usableFromInline
protocol InlineWrapper<Value>: InspectableWrapper {
  associatedtype Value

  var value: Value { get set }
  var slot: Slot<Value> { get set }

  static func makeProperty<Owner: AnyObject>(_ paths: KeyPaths<Owner>) -> StoredProperty<Value>
  /// Not written once for all wrappers: through the protocol, `slot` would not be reached at its own address.
  static func fillSlot<Owner>(
    of owner: Owner, at storage: ReferenceWritableKeyPath<Owner, Self>, with property: StoredProperty<Value>
  ) -> StoredProperty<Value>
}

extension InlineWrapper {
  @usableFromInline
  typealias KeyPaths<Owner> = (
    wrapped: ReferenceWritableKeyPath<Owner, Value>, storage: ReferenceWritableKeyPath<Owner, Self>
  )

  @usableFromInline var source: Source? { slot.property }

  @usableFromInline
  static func makeProperty<Owner: AnyObject>(_ paths: KeyPaths<Owner>) -> StoredProperty<Value> {
    StoredProperty { unsafeDowncast($0, to: Owner.self)[keyPath: paths.storage].value }
  }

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

  /// Stores a value for a property that has a source, and returns the former value.
  @inlinable @inline(__always)
  mutating func replaceValue(with newValue: Value, _ route: StoredProperty<Value>.Route) -> Value {
    if route == .abandoned { slot.property = nil }
    return exchange(&value, with: newValue)
  }

  /// The rare branch of a getter. The key paths come in a closure, or the getter would build them on every read.
  @inlinable @inline(never)
  static func noteRead<Owner: KeyValueObservable>(
    of property: StoredProperty<Value>?, in owner: Owner, paths: () -> KeyPaths<Owner>
  ) {
    if let property {
      owner.noteRead(of: property)
    } else if Owner.isReadRecorded {
      owner.noteRead(of: installProperty(in: owner, paths()))
    }
  }

  @usableFromInline
  static func installProperty<Owner: AnyObject>(in owner: Owner, _ paths: KeyPaths<Owner>) -> StoredProperty<Value> {
    let property: StoredProperty<Value> = makeProperty(paths)
    property.identify(as: paths.wrapped, of: owner)
    return fillSlot(of: owner, at: paths.storage, with: property)
  }
}

/// Lets inspection find a wrapper's source through a `Mirror`.
@usableFromInline
protocol InspectableWrapper {
  var source: Source? { get }
}
