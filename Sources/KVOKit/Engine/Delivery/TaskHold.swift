import CKVOKit
import Synchronization

/// Holds back the changes of one task, on whichever thread it runs, and those of no other task.
///
/// A task has no storage that synchronous code can add to, so the holds are in a table, which is split by task. Any `+=` that
/// a task makes on another module's property comes here, so each part has a seat for one task, which takes no lock.
///
/// Every write must ask whether its task is held, unless a global count is zero. A seat stays in that count after its task
/// has left, so that threads which take holds do not fight over it. Those who ask in vain clear such seats now and then.
@usableFromInline
enum TaskHold {
  private struct Hold {
    var depth: Int = 0
    var work: WaitingWork = WaitingWork()
    /// Asking `work` itself would be half of what a hold costs in a debug build.
    var hasWork: Bool = false
  }

  /// Unchecked because only the seated task touches `seat`.
  private final class Shard: @unchecked Sendable {
    /// Neither of these is the number of a task.
    static var cleared: UInt { 0 }
    static var vacated: UInt { 2 }

    let seatedTask: Atomic<UInt> = Atomic(cleared)
    @exclusivity(unchecked) var seat: Hold = Hold()
    /// The holds of the tasks that found the seat taken.
    let others: Locked<[UInt: Hold]> = Locked([:])
    /// Their number, which can be read without the lock.
    let otherCount: Atomic<Int> = Atomic(0)

    @inline(__always)
    func isSeated(_ task: UInt) -> Bool { seatedTask.load(ordering: .relaxed) == task }

    @inline(__always)
    func isAmongOthers(_ task: UInt) -> Bool {
      _slowPath(otherCount.load(ordering: .relaxed) > 0) && others.withLock { $0[task] != nil }
    }

    @inline(__always)
    func replaceSeated(_ former: UInt, with next: UInt) -> Bool {
      isSeated(former)
        && seatedTask.compareExchange(expected: former, desired: next, ordering: .acquiringAndReleasing).exchanged
    }

    @inline(__always)
    func takeSeat(for task: UInt) -> Bool {
      if isAmongOthers(task) { return false }
      if _fastPath(replaceSeated(Self.vacated, with: task)) { return true }
      guard replaceSeated(Self.cleared, with: task) else { return false }
      kvo_count_task_holds(1)
      return true
    }

    @inline(never)
    func updateOther(_ task: UInt, _ body: (inout Hold) -> Void) {
      others.withLock { holds in
        let formerCount: Int = holds.count
        var hold: Hold = holds.removeValue(forKey: task) ?? Hold()
        body(&hold)
        if hold.depth > 0 { holds[task] = hold }
        otherCount.store(holds.count, ordering: .relaxed)
        kvo_count_task_holds(holds.count - formerCount)
      }
    }
  }

  private static let shards: [Unmanaged<Shard>] = (0..<64).map { _ in .passRetained(Shard()) }

  @inlinable @inline(__always)
  static var bindsCurrentTask: Bool { _slowPath(kvo_may_have_task_holds()) && isCurrentTaskHeld() }

  @usableFromInline
  static func isCurrentTaskHeld() -> Bool {
    let task: UInt = kvo_current_task()
    if shard(of: task).borrow({ $0.isSeated(task) || $0.isAmongOthers(task) }) { return true }
    Scheduler.withCurrent { scheduler in
      scheduler.vainQuestions &+= 1
      if scheduler.vainQuestions == 0 { clearVacatedSeats() }
    }
    return false
  }

  @inline(never)
  private static func clearVacatedSeats() {
    for shard in shards where shard.borrow({ $0.replaceSeated(Shard.vacated, with: Shard.cleared) }) {
      kvo_count_task_holds(-1)
    }
  }

  @usableFromInline
  static func begin() {
    update { $0.depth &+= 1 }
    // This hands the task what its thread has waiting, such as a turn that prior handlers have begun.
    Scheduler.withCurrent { $0.flush() }
  }

  /// Gives what was held back to the thread that the task now runs on.
  @usableFromInline
  static func end() {
    update { hold in
      hold.depth &-= 1
      guard hold.depth == 0, hold.hasWork else { return }
      hold.hasWork = false
      Scheduler.current.resume(exchange(&hold.work, with: WaitingWork()))
    }
  }

  static func keep(_ work: WaitingWork) {
    update { hold in
      hold.work.append(work)
      hold.hasWork = true
    }
  }

  /// Lends the task's turn to its thread, whose next flush gives it back.
  static func takeTurn() -> Turn {
    var turn = Turn()
    update { swap(&turn, &$0.work.turn) }
    return turn
  }

  @inline(__always)
  private static func update(_ body: (inout Hold) -> Void) {
    let task: UInt = kvo_current_task()
    shard(of: task).borrow { shard in
      guard shard.isSeated(task) || shard.takeSeat(for: task) else { return shard.updateOther(task, body) }
      body(&shard.seat)
      if shard.seat.depth == 0 { shard.seatedTask.store(Shard.vacated, ordering: .releasing) }
    }
  }

  @inline(__always)
  private static func shard(of task: UInt) -> Unmanaged<Shard> {
    shards[Int((UInt64(task) &* 0x9E37_79B9_7F4A_7C15) >> 58)]
  }
}
