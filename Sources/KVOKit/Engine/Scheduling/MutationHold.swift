import CKVOKit
import Synchronization

/// Makes changes wait while a property is mutated in place, when a handler that read it would trap on exclusivity.
///
/// The mutation may be an `inout` argument of an `async` call. So the hold binds only its own task, not others that use
/// the thread meanwhile, and it may end on another thread than it began on.
@usableFromInline
struct MutationHold {
  @usableFromInline let scheduler: Unmanaged<Scheduler>
  /// The task that the hold binds, or zero if an outer hold does already.
  @usableFromInline let task: UInt

  @inlinable @inline(__always)
  init() {
    scheduler = Scheduler.unretainedCurrent
    let current: UInt = kvo_current_task()
    task = scheduler._withUnsafeGuaranteedRef { scheduler in
      guard scheduler.mutatingTask.load(ordering: .relaxed) != current else { return 0 }
      scheduler.mutatingTask.store(current, ordering: .relaxed)
      return current
    }
  }

  /// The usual end, which is small enough to inline. If it returns false, the caller must `end()` instead.
  @inlinable @inline(__always)
  func endIfNothingWaits() -> Bool {
    scheduler._withUnsafeGuaranteedRef { current in
      guard task != 0, scheduler.toOpaque() == kvo_scheduler(), !current.isUnsettled else { return false }
      current.mutatingTask.store(0, ordering: .relaxed)
      return true
    }
  }

  /// The caller must `settle()` afterwards.
  @usableFromInline
  func end() {
    guard task != 0 else { return }
    scheduler._withUnsafeGuaranteedRef { _ = $0.mutatingTask.compareExchange(expected: task, desired: 0, ordering: .relaxed) }
  }
}
