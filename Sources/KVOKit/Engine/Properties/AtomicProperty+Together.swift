// Changing several atomic properties as one. All their locks are held until every store has its version and has marked
// its dependents, so whoever sees one new value also finds that the others have changed.

extension LockedProperty {
  @usableFromInline typealias Member = (property: LockedProperty, owner: AnyObject)

  /// Runs `body` under the locks of all the properties. It must change each of them through `mutateUnderLock`.
  @inlinable
  static func withLocks<Result, Failure>(of members: [Member], _ body: (Scheduler) throws(Failure) -> Result)
    throws(Failure) -> Result
  {
    let scheduler: Scheduler = .current
    scheduler.beginHold()
    let ordered: [Member] = acquireLocks(of: members, on: scheduler)
    defer {
      releaseLocks(of: ordered[...])
      scheduler.endHold()
    }
    return try body(scheduler)
  }

  /// Takes the locks in order of address, so that no two threads can each have one that the other needs.
  ///
  /// - Parameter maximumRetreats: After giving way this often to other threads, it waits with the locks that it has.
  @usableFromInline
  static func acquireLocks(of members: consuming [Member], maximumRetreats: Int = 8, on scheduler: Scheduler)
    -> [Member]
  {
    members.sort { ObjectIdentifier($0.property) < ObjectIdentifier($1.property) }
    var (count, retreats): (Int, Int) = (0, 0)
    while count < members.count {
      let (property, owner): Member = members[count]
      if count > 0, members[count - 1].property === property {
        fatalError("withLocks was given \(property.describe(in: owner).qualifiedName) of one object twice.")
      }
      let mayRetreat: Bool = count > 0 && retreats < maximumRetreats
      let isBusy: Bool = mayRetreat && !property.lock.lockIfFree()
      if !mayRetreat { property.acquireLock() }
      if mayRetreat, isBusy || property.keepsWritersOut && property.borrower != currentBorrower(on: scheduler) {
        // Whoever has the lock or the loan may need one of the other locks.
        releaseLocks(of: members[..<count])
        if isBusy { property.acquireLock() }
        property.waitForLoans()
        property.lock.unlock()
        (count, retreats) = (0, retreats + 1)
      } else {
        if property.keepsWritersOut { property.waitForLoans() }
        property.beginUserCode(in: owner, on: scheduler)
        count += 1
      }
    }
    return members
  }

  @usableFromInline
  static func releaseLocks(of members: ArraySlice<Member>) {
    for member in members {
      member.property.endUserCode()
      member.property.lock.unlock()
    }
  }
}

extension AtomicProperty {
  /// Lets `body` change the value, and then commits it, even if `body` throws. Only within `withLocks`.
  @inlinable @inline(__always)
  func mutateUnderLock<Result, Failure>(
    in owner: AnyObject, on scheduler: Scheduler, _ body: (inout Value) throws(Failure) -> Result
  ) throws(Failure) -> Result {
    willStore(in: owner, on: scheduler)
    let old: Value? = needsOldValue ? valueToKeep(on: scheduler) : nil
    defer {
      if advanceSharedVersion(on: scheduler) {
        let reactions: DependentList =
          dependentNeeds.isEmpty ? .empty : tellDependents(old: old, of: owner, on: scheduler)
        postpone(Subscription.idsSoFar, old: old, new: value, to: reactions, of: owner, on: scheduler)
      }
    }
    return try body(&value)
  }

  /// The same for an edit of a collection.
  func editUnderLock(_ edit: Edit<Value>, in owner: AnyObject, on scheduler: Scheduler) {
    willStore(in: owner, on: scheduler)
    let old: Value? = observerNeeds.contains(.oldBeforeEdit) ? valueToKeep(on: scheduler) : nil
    edit.apply(to: &value)
    let reactions: DependentList = commit(edit, of: owner, on: scheduler)
    let new: Value? = observerNeeds.contains(.newAfterEdit) ? value : nil
    postpone(Subscription.idsSoFar, old: old, new: new, as: edit, to: reactions, of: owner, on: scheduler)
  }

  /// A copy that outlasts the locks, under which no `deinit` may run.
  @inlinable @inline(__always)
  func valueToKeep(on scheduler: Scheduler) -> Value {
    if !_isPOD(Value.self) { scheduler.releaseLater(value: value) }
    return value
  }
}
