/// One thread's sole use of an atomic property, over several reads and writes. The others wait at its lock.
@usableFromInline
final class Loan {
  fileprivate let borrower: UInt = Scheduler.current.id
  fileprivate let lock: Lock = Lock()
}

extension AtomicProperty {
  /// Makes a read and a write through the property's own accessors one step. Their notifications wait until it is over.
  ///
  /// This is for a path that hides its end. It may be a computed property, whose accessors must not be bypassed.
  @usableFromInline
  func lend<Failure>(to body: () throws(Failure) -> Void) throws(Failure) {
    let own = Loan()
    try Scheduler.current.holdingDeliveries { () throws(Failure) in
      try own.lock.withLock { () throws(Failure) in
        acquireLock()
        let outer: Loan? = exchange(&loan, with: own)
        lock.unlock()
        defer { lock.withLock { loan = outer } }
        try body()
      }
    }
  }

  /// The caller holds the lock, and does so again afterwards.
  @usableFromInline
  func waitForOtherThreadsLoan() {
    while let current: Loan = loan, current.borrower != Scheduler.current.id {
      lock.unlock()
      current.lock.withLock {}
      lock.lock()
    }
  }
}
