import CKVOKit

/// A weak reference that can be an element or a constant.
package struct Weak<Object: AnyObject> {
  package private(set) weak var object: Object?

  /// The object may be in its `deinit`, and the reference is then nil from the start.
  package init(_ object: Object?) {
    #if _runtime(_ObjC) || KVOKIT_WEAK_REFERENCES
      // Objective-C aborts the program rather than form such a reference.
      if let object, isDying(object) { return }
    #endif
    self.object = object
  }
}

/// Whether `object` is in its `deinit`. Keeping it past that point would abort the program.
package func isDying(_ object: AnyObject) -> Bool {
  defer { _fixLifetime(object) }
  return kvo_is_dying(Unmanaged.passUnretained(object).toOpaque())
}

/// Runs a closure when it is released. Captured by a handler, it tells when that handler's subscription is over.
@usableFromInline
package final class DeinitAction: Sendable {
  private let action: @Sendable () -> Void

  package init(_ action: @escaping @Sendable () -> Void) {
    self.action = action
  }

  deinit { action() }

  /// Does nothing, but makes the calling closure capture this action.
  @inlinable
  package func keep() {
    extendLifetime(self)
  }
}

/// Spaces out sweeps for dead entries so that they cost a constant per insertion, yet the dead never pile up.
struct SweepSchedule {
  private static let minimumInterval: Int = 16
  private var insertionsLeft: Int = minimumInterval

  /// Counts one insertion, and returns whether the caller should sweep now.
  mutating func countInsertion() -> Bool {
    insertionsLeft -= 1
    return insertionsLeft == 0
  }

  mutating func didSweep(leaving survivors: Int) {
    insertionsLeft = max(survivors, Self.minimumInterval)
  }
}
