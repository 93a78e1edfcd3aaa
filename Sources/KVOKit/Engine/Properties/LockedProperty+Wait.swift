extension LockedProperty {
  /// What a thread is waiting for. Following these from thread to thread finds a deadlock.
  enum Wait {
    case lock(LockedProperty)
    case loan(LockedProperty)

    /// By the id of the thread's scheduler. One that waits for a loan also waits for the lock, each time that it looks.
    private static let all: Locked<[UInt: [Wait]]> = Locked([:])

    var property: LockedProperty {
      switch self {
      case .lock(let property), .loan(let property): property
      }
    }

    var isForLock: Bool {
      if case .lock = self { true } else { false }
    }

    /// The thread that has to go on before this wait can end, or zero.
    private var blocker: UInt {
      isForLock ? property.lockHolder.load(ordering: .relaxed) : property.loanThread.load(ordering: .relaxed)
    }

    /// Notes the wait until `end`, and returns the cycle of waits that it closes, if any.
    static func begin(_ wait: Wait, on thread: UInt) -> [Wait]? {
      all.withLock { all in
        all[thread, default: []].append(wait)
        return cycle(from: thread, in: all)
      }
    }

    static func end(on thread: UInt) {
      all.withLock { remove(latestOf: thread, from: &$0) }
    }

    /// Ends the thread's latest wait if it is part of a cycle. That is one step, so that only one of the threads gives up.
    static func endIfInCycle(on thread: UInt) -> Bool {
      all.withLock { all in
        guard cycle(from: thread, in: all) != nil else { return false }
        remove(latestOf: thread, from: &all)
        return true
      }
    }

    private static func remove(latestOf thread: UInt, from all: inout [UInt: [Wait]]) {
      all[thread]?.removeLast()
      if all[thread]?.isEmpty == true { all[thread] = nil }
    }

    private static func cycle(from start: UInt, in all: [UInt: [Wait]]) -> [Wait]? {
      var (thread, passed): (UInt, [Wait]) = (start, [])
      // The limit is for a chain that leads into a cycle of other threads.
      while passed.count < all.count, let wait: Wait = all[thread]?.last {
        passed.append(wait)
        thread = wait.blocker
        if thread == start { return passed }
      }
      return nil
    }
  }
}
