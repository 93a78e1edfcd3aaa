import CKVOKit
import Synchronization

/// Makes changes wait while a property is mutated in place, when a handler that read it would trap on exclusivity.
///
/// The mutation may be an `inout` argument of an `async` call. Then the hold binds only its own task, not others that use
/// the thread meanwhile, and it may end on another thread than it began on.
@usableFromInline
struct MutationHold {
  /// A local variable of the accessor. The compiler can leave it on the stack only if the mutation never suspends, and
  /// then there is no need to ask for the current task, which would double the cost of an unobserved `+=`.
  @usableFromInline typealias Anchor = UInt8

  /// The holder that binds whatever runs on the thread. No task has this number.
  @inlinable static var wholeThread: UInt { 2 }

  /// Nil if an outer hold binds the task already.
  @usableFromInline let scheduler: Unmanaged<Scheduler>?

  @inlinable @inline(__always)
  init(at anchor: UnsafeMutablePointer<Anchor>) {
    let current: Unmanaged<Scheduler> = Scheduler.unretainedCurrent
    scheduler = current._withUnsafeGuaranteedRef { scheduler in
      if scheduler.isMutating { return nil }
      scheduler.mutator.store(kvo_is_on_stack(anchor) ? Self.wholeThread : kvo_current_task(), ordering: .relaxed)
      return current
    }
  }

  /// The usual end, which is small enough to inline. If it returns false, the caller must `end()` instead.
  @inlinable @inline(__always)
  func endIfNothingWaits(at anchor: UnsafeMutablePointer<Anchor>) -> Bool {
    kvo_keep_in_memory(anchor)
    guard let scheduler, scheduler.toOpaque() == kvo_scheduler() else { return false }
    return scheduler._withUnsafeGuaranteedRef { scheduler in
      guard !scheduler.isUnsettled else { return false }
      scheduler.mutator.store(0, ordering: .relaxed)
      return true
    }
  }

  /// The caller must `settle()` afterwards.
  @usableFromInline
  func end() {
    guard let scheduler: Scheduler = scheduler?.takeUnretainedValue() else { return }
    if scheduler === Scheduler.current {
      scheduler.mutator.store(0, ordering: .relaxed)
    } else {
      _ = scheduler.mutator.compareExchange(expected: kvo_current_task(), desired: 0, ordering: .relaxed)
    }
  }
}

extension Scheduler {
  /// Whether the running code is inside a mutation in place.
  @inlinable @inline(__always)
  var isMutating: Bool {
    let holder: UInt = mutator.load(ordering: .relaxed)
    return _slowPath(holder != 0) && (holder == MutationHold.wholeThread || holder == kvo_current_task())
  }
}
