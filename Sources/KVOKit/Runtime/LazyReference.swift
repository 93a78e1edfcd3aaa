import Synchronization

/// A reference that is set at most once, by whichever thread is first.
///
/// The standard library's `AtomicLazyReference` is not specialised, and each load from it looks up type metadata.
@usableFromInline
package struct LazyReference<Object: AnyObject>: ~Copyable {
  /// The address, or zero. In a debug build, an atomic of a generic type would make the same look-ups.
  @usableFromInline let storage: Atomic<UInt> = Atomic(0)

  package init() {}

  deinit { unretained?.release() }

  /// Valid for as long as this reference is.
  @inlinable @_transparent var unretained: Unmanaged<Object>? {
    guard let address = UnsafeRawPointer(bitPattern: storage.load(ordering: .acquiring)) else { return nil }
    return .fromOpaque(address)
  }

  @inlinable
  package func load() -> Object? {
    unretained?.takeUnretainedValue()
  }

  /// Only while no other thread can see this reference, which saves a locked instruction.
  func initialise(to object: Object) {
    storage.store(UInt(bitPattern: Unmanaged.passRetained(object).toOpaque()), ordering: .relaxed)
  }

  /// Returns the object that is stored afterwards.
  @usableFromInline
  package func storeIfNil(_ object: Object) -> Object {
    let reference: Unmanaged<Object> = .passRetained(object)
    let address = UInt(bitPattern: reference.toOpaque())
    if storage.compareExchange(expected: 0, desired: address, ordering: .acquiringAndReleasing).exchanged {
      return object
    }
    reference.release()
    return load().unsafelyUnwrapped
  }
}

extension LazyReference: Sendable where Object: Sendable {}
