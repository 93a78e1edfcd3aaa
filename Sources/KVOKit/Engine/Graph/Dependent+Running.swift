// The beginning and the end of a run, which are the same for a cached value, a part and a reaction.

extension Dependent {
  /// How a run turned out.
  struct Outcome {
    /// Whether no input has changed since the run read it.
    var isCurrent: Bool = true
    /// An input that changed before its edge was there, and so left no mark to bring on another run. It is valid under the
    /// graph lock.
    var missedInput: Unmanaged<Node>?
    /// Inside its bracket, state that is kept elsewhere may change between any two reads.
    var isGoodForOneRead: Bool = false
  }

  /// Whether an input of a reaction or a part has changed. If so, this has begun a run, which the caller must end.
  @inline(__always)
  final func beginRunIfNeeded(waitsForClose: Bool, on scheduler: Scheduler) -> Bool {
    guard traits.isDisjoint(with: [.shared, .cached, .weak]) else {
      return Refresh.mustRun(self, waitsForClose: waitsForClose, on: scheduler)
    }
    // No other thread has any business with the state, which saves taking the lock.
    if state.isClean { return false }
    beginRun(on: scheduler)
    return true
  }

  @inline(__always)
  final func beginRun(on scheduler: Scheduler) {
    assert(state != .running)
    markDuringRun.store(.clean, ordering: .relaxed)
    runner.store(scheduler.id, ordering: .relaxed)
    hasListedReactions = false
    state = .running
  }

  /// Ends a run that went no further than to check the inputs. The caller must hold the graph lock.
  @inline(__always)
  final func endCheck(finding: State, inputTraits: Traits) {
    let mark: State = markDuringRun.load(ordering: .relaxed)
    settle(
      as: mark == .clean ? finding : mark,
      inputTraits: weakInputs?.targets.isEmpty == false ? inputTraits.union(.weak) : inputTraits)
  }

  /// Ends a run that has read just what the last one did, all of it settled and none of it shared. No edge then changes,
  /// and no other thread can be marking the dependent, so this needs no lock.
  @inline(__always)
  final func endRunIfRoutine(_ recording: Recording) -> Bool {
    let unusual: UInt8 = Traits.shared.rawValue | Traits.open.rawValue | Traits.weak.rawValue
    guard (traits.rawValue | recording.traits.rawValue) & unusual == 0, recording.hasOnlyFollowedEdges, !writesToInputs,
      markDuringRun.load(ordering: .relaxed) == .clean
    else { return false }
    state = .clean
    return true
  }

  /// Ends any other run, by making the edges match what it has read. The caller must unlock the graph lock that it gets.
  final func endRun(after recording: Recording, on scheduler: Scheduler) -> (Outcome, BriefLock.Handle) {
    // Two pieces of the graph cannot be joined while the lock of one is held.
    for read in recording.newReads.elements { read.node.borrow { GraphLock.join(self, $0) } }
    let lock: BriefLock.Handle = GraphLock.acquire(for: self)
    if recording.hasDiverged { replaceUnmatchedEdges(from: recording, on: scheduler) }
    let writes: Bool = recording.written != nil
    if _slowPath(exchange(&writesToInputs, with: writes) || writes) { noteOwnWrites(recording.written ?? []) }

    if let ownWrites: OwnWrites = recording.ownWrites { forEachInput { edge, _ in ownWrites.excuse(edge) } }

    var inputTraits: Traits = recording.traits
    if _slowPath(inputTraits.contains(.open)) {
      // The run itself may have opened that change, and closed it again.
      inputTraits.remove(.open)
      forEachInput { inputTraits.formUnion($1.traits.intersection(.open)) }
    }
    if _slowPath(traits.union(inputTraits).contains(.weak)), role != .reaction {
      weakInputs = WeakInputs(targets: Array(recording.weakTargets.values))
    }

    let isMarked: Bool = markDuringRun.load(ordering: .relaxed) != .clean
    let mayHaveChanged: Bool =
      isMarked || recording.hasDiverged || recording.hasStaleRead || inputTraits.contains(.shared)
    let (newState, changed): (State, Unmanaged<Node>?) = mayHaveChanged ? compareVersions() : (.clean, nil)
    settle(as: newState, inputTraits: inputTraits)
    let outcome = Outcome(
      isCurrent: changed == nil, missedInput: isMarked ? nil : changed,
      isGoodForOneRead: inputTraits.isSuperset(of: [.keyed, .open]))
    return (outcome, lock)
  }

  private func replaceUnmatchedEdges(from recording: Recording, on scheduler: Scheduler) {
    var (last, spare): (Edge?, Edge?) = (recording.lastMatch, recording.firstUnmatched)
    func append(_ edge: Edge?) {
      if let last { last.nextInput = edge } else { firstInput = edge }
      last = edge
    }
    for read in recording.newReads.elements {
      // An edge that is left over is pointed at the new input, so replacing a link of a path allocates nothing.
      let edge: Edge = spare ?? Edge(to: self)
      spare = edge.nextInput
      scheduler.releaseLater(edge.disconnect())
      read.node.borrow(edge.connect)
      edge.version = read.version
      append(edge)
    }
    append(nil)
    free(edgesFrom: spare, on: scheduler)
  }

  /// A getter that writes to what it reads would otherwise be out of date for ever.
  private func noteOwnWrites(_ written: Set<ObjectIdentifier>) {
    forEachInput { edge, input in
      edge.isWrittenByDependent = written.contains(ObjectIdentifier(input))
      if edge.isWrittenByDependent { edge.version = input.version }
    }
  }

  /// The state that the inputs call for, and the input that is the reason.
  private func compareVersions() -> (State, Unmanaged<Node>?) {
    var found: (state: State, input: Unmanaged<Node>?) = (.clean, nil)
    forEachInput { edge, input in
      guard found.state != .dirty else { return }
      if input.version != edge.version {
        found = (.dirty, .passUnretained(input))
      } else if found.state == .clean, let cache: CachedNode = input.asCached, isOvertaken(by: cache) {
        found = (.check, .passUnretained(input))
      }
    }
    return found
  }

  /// A cached input that this same thread is running is part of a cycle, and running again would not help.
  private func isOvertaken(by input: CachedNode) -> Bool {
    guard input.state == .running else { return !input.state.isClean }
    return input.runner.load(ordering: .relaxed) != runner.load(ordering: .relaxed)
  }
}
