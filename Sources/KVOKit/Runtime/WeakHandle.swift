import CKVOKit

/// A weak reference for a hot path.
///
/// Loading a `weak` one costs three times as much, and the first gives its object a side table, which slows each later
/// retain in the user's own code. The price is that the memory of a dead object is not reused until the handle goes.
/// Unchecked because it is never mutated, and the runtime makes loading it safe.
@usableFromInline
package final class WeakHandle: @unchecked Sendable {
  /// Where the object is, or was.
  @usableFromInline package let address: UnsafeMutableRawPointer

  #if _runtime(_ObjC) || KVOKIT_WEAK_REFERENCES
    // Objective-C frees its objects whatever refers to them.
    private let reference: Weak<AnyObject>

    @usableFromInline package var object: AnyObject? { reference.object }
    package var isDead: Bool { reference.object == nil }
  #else
    /// Never read, which would trap once the object has died. It keeps the reference count at `address` in place.
    private unowned let reference: AnyObject

    @inlinable
    package var object: AnyObject? {
      swift_tryRetain(address).map { Unmanaged<AnyObject>.fromOpaque($0).takeRetainedValue() }
    }

    /// Whether the object has begun to die, from when on `object` is nil.
    package var isDead: Bool { swift_isDeallocating(address) }
  #endif

  /// The object may be in its `deinit`, and the handle is then dead from the start.
  @usableFromInline
  package init(_ object: AnyObject) {
    #if _runtime(_ObjC) || KVOKIT_WEAK_REFERENCES
      reference = Weak(object)
    #else
      reference = object
    #endif
    address = Unmanaged.passUnretained(object).toOpaque()
  }

  @inlinable @inline(__always)
  package func object<Object: AnyObject>(as type: Object.Type) -> Object? {
    guard let object else { return nil }
    return unsafeDowncast(object, to: Object.self)
  }
}
