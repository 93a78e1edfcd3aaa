import CKVOKit
import Synchronization

/// Holds back the changes of one task, on whichever thread it runs, and those of no other task.
///
/// A task has no storage that synchronous code can add to, so the holds are in a table. It is split by task, so that
/// unrelated tasks rarely meet at its locks.
@usableFromInline
enum TaskHold {
  private struct Hold {
    var depth: Int = 0
    var work: WaitingWork = WaitingWork()
  }

  private final class Shard: Sendable {
    let holds: Locked<[UInt: Hold]> = Locked([:])
    /// The number of holds, which can be read without the lock.
    let count: Atomic<Int> = Atomic(0)
  }

  private static let shards: [Shard] = (0..<64).map { _ in Shard() }

  /// A program that has never needed such a hold is spared asking for its task on every write.
  @inlinable @inline(__always)
  static var bindsCurrentTask: Bool { _slowPath(kvo_has_used_task_holds()) && isCurrentTaskHeld() }

  @usableFromInline
  static func isCurrentTaskHeld() -> Bool {
    let task: UInt = kvo_current_task()
    let shard: Shard = shard(of: task)
    return shard.count.load(ordering: .relaxed) > 0 && shard.holds.withLock { $0[task] != nil }
  }

  @usableFromInline
  static func begin() {
    if !kvo_has_used_task_holds() { kvo_note_task_hold() }
    update { $0.depth += 1 }
    // This hands the task what its thread has waiting, such as a turn that prior handlers have begun.
    Scheduler.withCurrent { $0.flush() }
  }

  /// Gives what was held back to the thread that the task now runs on.
  @usableFromInline
  static func end() {
    var work = WaitingWork()
    update { hold in
      hold.depth -= 1
      if hold.depth == 0 { swap(&work, &hold.work) }
    }
    Scheduler.withCurrent { $0.resume(work) }
  }

  static func keep(_ work: WaitingWork) {
    update { $0.work.append(work) }
  }

  /// Lends the task's turn to its thread, whose next flush gives it back.
  static func takeTurn() -> Turn {
    var turn = Turn()
    update { swap(&turn, &$0.work.turn) }
    return turn
  }

  private static func update(_ body: (inout Hold) -> Void) {
    let task: UInt = kvo_current_task()
    let shard: Shard = shard(of: task)
    shard.holds.withLock { holds in
      var hold: Hold = holds.removeValue(forKey: task) ?? Hold()
      body(&hold)
      if hold.depth > 0 { holds[task] = hold }
      shard.count.store(holds.count, ordering: .relaxed)
    }
  }

  private static func shard(of task: UInt) -> Shard {
    shards[Int((UInt64(task) &* 0x9E37_79B9_7F4A_7C15) >> 58)]
  }
}
