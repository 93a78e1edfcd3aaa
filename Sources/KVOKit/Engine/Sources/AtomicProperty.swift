import Synchronization

/// The source, and the storage, of an `@ObservedAtomic` property.
///
/// A write takes its place in the lane while it still holds the lock, so observers hear writes in the order stored, and
/// runs the handlers after letting go. Unchecked because `lock` guards the value and the announcements.
@usableFromInline
final class AtomicProperty<Value>: Source, @unchecked Sendable {
  @usableFromInline let lock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked) var value: Value
  /// The id of the scheduler whose thread is running the user's code under the lock, or zero.
  @usableFromInline let lockHolder: Atomic<UInt> = Atomic(0)

  @usableFromInline
  init(_ value: Value) {
    self.value = value
    super.init(.atomic)
  }

  // MARK: - Reading

  @inlinable
  func load() -> Value {
    acquireLock()
    defer { lock.unlock() }
    return value
  }

  /// The version must be the one that goes with the value, or a path could hear an edit twice.
  @usableFromInline
  func loadAndRecord(of owner: AnyObject) -> Value {
    acquireLock()
    let (value, version): (Value, UInt) = (value, observers.version.load(ordering: .relaxed))
    lock.unlock()
    Scheduler.withCurrent { $0.record(self, of: owner, version: version) }
    return value
  }

  /// This is what makes an observer's initial value the old value of its first change.
  override func excludingWrites(_ body: () -> Attachment) -> Attachment {
    acquireLock()
    defer { lock.unlock() }
    return body()
  }

  // MARK: - Writing

  @inlinable
  func store(_ newValue: Value, in owner: AnyObject) {
    acquireLock()
    let old: Value = exchange(&value, with: newValue)
    Scheduler.withCurrent { commitAndUnlock(old: old, steps: nil, of: owner, on: $0) }
    // Its `deinit` must not run under the lock.
    extendLifetime(old)
  }

  /// - Parameter body: May describe what it did as the steps of an edit, if `isEdit` says so.
  @inlinable
  func mutate<Result, Failure>(
    in owner: AnyObject, isEdit: Bool = false,
    _ body: (inout Value, _ steps: inout [KeyValueChange<Value>]?) throws(Failure) -> Result
  ) throws(Failure) -> Result {
    let scheduler: Scheduler = .current
    acquireLock()
    lockHolder.store(scheduler.id, ordering: .relaxed)
    let old: Value? = observers.needs.contains(isEdit ? .oldBeforeEdit : .old) ? value : nil
    var steps: [KeyValueChange<Value>]?
    defer {
      lockHolder.store(0, ordering: .relaxed)
      if isEdit, steps == nil {
        // Planning threw, so nothing was written.
        lock.unlock()
      } else {
        commitAndUnlock(old: old, steps: steps, of: owner, on: scheduler)
      }
      extendLifetime((old, steps))
    }
    return try scheduler.holdingChanges { () throws(Failure) in try body(&value, &steps) }
  }

  @inlinable @inline(__always)
  func commitAndUnlock(old: Value?, steps: [KeyValueChange<Value>]?, of owner: AnyObject, on scheduler: Scheduler) {
    let version: UInt = observers.version.wrappingAdd(1, ordering: .sequentiallyConsistent).newValue
    let needs: PropertyObservers.Needs = observers.needs
    if scheduler.holds > 0 { scheduler.recordWrite(to: observers) }
    guard !needs.isEmpty else {
      lock.unlock()
      return scheduler.settle()
    }

    let new: Value? = steps == nil || !needs.isDisjoint(with: [.newAfterEdit, .lastValue]) ? value : nil
    let edit: AtomicEdit? = needs.contains(.links) ? steps.map { AtomicEdit($0, result: new, version: version) } : nil
    let write = Write(audience: observers.audience, old: old, new: new, steps: steps, atomicEdit: edit)
    if scheduler.canDeliver, claim(for: scheduler) {
      lock.unlock()
      runClaimed(on: scheduler) { deliver(write, of: owner, on: scheduler) }
    } else {
      postpone(write, of: owner, on: scheduler)
      lock.unlock()
      scheduler.settle()
    }
  }

  @inlinable @inline(__always)
  func acquireLock() {
    if lockHolder.load(ordering: .relaxed) != 0 { checkNotReentered() }
    lock.lock()
  }

  @usableFromInline
  func checkNotReentered() {
    // The alternative is a deadlock, which would not say why.
    guard lockHolder.load(ordering: .relaxed) == Scheduler.current.id else { return }
    fatalError(
      "An @ObservedAtomic property was used inside its own withLock or edit. Use the closure's argument instead.")
  }

  // MARK: - Announcing by hand

  // Writes are heard one by one whatever is announced, so a bracket notifies only if nothing was written inside it.

  override var openBrackets: [CallSite] {
    acquireLock()
    defer { lock.unlock() }
    return super.openBrackets
  }

  override func beginAnnouncement(_ announcement: Announcement, of owner: AnyObject, on scheduler: Scheduler) {
    acquireLock()
    announcements.append(Announcement(site: announcement.site, version: observers.version.load(ordering: .relaxed)))
    lock.unlock()
    scheduler.settle()
  }

  override func endAnnouncement(
    of owner: AnyObject, on scheduler: Scheduler, steps: (Announcement) -> ErasedSteps?
  ) -> Bool {
    acquireLock()
    let announcement: Announcement? = announcements.popLast()
    if announcements.isEmpty, announcement?.version == observers.version.load(ordering: .relaxed) {
      commitAndUnlock(old: value, steps: nil, of: owner, on: scheduler)
    } else {
      lock.unlock()
    }
    return announcement != nil
  }
}

extension AtomicProperty where Value: EditableCollection {
  @inlinable
  func edit<Failure>(_ owner: AnyObject, plan: (Value) throws(Failure) -> [KeyValueChange<Value>]) throws(Failure) {
    try mutate(in: owner, isEdit: true) { collection, steps throws(Failure) in
      steps = try plan(collection)
      for step in steps ?? [] { collection.apply(step) }
    }
  }
}
