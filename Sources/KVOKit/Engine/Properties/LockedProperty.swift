import Synchronization

/// The half of an ``AtomicProperty`` that does not know the type of the value: who may read and write it, and when.
///
/// The lock keeps everyone out, for a load, a store or the closure of `withLock`. A loan keeps only writers out, for
/// code that may do anything, such as a mutation in place. See `LockedProperty+Loan.swift`.
///
/// Unchecked because the lock guards whatever is not atomic.
@usableFromInline
class LockedProperty: Property, @unchecked Sendable {
  @usableFromInline let lock: Lock = Lock()
  /// The id of the scheduler whose thread is running the user's code under the lock, or zero.
  @usableFromInline let lockHolder: Atomic<UInt> = Atomic(0)
  /// The property's object, which a message needs for the name. Valid while there is a `lockHolder`.
  @usableFromInline @exclusivity(unchecked) final var lockedOwner: Unmanaged<AnyObject>?
  /// The task that has the property on loan, or the thread if that is in no task. Zero if there is no loan.
  @usableFromInline @exclusivity(unchecked) final var borrower: UInt = 0
  /// The id of the scheduler on whose thread the loan began, or zero.
  @usableFromInline let loanThread: Atomic<UInt> = Atomic(0)
  /// The id of the scheduler that has waited so long for loans that no other may write before it, or zero.
  @usableFromInline @exclusivity(unchecked) final var nextWriter: UInt = 0
  /// The id of the scheduler that made the latest store, by whose clock the version's time is.
  @usableFromInline let lastWriter: Atomic<UInt> = Atomic(0)

  // Swift 6.3's optimiser crashes on the `deinit` of a subclass with an `Atomic`, if it is copied into another module.
  @inline(never) @_semantics("optimize.no.crossmodule") deinit {}

  var valueType: Any.Type { Void.self }

  final override var wasLastWrittenByAnotherThread: Bool { lastWriter.load(ordering: .relaxed) != Scheduler.current.id }

  /// Gives the node its descriptor, which it has no use for until it is observed.
  final func describe(in owner: AnyObject) -> PropertyDescriptor {
    descriptor.load() ?? descriptor.storeIfNil(.shared(for: slot, in: owner, valueType: valueType))
  }

  @inlinable @inline(__always)
  final func acquireLock() {
    // A thread that is under no hold has no other lock, so it cannot be part of a deadlock.
    if _slowPath(lockHolder.load(ordering: .relaxed) != 0 || Scheduler.withCurrent { $0.holds > 0 }) {
      acquireLockUnlessDeadlocked()
    } else {
      lock.lock()
    }
  }

  @inlinable @inline(__always)
  final func acquireLockForWriting() {
    acquireLock()
    if _slowPath(keepsWritersOut) { waitForLoans() }
  }

  /// This is what makes an observer's initial value the old value of its first change.
  final override func excludingWrites(_ body: () -> Void) {
    acquireLock()
    defer { lock.unlock() }
    body()
  }

  /// Notes that the user's code is about to run under the lock, which the caller holds.
  @inlinable @inline(__always)
  final func beginUserCode(in owner: AnyObject, on scheduler: Scheduler) {
    lockedOwner = .passUnretained(owner)
    lockHolder.store(scheduler.id, ordering: .relaxed)
  }

  @inlinable @inline(__always)
  final func endUserCode() {
    lockHolder.store(0, ordering: .relaxed)
  }

  /// Stops the program where it would otherwise hang, which would not say why.
  @usableFromInline
  final func acquireLockUnlessDeadlocked() {
    if lock.lockIfFree() { return }
    let thread: UInt = Scheduler.current.id
    if lockHolder.load(ordering: .relaxed) == thread {
      fatalError(
        "An @ObservedAtomic property was used inside its own withLock or edit. Use the closure's argument instead.")
    }
    // A cycle that passes through a loan is broken by the thread that waits for the loan.
    if let cycle: [Wait] = Wait.begin(.lock(self), on: thread), cycle.allSatisfy(\.isForLock) {
      let names: [String] = cycle.map(\.property).map { property in
        property.lockedOwner.map { property.describe(in: $0.takeUnretainedValue()).qualifiedName } ?? "\(property)"
      }
      fatalError(
        """
        Deadlock: \(names.joined(separator: " and ")) are each locked by a thread that needs another of them inside its \
        withLock. Take the locks together, with withLocks.
        """)
    }
    lock.lock()
    Wait.end(on: thread)
  }
}
