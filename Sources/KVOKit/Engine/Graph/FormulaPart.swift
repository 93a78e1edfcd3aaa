import Synchronization

/// A piece of a cached value's work that has inputs of its own, so that a write makes only that piece run again.
///
/// A live collection has one for each element. A write marks a part as it would a cached value. The part then enters its
/// ``StalePartList``, and the marking goes on from the cached value. Only whoever is running that value runs its parts.
@usableFromInline
class FormulaPart: Dependent, @unchecked Sendable {
  let list: StalePartList
  /// The round of the list that the part last entered. The graph lock guards this.
  @exclusivity(unchecked) fileprivate final var round: UInt64 = 0
  /// Its place among the stale parts of that round.
  @exclusivity(unchecked) fileprivate final var index: Int32 = 0
  @usableFromInline @exclusivity(unchecked) private(set) final var isRetired: Bool = false

  /// Makes a part that has yet to run.
  @usableFromInline
  init(in list: StalePartList) {
    self.list = list
    super.init(.part, needs: .marks)
    GraphLock.join(self, list)
  }

  /// Calls `body` if an input has changed, and makes what it reads the part's inputs.
  ///
  /// - Parameter inspect: Sees the recording afterwards, with the last node that was read.
  @usableFromInline
  final func refresh(on scheduler: Scheduler, _ body: () -> Void, inspect: ((Recording) -> Void)? = nil) {
    let former: Traits = traits
    if beginRunIfNeeded(waitsForClose: false, on: scheduler) {
      scheduler.record(following: firstInput, mode: [.calledByEngine, .formula], keepingLast: inspect != nil, body) {
        _, recording in
        inspect?(recording)
        if !endRunIfRoutine(recording) { endPart(recording, on: scheduler) }
      }
    } else if !state.isClean {
      withGraphLock { list.addAfterRun(self) }
    }
    list.noteTraits(traits, inPlaceOf: former)
  }

  private func endPart(_ recording: Recording, on scheduler: Scheduler) {
    let (outcome, lock): (Outcome, BriefLock.Handle) = endRun(after: recording, on: scheduler)
    if outcome.isGoodForOneRead { state = .dirty }
    if !outcome.isCurrent { list.addAfterRun(self) } else if outcome.isGoodForOneRead { list.addUntilNextRead(self) }
    lock.unlock()
  }

  final override func settle(as newState: State, inputTraits: Traits) {
    let isOrWasWeak: Bool = traits.union(inputTraits).contains(.weak)
    super.settle(as: newState, inputTraits: inputTraits)
    if isOrWasWeak { list.weakParts.update(self) }
  }

  /// Must be called before the part is released, since another thread may be marking it until then.
  @usableFromInline
  final func retire() {
    withGraphLock {
      isRetired = true
      list.remove(self)
      if traits.contains(.weak) { list.weakParts.remove(self) }
      list.heir?.takeInputs(of: self)
    }
    removeInputs()
    list.noteTraits([], inPlaceOf: traits)
  }
}

/// The one input of a cached value that is made of parts. It changes whenever a part goes out of date.
@usableFromInline
final class StalePartList: Node, @unchecked Sendable {
  /// The graph lock guards these four. Each taking of the stale parts begins a new round.
  @exclusivity(unchecked) private(set) var staleParts: [FormulaPart] = []
  @exclusivity(unchecked) private var round: UInt64 = 1
  @exclusivity(unchecked) var weakParts: WeakParts = WeakParts()
  /// Is set when the cached value has died, and takes over the inputs of the parts.
  @exclusivity(unchecked) var heir: StandIn?
  /// Is set when the cached value has been announced by hand, which says that any part may be out of date.
  @exclusivity(unchecked) fileprivate var wasAnnounced: Bool = false
  /// Only whoever is running the cached value uses these.
  @exclusivity(unchecked) private var versionOfRun: Version = .initial
  @exclusivity(unchecked) private var openParts: Int = 0
  @exclusivity(unchecked) private var hasSharedParts: Bool = false
  @exclusivity(unchecked) private var hasShortLivedParts: Bool = false

  /// What is to join the turn in which a write reaches one particular part. The graph lock guards `isWatchDue`.
  @exclusivity(unchecked) var watch: (part: ObjectIdentifier, participant: Turn.Participant)?
  @exclusivity(unchecked) var isWatchDue: Bool = false

  @usableFromInline
  init() {
    super.init(.partList)
  }

  /// Begins a run of the cached value, which must refresh or retire each of the parts that this returns.
  @usableFromInline
  func takeStaleParts() -> [FormulaPart] {
    withGraphLock {
      versionOfRun = version
      hasShortLivedParts = false
      round += 1
      return exchange(&staleParts, with: [])
    }
  }

  @usableFromInline
  func takeAnnouncement() -> Bool {
    exchange(&wasAnnounced, with: false)
  }

  /// Ends that run, by making the list its input.
  @usableFromInline
  func finishRun(_ recording: Recording, of owner: AnyObject) {
    var traits: Traits = hasSharedParts ? [.shared, .mayTear] : []
    if openParts > 0 { traits.insert(.open) }
    if !weakParts.isEmpty { traits.insert(.weak) }
    if hasShortLivedParts { traits.insert(.keyed) }
    self.traits = traits
    recording.noteRead(of: self, at: versionOfRun, traits: traits, in: owner)
  }

  fileprivate func noteTraits(_ traits: Traits, inPlaceOf former: Traits) {
    openParts += (traits.contains(.open) ? 1 : 0) - (former.contains(.open) ? 1 : 0)
    if traits.contains(.shared) { hasSharedParts = true }
  }

  // MARK: - Under the graph lock

  func noteDeliveredWrite(to part: Dependent) {
    guard let watch, watch.part == ObjectIdentifier(part), !exchange(&isWatchDue, with: true) else { return }
    Scheduler.withCurrent { scheduler in
      _ = scheduler.turnID
      scheduler.waiting.turn.add(watch.participant)
    }
  }

  func add(_ part: FormulaPart) {
    if enter(part) { rawVersion.store(Version(rawValue: version.rawValue &+ 1), ordering: .relaxed) }
  }

  private func enter(_ part: FormulaPart) -> Bool {
    guard !part.isRetired, exchange(&part.round, with: round) != round else { return false }
    part.index = Int32(staleParts.count)
    staleParts.append(part)
    return true
  }

  func contains(_ part: FormulaPart) -> Bool {
    part.round == round
  }

  /// The caller must keep the part alive.
  fileprivate func remove(_ part: FormulaPart) {
    guard contains(part) else { return }
    part.round = 0
    staleParts.swapAt(Int(part.index), staleParts.count - 1)
    staleParts[Int(part.index)].index = part.index
    staleParts.removeLast()
  }

  /// For a part that was out of date as soon as it had run. The cached value then ends its own run out of date.
  fileprivate func addAfterRun(_ part: FormulaPart) {
    add(part)
    leaveStale()
  }

  /// Has the cached value end its present run out of date.
  func leaveStale() {
    rawVersion.store(Version(rawValue: version.rawValue &+ 1), ordering: .relaxed)
    forEachDependentEdge { $0.dependent.borrow { $0.markDuringRun.store(.dirty, ordering: .relaxed) } }
  }

  /// For a part that is good for this read only, as the cached value will then be.
  fileprivate func addUntilNextRead(_ part: FormulaPart) {
    hasShortLivedParts = true
    _ = enter(part)
  }
}

extension Dependent {
  final func noteAnnouncementInParts() {
    withGraphLock { forEachInput { ($1 as? StalePartList)?.wasAnnounced = true } }
  }
}

extension Node {
  /// The dependents, with each cached value in the place of its parts.
  final var readers: [Dependent] {
    var seen: Set<ObjectIdentifier> = []
    return dependents().flatMap { dependent in
      guard let list: StalePartList = (dependent as? FormulaPart)?.list else { return [dependent] }
      return seen.insert(ObjectIdentifier(list)).inserted ? list.dependents() : []
    }
  }
}
