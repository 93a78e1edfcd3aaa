extension MemberList {
  /// Past this many sweeps of the whole source, starting over at the next read is the cheaper way.
  private static var maximumWholeSweeps: Int { 8 }

  /// The whole of a run that is only a sweep. It returns the members that have left or have a new rank, and leaves the new
  /// ones to be evaluated later.
  @usableFromInline
  func sweep(on scheduler: Scheduler) -> [Item] {
    switch sweeper?.finding {
    case .changed(let terminal): catchUp(with: terminal, on: scheduler)
    case .unknown where sweeper?.keepsIdentities == false: forgetElements(on: scheduler)
    default: break
    }
    let members: [Item] = exchange(&touched, with: []).map { $0.takeUnretainedValue() }
    parts.withGraphLock {
      for member in members {
        member.isTouched = false
        if !member.state.isClean { parts.add(member) }
      }
      parts.leaveStale()
    }
    return members
  }

  private func catchUp(with terminal: Node, on scheduler: Scheduler) {
    // After an `append` nothing has left. To take the arrivals in at each one would make a loop of them quadratic.
    if let sweptElements, follower.skip(terminal, ifItStartsWith: sweptElements) { return }
    let update: CollectionUpdate<Element>? = follower.update(following: terminal)
    switch update {
    case .elements, .entries:
      wholeSweeps += 1
      if wholeSweeps > Self.maximumWholeSweeps, sweeper?.keepsIdentities == false {
        return forgetElements(on: scheduler)
      }
    case .edits, .entryEdits, nil: break
    }
    follow(update, on: scheduler)
    if case .elements(let elements) = update, sweeper?.keepsIdentities == true { sweptElements = elements }
  }

  private func forgetElements(on scheduler: Scheduler) {
    follower.forget()
    for (key, member) in keyed { forgottenRanks[key.hashValue] = member.rank }
    follow(keyed.isEmpty ? .elements([]) : .entries([]), on: scheduler)
    parts.withGraphLock { (sourcePart.state, sweeper.unsafelyUnwrapped.hasForgotten) = (.dirty, true) }
  }
}
