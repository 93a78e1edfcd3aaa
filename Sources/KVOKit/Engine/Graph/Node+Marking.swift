// Telling a node's dependents that they are out of date. No user code runs here.

extension Node {
  /// What has happened to a node.
  @usableFromInline
  enum Event {
    /// A store that is to be delivered now.
    case store
    /// A store that will be delivered when the change that it is part of closes.
    case storeInOpenChange
    /// A store that nobody is to hear of. Cached values must still not go on giving the old result.
    case silentStore
    /// A change has been announced, so observers will hear of it, but nothing has been stored yet.
    case announcement
    /// A change has closed, and is to be delivered now.
    case close

    /// The mark for a cached value that reads the node. After a close it has only to learn that its input is not open.
    fileprivate var cacheMark: Dependent.State { self == .announcement ? .clean : self == .close ? .check : .dirty }
    /// The mark for a reaction that reads the node.
    fileprivate var reactionMark: Dependent.State { self == .silentStore || self == .close ? .clean : .dirty }
    fileprivate var isDelivered: Bool { self == .store || self == .close }
  }

  /// Marks everything that depends on this node, directly or through cached values.
  ///
  /// - Returns: The reactions to run, if the event is one that is delivered. The caller must use the list up.
  @inlinable @inline(__always) @discardableResult
  final func markDependents(after event: Event, on scheduler: Scheduler) -> DependentList {
    dependentNeeds.contains(.marks) ? markConnectedDependents(after: event, on: scheduler) : .empty
  }

  @usableFromInline
  final func markConnectedDependents(after event: Event, on scheduler: Scheduler) -> DependentList {
    scheduler.withGraph { context in
      DependentList(around: self, in: context) {
        var needs: UInt8 = 0
        forEachDependentEdge { edge in
          edge.dependent.borrow { dependent in
            needs |= dependent.needs.rawValue
            guard dependent.needs.contains(.marks), !edge.ignoresWrite else { return }
            if dependent.role == .cached {
              if event == .close, dependent.isCleanButOpen { return dependent.inputDidClose(in: context) }
              return dependent.markCache(event.cacheMark, after: event, in: context)
            }
            if dependent.role == .part { return dependent.markPart(event.cacheMark, after: event, in: context) }
            dependent.mark(event.reactionMark)
            if event.isDelivered { context.list(dependent) }
          }
        }
        rawDependentNeeds.store(needs, ordering: .relaxed)
        if !context.markQueue.isEmpty { Self.markBeyondQueuedCaches(after: event, in: context) }
      }
    }
  }

  /// Goes breadth first, which needs no deep stack and mostly meets the reactions in the order of their registration.
  fileprivate static func markBeyondQueuedCaches(after event: Event, in context: GraphContext) {
    var position: Int = 0
    while position < context.markQueue.count {
      context.markQueue[position].borrow { cache in
        cache.forEachDependentEdge { edge in
          edge.dependent.borrow { dependent in
            if dependent.role == .cached {
              if event == .close, dependent.isCleanButOpen, cache.state == .clean {
                return dependent.inputDidClose(in: context)
              }
              return dependent.markCache(.check, after: event, in: context)
            }
            if dependent.role == .part {
              return dependent.markPart(.check, after: event, isWatched: !cache.traits.contains(.editable), in: context)
            }
            guard event.isDelivered, dependent.needs.contains(.marks) else { return }
            dependent.mark(.check)
            context.list(dependent)
          }
        }
      }
      position += 1
    }
    context.markQueue.removeAll()
  }

  /// Calls `body`, outside the graph lock, for each reaction that reads this node and has one of these needs.
  @inline(__always)
  final func forEachDependent(needing need: Dependent.Needs, on scheduler: Scheduler, _ body: (Dependent) -> Void) {
    guard !dependentNeeds.isDisjoint(with: need) else { return }
    scheduler.withGraph { context in
      var found = DependentList(around: self, in: context) {
        forEachDependentEdge { edge in
          edge.dependent.borrow { if !$0.needs.isDisjoint(with: need), !edge.ignoresWrite { context.list($0) } }
        }
      }
      found.consume(in: context, body)
    }
  }

  /// The living dependents that pass a test, which runs under the graph lock.
  final func dependents(where isIncluded: (Dependent) -> Bool = { _ in true }) -> [Dependent] {
    guard !dependentNeeds.isEmpty else { return [] }
    var found: [Dependent] = []
    withGraphLock {
      forEachDependentEdge { edge in
        if edge.dependent.borrow(isIncluded), let dependent: Dependent = edge.dependent.ifAlive() {
          found.append(dependent)
        }
      }
    }
    return found
  }

  /// Takes out the edges of a node that is dying, or whose object has died.
  final func disconnectDependents(leavingThemTo heir: Node? = nil) {
    guard graphLock.unretained != nil else { return }
    Scheduler.withCurrent { scheduler in
      // Cached values have noted that this input is open, and it will never close.
      if traits.contains(.open), role != .cached { markDependents(after: .silentStore, on: scheduler) }
      scheduler.withGraph { context in
        var reactions = DependentList(around: self, in: context) {
          forEachDependentEdge { edge in
            edge.dependent.borrow { if $0.role == .reaction { context.list($0) } }
            scheduler.releaseLater(edge.disconnect())
            if let heir { edge.connect(to: heir) }
          }
        }
        reactions.consume(in: context) { $0.inputDidDie() }
      }
    }
  }
}

extension Dependent {
  /// Whether it is up to date with a change that is still open.
  @inline(__always) fileprivate var isCleanButOpen: Bool { traits.contains(.open) && state == .clean }

  /// Returns whether the dependent had no mark before.
  @inline(__always) @discardableResult
  fileprivate func mark(_ mark: State) -> Bool {
    guard mark != .clean else { return false }
    let present: State = state
    if _fastPath(present.isClean) {
      state = mark
      return true
    }
    let isRunning: Bool = present == .running
    let former: State = isRunning ? markDuringRun.load(ordering: .relaxed) : present
    if former.rawValue < mark.rawValue {
      if isRunning { markDuringRun.store(mark, ordering: .relaxed) } else { state = mark }
    }
    return former.isClean
  }

  @inline(__always)
  fileprivate func markCache(_ mark: State, after event: Event, in context: GraphContext) {
    let wasUnmarked: Bool = self.mark(mark)
    if event.isDelivered ? !exchange(&hasListedReactions, with: true) : wasUnmarked {
      context.markQueue.append(.passUnretained(self))
    }
  }

  /// The cached value has to run even for a `check`, since only its run goes through its parts.
  ///
  /// - Parameter isWatched: False for a mark from a live collection, whose own watch sees to those that follow it.
  fileprivate func markPart(_ mark: State, after event: Event, isWatched: Bool = true, in context: GraphContext) {
    guard mark != .clean else { return }
    self.mark(mark)
    Unmanaged.passUnretained(self).assuming(FormulaPart.self).borrow { part in
      Unmanaged.passUnretained(part.list).borrow { list in
        list.add(part)
        if isWatched, event.isDelivered { list.noteDeliveredWrite(to: part) }
        list.forEachDependentEdge { $0.dependent.borrow { $0.markCache(.dirty, after: event, in: context) } }
      }
    }
  }

  /// Makes a cached value run again when it is next read, without anything being delivered.
  final func invalidateSilently(on scheduler: Scheduler) {
    scheduler.withGraph { context in withGraphLock { invalidateSilentlyUnderLock(in: context) } }
  }

  /// The same, also for a part.
  final func invalidateSilentlyUnderLock(in context: GraphContext) {
    role == .part
      ? markPart(.dirty, after: .silentStore, in: context) : markCache(.dirty, after: .silentStore, in: context)
    Self.markBeyondQueuedCaches(after: .silentStore, in: context)
  }

  /// For a reaction that was listed, but leaves its cached inputs stale. Marking would stop at those, and so never
  /// reach the reaction again.
  final func askToBeListedAgain() {
    guard traits.contains(.cached) else { return }
    withGraphLock {
      var unvisited: [Unmanaged<Dependent>] = [.passUnretained(self)]
      while let next: Unmanaged<Dependent> = unvisited.popLast() {
        next.borrow { dependent in
          dependent.forEachInput { _, input in
            unvisited += input.asPartList?.staleParts.map { .passUnretained($0) } ?? []
            if let cache: CachedNode = input.asCached, exchange(&cache.hasListedReactions, with: false) {
              unvisited.append(.passUnretained(cache))
            }
          }
        }
      }
    }
  }
}

extension Edge {
  /// Getters that write would otherwise wake each other for ever.
  @inline(__always)
  fileprivate var ignoresWrite: Bool { isWrittenByDependent && ReadMode.current.contains(.calledByEngine) }
}
