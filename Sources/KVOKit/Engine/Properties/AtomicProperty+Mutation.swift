extension AtomicProperty {
  /// A mutation in place, such as `+=`. It works on a copy of the value while the property is on loan.
  @usableFromInline
  struct Mutation {
    /// That of the value that was copied.
    @usableFromInline let version: Version
    @usableFromInline let beganLoan: Bool
    /// A mutation holds back what it writes to other properties, whose handlers might write to this one. If it may
    /// suspend, the hold is on its task and not on the thread.
    @usableFromInline let holdsTask: Bool

    @inlinable
    init(version: Version, beganLoan: Bool, holdsTask: Bool) {
      (self.version, self.beganLoan, self.holdsTask) = (version, beganLoan, holdsTask)
    }
  }

  @inlinable
  func beginMutation(maySuspend: Bool) -> (copy: Value, mutation: Mutation) {
    Scheduler.withCurrent { scheduler in
      if _slowPath(maySuspend) { TaskHold.begin() }
      acquireLockForWriting()
      defer { lock.unlock() }
      if !maySuspend { scheduler.beginHold() }
      return (value, Mutation(version: version, beganLoan: beginLoan(on: scheduler), holdsTask: maySuspend))
    }
  }

  @inlinable
  func end(_ mutation: Mutation, storing newValue: Value, in owner: AnyObject) {
    Scheduler.withCurrent { scheduler in
      if _slowPath(mutation.holdsTask) { TaskHold.end() } else { scheduler.holds &-= 1 }
      acquireLock()
      if _slowPath(borrower != Self.currentBorrower(on: scheduler)) { waitForLoans() }
      if mutation.beganLoan { endLoan() }
      let replacesWrite: Bool = version != mutation.version
      willStore(in: owner, on: scheduler)
      let old: Value = exchange(&value, with: newValue)
      commitAndUnlock(old: old, of: owner, on: scheduler)
      scheduler.flush()
      if _slowPath(replacesWrite) { reportLostUpdate(in: owner) }
      // Its `deinit` must not run under the lock.
      extendLifetime(old)
    }
  }
}
