import Synchronization

/// An observer of any path that is more than one stored property: nested, computed, subscripted or a string.
///
/// It keeps no value between changes. Before an input is stored it reads the old value, and afterwards the new one.
/// Atomic properties and cached values give no such warning, so over those it remembers its last value instead.
///
/// `PathObserver+Edits.swift` has what it does for a path that ends in a collection.
///
/// Unchecked because other threads reach its state only through `react`. All else is caused by properties that are as
/// thread-safe as plain ones, which makes it the user's part to keep their writes apart.
class PathObserver: Reaction, @unchecked Sendable {
  /// An initial value is read again until no other thread writes in the middle of it. Those writers are soon slowed down.
  private static var maximumInitialReads: Int { 1_000 }

  let root: WeakHandle
  let outer: OuterEffect? = Scheduler.withCurrent(OuterEffect.init)
  @exclusivity(unchecked) final var values: Callback<PathStep>
  @exclusivity(unchecked) final var ending: PathEnding?
  @exclusivity(unchecked) final var terminal: ObjectIdentifier?
  /// Whether reading the same inputs again is sure to find the same terminal.
  @exclusivity(unchecked) final var isTerminalSettled: Bool = false
  /// Is looked for when a step after the first is written, and forgotten when the inputs change.
  @exclusivity(unchecked) private var storedPath: StoredPath?
  @exclusivity(unchecked) private var hasSoughtStoredPath: Bool = false
  /// Whether the change that is on its way has begun with a warning.
  @exclusivity(unchecked) private(set) final var isWarned: Bool = false
  @exclusivity(unchecked) private var hasOldValue: Bool = false
  /// Is made when the path first has a terminal.
  @exclusivity(unchecked) final var feed: EditFeed?
  /// A live collection changes when it is read, so only the feed can tell its old value.
  @exclusivity(unchecked) final var endsInLiveCollection: Bool = false
  /// See `deferUntilCurrent`. The graph lock guards them.
  @exclusivity(unchecked) private var deferredActions: [() -> Void] = []
  private let hasDeferredActions: Atomic<Bool> = Atomic(false)

  init(_ request: Request, root: AnyObject, ending: PathEnding?, values: consuming Callback<PathStep>) {
    var needs: Needs = [.marks, .warning]
    if request.interest.contains(.prior) { needs.insert(.prior) }
    if request.interest.contains(.old) { needs.insert(.oldValues) }
    let handle = WeakHandle(root)
    (self.root, self.ending) = (handle, ending)
    self.values = values
    super.init(request, root: handle, needs: needs)
  }

  private var remembers: Bool {
    guard needs.contains(.oldValues), !traits.isDisjoint(with: [.shared, .cached]) else { return false }
    return !endsInLiveCollection || traits.contains(.shared) || needs.contains(.prior)
  }

  /// Makes the first read's nodes the inputs. Changes wait until the returned reservation has been taken.
  func attach(to recording: Recording, from root: AnyObject, on scheduler: Scheduler) -> Reservation {
    let reservation: Reservation = reserve(for: scheduler)
    subscription.ifActive {
      beginRun(on: scheduler)
      findTerminal(in: recording, from: root)
      var reading: Reading = finishRun(recording, on: scheduler)
      for _ in 1..<Self.maximumInitialReads {
        guard reading == .torn, mustRun(waitsForClose: false, on: scheduler) else { break }
        reading = readNewValue(from: root, on: scheduler)
      }
      if terminal != nil { restartFeed(on: terminalAsRead) }
    }
    return reservation
  }

  func start(from root: AnyObject) {
    // Inside its bracket, a computed property changes with no further warning.
    let isUnwarned: Bool = needs.contains(.oldValues) && traits.isSuperset(of: [.keyed, .open])
    finishChange(subscription.interest.contains(.initial) ? .initial : nil, keepingValue: isUnwarned, from: root)
  }

  // MARK: - Before a change

  override func sendPrior(for input: Node, edit: KeyValueChange<Any>?, on scheduler: Scheduler) {
    withRoot(on: scheduler) { root in
      guard !isWarned, delivery.claim(for: scheduler) else { return }
      runClaimed(on: scheduler) {
        if let edit, state.isClean, terminal == ObjectIdentifier(input) {
          return values(root, .sendEdit(BoxedEdit(edit)))
        }
        readOldValue(from: root, on: scheduler)
        finishChange(.prior, from: root)
      }
    }
  }

  override func inputWillChange(_ input: Node, _ opening: OpenChange.Opening, on scheduler: Scheduler) {
    withRoot(on: scheduler) { root in
      // Over an atomic input, another thread may be running the observer just now.
      if !traits.contains(.shared), !hasSoughtStoredPath, firstInput?.hasSource(input) == false {
        seekStoredPath(from: root)
      }
      if _slowPath(feed != nil) {
        collectionWillChange(at: input, opening, from: root, on: scheduler)
      } else {
        readOldValue(from: root, unwritten: opening.isFirst ? input : nil, on: scheduler)
      }
      isWarned = true
    }
  }

  /// Another property may be written during the mutation, when no path over both can be read.
  override func inputIsMutatedSilently(_ isUnderWay: Bool, on scheduler: Scheduler) {
    withRoot(on: scheduler) { root in
      guard state.isClean, !isWarned, !endsInLiveCollection else { return }
      if isUnderWay { readOldValue(from: root, on: scheduler) } else { finishChange(nil, from: root) }
    }
  }

  override func didGainAnnouncedInput(_ input: KeyedProperty, on scheduler: Scheduler) {
    super.didGainAnnouncedInput(input, on: scheduler)
    withRoot(on: scheduler) { followIfTerminal(input, from: $0) }
  }

  // MARK: - After a change

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    guard let root: AnyObject = root.object else { return subscription.end() }
    if outer?.holdsBack(self) == true { return }
    catchUp(from: root, isDropped: isDropped, on: scheduler)
    runDeferredActions()
  }

  @inline(__always)
  private func catchUp(from root: AnyObject, isDropped: Bool, on scheduler: Scheduler) {
    // A path whose input is in mid-change is normally read all the same, to see whether it still passes through that
    // property. But that would not notice an announcement.
    if hasOpenAnnouncedInput { return askToBeListedAgain() }
    guard mustRun(on: scheduler) else { return }

    scheduler.beginHold()
    let reading: Reading = readNewValue(from: root, on: scheduler)
    isWarned = reading == .incomplete
    if reading == .consistent, terminal != nil || feed != nil {
      return endHoldAndSendCollection(isDropped: isDropped, from: root, on: scheduler)
    }
    scheduler.endHold {
      if reading == .consistent { return finishChange(isDropped ? nil : .stored, from: root) }
      values(root, .forgetNew)
      skipRun()
    }
  }

  override func didEnd() {
    feed?.stop()
    (ending, feed, deferredActions) = (nil, nil, [])
    values.release()
  }

  /// Runs `action` after the change that is on its way. Returns false if there is none.
  func deferUntilCurrent(_ action: @escaping () -> Void) -> Bool {
    withGraphLock {
      guard !state.isClean else { return false }
      deferredActions.append(action)
      hasDeferredActions.store(true, ordering: .relaxed)
      return true
    }
  }

  @inline(__always)
  final func runDeferredActions() {
    guard _slowPath(hasDeferredActions.load(ordering: .relaxed)) else { return }
    let actions: [() -> Void] = withGraphLock {
      guard state.isClean else { return [] }
      hasDeferredActions.store(false, ordering: .relaxed)
      return exchange(&deferredActions, with: [])
    }
    for action in actions { action() }
  }

  // MARK: - Steps

  @inline(__always)
  private func readNewValue(from root: AnyObject, on scheduler: Scheduler) -> Reading {
    if let storedPath, !traits.contains(.open), let end: StoredEnd = storedPath.end() {
      values(root, .takeNew(end))
      storedPath.noteRead()
      state = .clean
      return .consistent
    }
    return run(mode: .calledByEngine, on: scheduler) {
      values(root, .readNew)
    } inspect: { recording in
      // A getter that answered from a cache of its own read nothing, but still depends on what filled that cache.
      guard recording.readCount > 0 else { return false }
      if recording.hasDiverged, !traits.contains(.shared) { (storedPath, hasSoughtStoredPath) = (nil, false) }
      if recording.hasDiverged || recording.endsInRepeat || !isTerminalSettled {
        findTerminal(in: recording, from: root)
      }
      return true
    }
  }

  @inline(never)
  private func seekStoredPath(from root: AnyObject) {
    guard state.isClean else { return }
    hasSoughtStoredPath = true
    guard case .keyPath(let shape) = ending, shape.isUnderstood else { return }
    storedPath = StoredPath(shape, from: root, readBy: self)
  }

  /// - Parameter unwritten: An input whose change has only just been opened.
  @inline(__always)
  final func readOldValue(from root: AnyObject, unwritten: Node? = nil, on scheduler: Scheduler) {
    guard needs.contains(.oldValues), !exchange(&hasOldValue, with: true) else { return }
    if let end: StoredEnd = storedPath?.end(unwritten: unwritten) {
      values(root, .takeOld(end))
    } else {
      peek { values(root, .readOld) }
    }
    if _slowPath(feed != nil) { takeBackEdits(from: root, on: scheduler) }
  }

  /// Hands the values to the handler, unless `phase` is nil, and forgets those that are not to be remembered.
  @inline(__always)
  final func finishChange(_ phase: ChangePhase?, keepingValue: Bool = false, from root: AnyObject) {
    hasOldValue = keepingValue || remembers
    values(root, .finish(subscription.hasEnded ? nil : phase, remembering: hasOldValue))
  }

  @inline(__always)
  private func withRoot(on scheduler: Scheduler, _ body: (AnyObject) -> Void) {
    subscription.callHandler(on: scheduler) {
      if let root: AnyObject = root.object { body(root) } else { subscription.end() }
    }
  }
}
