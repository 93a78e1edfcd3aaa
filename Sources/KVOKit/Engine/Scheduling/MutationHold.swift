import CKVOKit
import Synchronization

/// Makes changes wait while a property is mutated in place, when a handler that read it would trap on exclusivity.
///
/// The mutation may be an `inout` argument of an `async` call. So the hold binds only its own task, not others that use
/// the thread meanwhile, and it may end on another thread than it began on.
@usableFromInline
struct MutationHold {
  @usableFromInline let scheduler: Unmanaged<Scheduler>
  @usableFromInline let task: UInt
  @usableFromInline let isOutermost: Bool

  @inlinable @inline(__always)
  init() {
    let task: UInt = kvo_current_task()
    self.task = task
    scheduler = Scheduler.unretainedCurrent
    isOutermost = scheduler._withUnsafeGuaranteedRef { scheduler in
      defer { scheduler.mutatingTask.store(task, ordering: .relaxed) }
      return scheduler.mutatingTask.load(ordering: .relaxed) != task
    }
  }

  /// The caller must `settle()` afterwards.
  @inlinable @inline(__always)
  func end() {
    guard isOutermost else { return }
    if scheduler.toOpaque() == kvo_scheduler() {
      scheduler._withUnsafeGuaranteedRef { $0.mutatingTask.store(0, ordering: .relaxed) }
    } else {
      endFromAnotherThread()
    }
  }

  @usableFromInline
  func endFromAnotherThread() {
    _ = scheduler.takeUnretainedValue().mutatingTask.compareExchange(expected: task, desired: 0, ordering: .relaxed)
  }
}
