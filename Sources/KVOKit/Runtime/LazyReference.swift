import Synchronization

/// A reference that is set at most once, by whichever thread is first.
///
/// The standard library's `AtomicLazyReference` is not specialised, and each load from it looks up type metadata.
@usableFromInline
package struct LazyReference<Object: AnyObject>: ~Copyable {
  @usableFromInline let storage: Atomic<Unmanaged<Object>?> = Atomic(nil)

  package init() {}

  deinit { storage.load(ordering: .acquiring)?.release() }

  /// Valid for as long as this reference is.
  @inlinable var unretained: Unmanaged<Object>? { storage.load(ordering: .acquiring) }

  @inlinable
  package func load() -> Object? {
    unretained?.takeUnretainedValue()
  }

  /// Only while no other thread can see this reference, which saves a locked instruction.
  func initialise(to object: Object) {
    storage.store(.passRetained(object), ordering: .relaxed)
  }

  /// Returns the object that is stored afterwards.
  @usableFromInline
  package func storeIfNil(_ object: Object) -> Object {
    let reference: Unmanaged<Object> = .passRetained(object)
    guard
      let earlier: Unmanaged<Object> = storage.compareExchange(
        expected: nil, desired: reference, ordering: .acquiringAndReleasing
      ).original
    else { return object }
    reference.release()
    return earlier.takeUnretainedValue()
  }
}

extension LazyReference: Sendable where Object: Sendable {}
