/// One key's property, with its types erased. Every object given to it must be of the key's class.
///
/// What has to be fast is a closure, which is specialised where the key is listed. The rest is in ``property``.
/// Unchecked because it is immutable, and runs the user's code only on a thread that has the object in hand.
@usableFromInline
final class Accessor: @unchecked Sendable {
  @usableFromInline typealias Handler = (AnyObject, KeyValueChange<Any?>) -> Void
  @usableFromInline typealias Subscribe = (AnyObject, Request, (Subscription) -> Void, @escaping Handler) ->
    Subscription

  let read: (AnyObject) -> Any?
  /// Stores a value that needs neither converting nor checking, and returns false for any other.
  let storeAsItIs: (AnyObject, Any) -> Bool
  let subscribe: Subscribe
  let property: any NamedProperty
  let shape: KeyPathShape

  @usableFromInline
  init<Root: KeyValueObservable, Value>(
    _ keyPath: KeyPath<Root, Value>, writable: ReferenceWritableKeyPath<Root, Value>?,
    validate: ((Root, Value) throws -> Value)?, boxing: Boxing<Value>, read: @escaping (AnyObject) -> Any?,
    store: @escaping (AnyObject, Any) -> Bool, subscribe: @escaping Subscribe
  ) {
    self.read = read
    self.subscribe = subscribe
    shape = KeyPathShape(keyPath)
    var store: (AnyObject, Any) -> Bool = store
    if let writable, shape.mayEndInsideValue {
      store = { [store] object, value in
        assigningInOneStep(to: writable, of: unsafeDowncast(object, to: Root.self)) { store(object, value) }
      }
    }
    if Nesting.isUnbounded(in: Value.self) {
      storeAsItIs = { _, _ in false }
    } else if let optional = Value.self as? any OptionalValue.Type {
      storeAsItIs = { [store] object, value in store(object, optional.wrapped(ifExact: value)) }
    } else {
      storeAsItIs = store
    }
    property = TypedProperty(keyPath: keyPath, writable: writable, validator: validate, boxing: boxing)
  }

  @inlinable @inline(__always)
  static func make<Root: KeyValueObservable, Value>(
    _ keyPath: KeyPath<Root, Value>, writable: ReferenceWritableKeyPath<Root, Value>?,
    validate: ((Root, Value) throws -> Value)?, store: @escaping (AnyObject, Any) -> Bool
  ) -> Accessor {
    let boxing: Boxing<Value> = Boxing()
    let shape = KeyPathShape(keyPath)
    return Accessor(
      keyPath, writable: writable, validate: validate, boxing: boxing,
      read: { boxing.box(shape.read(from: $0) { unsafeDowncast($0, to: Root.self)[keyPath: keyPath] }) }, store: store,
      subscribe: { object, request, didAttach, handler in
        unsafeDowncast(object, to: Root.self).subscribe(to: keyPath, request, didAttach: didAttach) { object, change in
          // Asked once, and not for each value, so that the usual change is built in place.
          handler(object, boxing.unwrap == nil ? change.map { .some(.some($0)) } : change.map { .some(boxing.box($0)) })
        }
      })
  }
}
