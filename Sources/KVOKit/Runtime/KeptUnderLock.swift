import CKVOKit

/// Keeps an unoptimised build from releasing an object for the last time under a ``BriefLock``.
///
/// Such a build retains whatever it borrows. Should another thread let go of the object meanwhile, the borrower would run
/// its `deinit`, which may wait for the very lock that is held. An optimised build borrows without retaining, and leaves
/// all of this out.
final class KeptUnderLock {
  private static var isNeeded: Bool { _isDebugAssertConfiguration() }

  private var objects: [AnyObject] = []

  /// Retains an object, unless it is dying already, until this thread holds no brief lock.
  @inline(__always)
  static func keep<Object: AnyObject>(_ reference: Unmanaged<Object>) -> Unmanaged<Object> {
    guard isNeeded, kvo_brief_locks_held() > 0, let object: Object = reference.ifAlive() else {
      return reference
    }
    if kvo_kept_under_lock() == nil { kvo_set_kept_under_lock(Unmanaged.passRetained(KeptUnderLock()).toOpaque()) }
    Unmanaged<KeptUnderLock>.fromOpaque(kvo_kept_under_lock().unsafelyUnwrapped).borrow { $0.objects.append(object) }
    return reference
  }

  @inline(__always)
  static func didLock() {
    if isNeeded { kvo_set_brief_locks_held(kvo_brief_locks_held() + 1) }
  }

  @inline(__always)
  static func didUnlock() {
    guard isNeeded else { return }
    kvo_set_brief_locks_held(kvo_brief_locks_held() - 1)
    guard kvo_brief_locks_held() == 0, let kept: UnsafeMutableRawPointer = kvo_kept_under_lock() else { return }
    kvo_set_kept_under_lock(nil)
    Unmanaged<KeptUnderLock>.fromOpaque(kept).release()
  }
}
