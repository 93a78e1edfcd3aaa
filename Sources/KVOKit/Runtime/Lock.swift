import CKVOKit

/// The system's plain lock. Thread Sanitizer reports false races on `Synchronization.Mutex` under Linux.
///
/// Unchecked because the handle is only ever given to the system's thread-safe calls.
@usableFromInline
struct Lock: ~Copyable, @unchecked Sendable {
  @usableFromInline let handle: OpaquePointer = kvo_lock_create()

  deinit { kvo_lock_destroy(handle) }

  @inlinable func lock() { kvo_lock_acquire(handle) }
  @inlinable func unlock() { kvo_lock_release(handle) }
  func lockIfFree() -> Bool { kvo_lock_try(handle) }

  @inlinable
  func withLock<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    lock()
    defer { unlock() }
    return try body()
  }
}

/// A lock for short stretches in which no user code runs. It costs one locked instruction, where ``Lock`` costs two.
///
/// Unchecked because the handle is only ever given to thread-safe calls.
struct BriefLock: ~Copyable, @unchecked Sendable {
  /// Valid for as long as the lock is.
  struct Handle {
    fileprivate let pointer: UnsafeMutablePointer<kvo_brief_lock>

    @inline(__always)
    func lock() {
      kvo_brief_lock_acquire(pointer)
      KeptUnderLock.didLock()
    }

    @inline(__always)
    func unlock() {
      kvo_brief_lock_release(pointer)
      KeptUnderLock.didUnlock()
    }

    /// The lock must be held.
    @inline(__always)
    func unlock<Result>(after body: () -> Result) -> Result {
      let result: Result = body()
      unlock()
      return result
    }
  }

  let handle: Handle = Handle(pointer: .allocate(capacity: 1))

  init() {
    handle.pointer.initialize(to: kvo_brief_lock())
  }

  deinit { handle.pointer.deallocate() }

  @inline(__always)
  func withLock<Result>(_ body: () -> Result) -> Result {
    handle.lock()
    return handle.unlock(after: body)
  }
}

/// Waits for another thread that gives no signal, first by spinning and then by sleeping for up to a millisecond at a time.
func poll(until isDone: () -> Bool) {
  var attempts: Int = 0
  while !isDone() {
    kvo_back_off(attempts)
    attempts += 1
  }
}

/// Takes one of a fixed set of brief locks, chosen by an object's address.
///
/// That saves the object a lock of its own, and the lock outlives it. Unrelated objects may get the same lock, so its
/// holder must take no other.
@inline(__always)
func acquireAddressLock(_ address: UnsafeRawPointer) -> BriefLock.Handle {
  let lock = BriefLock.Handle(pointer: kvo_lock_for_address(address))
  lock.lock()
  return lock
}

@inline(__always)
func withAddressLock<Result>(_ address: UnsafeRawPointer, _ body: () -> Result) -> Result {
  acquireAddressLock(address).unlock(after: body)
}

/// A value that can only be reached under its lock, which is what makes sharing it sound.
///
/// Under the lock, only decide. Return whatever might run the user's code, be it only a `deinit`, and run it after.
package final class Locked<State>: @unchecked Sendable {
  private let lock: Lock = Lock()
  @exclusivity(unchecked) private var state: State

  package init(_ state: State) {
    self.state = state
  }

  package func withLock<Result>(_ body: (inout State) -> Result) -> Result {
    lock.withLock { body(&state) }
  }

  /// Returns the former state, so that the caller releases it outside the lock.
  @discardableResult
  package func replace(with newState: State) -> State {
    withLock { exchange(&$0, with: newState) }
  }
}
