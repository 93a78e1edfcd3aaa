// Running the reactions that a write has listed, now or after a wait.

extension DependentList {
  /// Lists reactions again that have had to wait.
  @usableFromInline
  init(_ dependents: [Dependent], on scheduler: Scheduler) {
    self = scheduler.withGraph { DependentList(dependents, in: $0) }
  }

  @usableFromInline
  func takeAll(on scheduler: Scheduler) -> [Dependent] {
    var (rest, taken): (DependentList, [Dependent]) = (self, [])
    scheduler.withGraph { rest.consume(in: $0) { taken.append($0) } }
    return taken
  }

  /// Runs the reactions that were registered before `limit`, and returns the rest of the list.
  @usableFromInline
  func scheduling(before limit: Subscription.ID, isDropped: Bool = false, on scheduler: Scheduler) -> DependentList {
    assert(!ReadMode.current.contains(.recording), "Only a claimant delivers")
    var rest: DependentList = self
    scheduler.withGraph { context in
      rest.consumeUnderLock(before: limit, in: context) { reaction, lock in
        unsafeDowncast(reaction, to: WriteListener.self).schedule(isDropped: isDropped, holding: lock, on: scheduler)
      }
    }
    return rest
  }

  @inlinable @inline(__always)
  func scheduleAll(isDropped: Bool, on scheduler: Scheduler) {
    _ = scheduling(before: .max, isDropped: isDropped, on: scheduler)
  }
}

extension WriteListener {
  /// Is called under the graph lock, lets go of it for the reaction, and returns it again.
  @inline(__always)
  fileprivate func schedule(isDropped: Bool, holding lock: BriefLock.Handle, on scheduler: Scheduler)
    -> BriefLock.Handle
  {
    guard _fastPath(!isDropped && claimUnderLock(for: scheduler)) else {
      lock.unlock()
      reactLater(causedBy: scheduler.uncountedCause?.takeUnretainedValue(), isDropped: isDropped, on: scheduler)
      return GraphLock.acquire(for: self)
    }
    scheduler.depth &+= 1
    reactNow(releasing: lock, on: scheduler)
    scheduler.depth &-= 1
    if !scheduler.hasWaitingWork {
      let lock: BriefLock.Handle = GraphLock.acquire(for: self)
      if _fastPath(letGoUnderLock()) { return lock }
      lock.unlock()
    }
    letGo(on: scheduler)
    return GraphLock.acquire(for: self)
  }
}
