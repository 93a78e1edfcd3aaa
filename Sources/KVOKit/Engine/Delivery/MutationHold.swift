import CKVOKit

/// Makes changes wait while a property is mutated in place, when a handler that read it would trap on exclusivity.
///
/// It is a hold on the thread, unless the property may be the `inout` argument of an `async` call. Other tasks may then
/// use the thread meanwhile, and the call may return on another, so it is a ``TaskHold``.
@usableFromInline
struct MutationHold {
  /// A local variable of the accessor. The compiler can leave it on the stack only if the mutation never suspends, and
  /// then there is no need to ask for the current task, which would double the cost of an unobserved `+=`.
  @usableFromInline typealias Anchor = ExclusiveAccess

  /// Nil for a hold on the task.
  @usableFromInline let scheduler: Unmanaged<Scheduler>?

  @inlinable @inline(__always)
  static func maySuspend(at anchor: UnsafeMutablePointer<Anchor>) -> Bool {
    !kvo_is_on_stack(anchor) && kvo_is_in_task()
  }

  /// Must come after the `yield`, or the anchor would be on the stack whether or not the mutation suspends.
  @inlinable @inline(__always)
  static func keep(_ anchor: UnsafeMutablePointer<Anchor>) {
    kvo_keep_in_memory(anchor)
  }

  @inlinable @inline(__always)
  init(maySuspend: Bool) {
    if _slowPath(maySuspend) {
      TaskHold.begin()
      scheduler = nil
    } else {
      let current: Unmanaged<Scheduler> = Scheduler.unretainedCurrent
      current.borrow { $0.holds &+= 1 }
      scheduler = current
    }
  }

  /// The end of a mutation that has nothing of its own to deliver. Usually nothing waits either, which is small to inline.
  @inlinable @inline(__always)
  func endAndFlush() {
    guard let scheduler else { return endAndFlushSlowly() }
    scheduler.borrow { scheduler in
      if scheduler.hasWaitingWork || scheduler.hasGarbage { endAndFlushSlowly() } else { scheduler.holds &-= 1 }
    }
  }

  @usableFromInline
  func endAndFlushSlowly() {
    end().borrow { $0.flush() }
  }

  /// Returns the scheduler of the thread that the mutation has ended on. The caller must flush it.
  @inlinable @inline(__always)
  func end() -> Unmanaged<Scheduler> {
    guard let scheduler else {
      TaskHold.end()
      return Scheduler.unretainedCurrent
    }
    scheduler.borrow { $0.holds &-= 1 }
    return scheduler
  }
}
