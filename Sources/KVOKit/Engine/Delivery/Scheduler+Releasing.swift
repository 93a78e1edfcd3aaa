// Letting go of the user's values. A release may run a `deinit`, which may read and write anything. So what the engine
// drops in the middle of a read, an update or a lock is kept here, and released once nothing is held.

extension Scheduler {
  /// Takes over a reference. It may be called under a lock, and a scope that flushes must end afterwards.
  @inline(__always)
  func releaseLater(_ reference: Unmanaged<AnyObject>?) {
    guard let reference else { return }
    garbage.append(reference)
    hasGarbage = true
  }

  @usableFromInline
  func releaseLater(object: AnyObject) {
    releaseLater(.passRetained(object))
  }

  @inlinable @inline(never)
  func releaseLater<Value>(value: consuming Value) {
    releaseLater(object: Discarded(value))
  }

  /// Keeps an object from dying until nothing is held. Returns false if it is too late for that.
  @inline(__always)
  func keepAlive(_ handle: WeakHandle) -> Bool {
    let reference: Unmanaged<AnyObject>? = handle.object.map(Unmanaged.passRetained)
    releaseLater(reference)
    return reference != nil
  }

  /// What a `deinit` drops in turn joins the same loop, so a long chain of them needs no deep stack.
  @inline(__always)
  func releaseGarbage() {
    assert(holds == 0)
    guard !isReleasing else { return }
    if _slowPath(TaskHold.bindsCurrentTask) { return leaveGarbageToTask() }
    isReleasing = true
    delivering {
      while !garbage.isEmpty { garbage.removeLast().release() }
    }
    (isReleasing, hasGarbage) = (false, false)
  }

  /// The task is in the middle of a mutation, and may end it on another thread.
  @inline(never)
  private func leaveGarbageToTask() {
    let objects: [AnyObject] = garbage.elements.map { $0.takeRetainedValue() }
    garbage.removeAll()
    hasGarbage = false
    followUp { Scheduler.withCurrent { $0.releaseLater(value: objects) } }
  }
}

@usableFromInline
final class Discarded<Value> {
  @usableFromInline let value: Value

  @inlinable
  init(_ value: consuming Value) {
    self.value = value
  }
}
