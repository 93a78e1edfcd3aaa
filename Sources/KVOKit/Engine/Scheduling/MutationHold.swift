import CKVOKit

/// Makes changes wait while a property is mutated in place, when a handler that read it would trap on exclusivity.
///
/// The mutation may be an `inout` argument of an `async` call. So the hold binds only its own task, not others that use
/// the thread meanwhile, and it may end on another thread than it began on.
@usableFromInline
struct MutationHold {
  /// Nil if an outer hold binds the task already.
  @usableFromInline let scheduler: Unmanaged<Scheduler>?

  @inlinable @inline(__always)
  init() {
    let current: Unmanaged<Scheduler> = Scheduler.unretainedCurrent
    scheduler = current._withUnsafeGuaranteedRef { scheduler in
      if _slowPath(scheduler.mutatingTask != 0), scheduler.isMutating { return nil }
      scheduler.mutatingTask = kvo_current_task()
      return current
    }
  }

  /// The usual end, which is small enough to inline. If it returns false, the caller must `end()` instead.
  @inlinable @inline(__always)
  func endIfNothingWaits() -> Bool {
    guard let scheduler, scheduler.toOpaque() == kvo_scheduler() else { return false }
    return scheduler._withUnsafeGuaranteedRef { scheduler in
      scheduler.mutatingTask = 0
      return !scheduler.isUnsettled
    }
  }

  /// The caller must `settle()` afterwards.
  @usableFromInline
  func end() {
    guard let scheduler: Scheduler = scheduler?.takeUnretainedValue() else { return }
    if scheduler === Scheduler.current {
      scheduler.mutatingTask = 0
    } else {
      scheduler.departedTasks.withLock { _ = $0.insert(kvo_current_task()) }
    }
  }
}

extension Scheduler {
  /// Whether the current task is mutating a property in place. Forgets the hold of any other task.
  @usableFromInline
  var isMutating: Bool {
    if departedTasks.replace(with: []).contains(mutatingTask) || mutatingTask != kvo_current_task() { mutatingTask = 0 }
    return mutatingTask != 0
  }
}
