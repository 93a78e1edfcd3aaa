import CKVOKit
import Dispatch
import Synchronization

// A loan makes a read and a later write one step, without holding the lock in between. Other writers wait for it, and
// readers get the value that is stored.
//
// The borrower runs the user's code, which may itself be waiting for one of those writers: for a lock that it has, or,
// across an `await`, for its thread. So a writer recalls the loan if waiting would close a cycle, or has taken a second.
// The borrower then still stores its result, and reports the write that this replaces.

extension LockedProperty {
  // The pauses of `kvo_back_off` grow from a few cycles to a millisecond.
  private static var pausesWhileSpinning: Int { 64 }
  private static var pausesUntilStarving: Int { 88 }
  private static var patience: DispatchTimeInterval { .seconds(1) }

  /// A task may move to another thread in the middle of a loan, and leave its former thread to other tasks.
  @inlinable @inline(__always)
  static func currentBorrower(on scheduler: Scheduler) -> UInt {
    let task: UInt = kvo_current_task()
    return task == 1 ? scheduler.id : task
  }

  /// Only under the lock.
  @inlinable @inline(__always)
  final var keepsWritersOut: Bool { borrower | nextWriter != 0 }

  /// Only after `acquireLockForWriting`. Returns false if the caller has the loan already, further down its stack.
  @inlinable @inline(__always)
  final func beginLoan(on scheduler: Scheduler) -> Bool {
    guard borrower == 0 else { return false }
    borrower = Self.currentBorrower(on: scheduler)
    loanThread.store(scheduler.id, ordering: .relaxed)
    return true
  }

  /// Only under the lock.
  @inlinable @inline(__always)
  final func endLoan() {
    borrower = 0
    loanThread.store(0, ordering: .relaxed)
  }

  /// Makes a read and a write through the property's own accessors one step. Their notifications wait until it is over.
  ///
  /// This is for a path that hides its end, or goes on into the value. Its accessors must not be bypassed.
  @usableFromInline
  final func lend<Result, Failure>(to body: () throws(Failure) -> Result) throws(Failure) -> Result {
    let scheduler: Scheduler = .current
    acquireLockForWriting()
    let isOutermost: Bool = beginLoan(on: scheduler)
    lock.unlock()
    return try scheduler.holdingDeliveries(body) {
      acquireLock()
      let wasRecalled: Bool = borrower != Self.currentBorrower(on: scheduler)
      if isOutermost, !wasRecalled { endLoan() }
      lock.unlock()
      if wasRecalled { reportLostUpdate(of: "\(self)") }
    }
  }

  /// Returns once the caller may write. It holds the lock, and does so again afterwards.
  @usableFromInline
  final func waitForLoans() {
    let scheduler: Scheduler = .current
    let thread: UInt = scheduler.id
    if borrower == Self.currentBorrower(on: scheduler) { return }
    // The borrower is a task that has suspended, or else it would have this thread.
    if loanThread.load(ordering: .relaxed) == thread { return endLoan() }

    var (pauses, recallAt, seen): (Int, DispatchTime?, Version) = (0, nil, version)
    var isListed: Bool = false
    while borrower != 0 || (nextWriter != 0 && nextWriter != thread) {
      // Each loan has a second of its own.
      if exchange(&seen, with: version) != seen { recallAt = nil }
      if pauses >= Self.pausesWhileSpinning {
        if !exchange(&isListed, with: true) { _ = Wait.begin(.loan(self), on: thread) }
        if Wait.endIfInCycle(on: thread) { isListed = false }
        let deadline: DispatchTime = recallAt ?? .now() + Self.patience
        if !isListed || (borrower != 0 && .now() > deadline) { break }
        recallAt = deadline
      }
      if pauses >= Self.pausesUntilStarving, nextWriter == 0 { nextWriter = thread }
      lock.unlock()
      // Taking the lock at every spin would hold up the borrower, which needs it to finish.
      repeat {
        kvo_back_off(pauses)
        pauses += 1
      } while pauses < Self.pausesWhileSpinning && loanThread.load(ordering: .relaxed) != 0
      acquireLock()
    }
    if isListed { Wait.end(on: thread) }
    if nextWriter == thread { nextWriter = 0 }
    endLoan()
  }

  @usableFromInline
  final func reportLostUpdate(in owner: AnyObject) {
    reportLostUpdate(of: describe(in: owner).qualifiedName)
  }

  private func reportLostUpdate(of name: String) {
    Diagnostics.report(
      .lostUpdate, at: CallSite(#fileID, #line),
      """
      A write to \(name) was lost. It was made during a mutation in place, whose result has replaced it. A mutation \
      cannot keep out its own writes, nor others' once it awaits, takes over a second, or waits for their thread. Do the \
      slow work first and mutate afterwards. To change two properties together, use withLocks.
      """)
  }
}
