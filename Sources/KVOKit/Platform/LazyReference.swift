import Synchronization

/// A reference that is set at most once, by whichever thread is first.
///
/// The standard library's `AtomicLazyReference` is not specialised, and each load from it looks up type metadata.
struct LazyReference<Object: AnyObject>: ~Copyable {
  private let storage: Atomic<Unmanaged<Object>?> = Atomic(nil)

  deinit { storage.load(ordering: .acquiring)?.release() }

  /// Valid for as long as this reference is.
  var unretained: Unmanaged<Object>? { storage.load(ordering: .acquiring) }

  func load() -> Object? {
    unretained?.takeUnretainedValue()
  }

  /// Returns the object that is stored afterwards.
  func storeIfNil(_ object: Object) -> Object {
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
