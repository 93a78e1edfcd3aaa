import Synchronization

/// An observer of any path that is more than one stored property: nested, computed, subscripted or a string.
///
/// It keeps no value between changes. Before an input is stored it reads the old value, and afterwards the new one.
/// Atomic properties and cached values give no such warning, so over those it remembers its last value instead.
///
/// If the path ends in a collection, that property is its *terminal*, and the terminal's edits are passed on as they are.
/// An arrangement's edits come through an ``EditFeed``. That can also work out the old value, which need then not be
/// remembered, so that the arrangement can change its array in place.
///
/// Unchecked because other threads reach its state only through `react` and `takeAtomicEdit`. All else is caused by
/// properties that are as thread-safe as plain ones, which makes it the user's part to keep their writes apart.
class PathObserver: Reaction, @unchecked Sendable {
  /// What the change that the observer has been warned of will be heard as.
  private enum Expectation {
    case nothing
    /// Only the terminal is changing, and that may turn out to be an edit.
    case edit
    case setting
  }

  private struct QueuedEdit {
    let edit: Edit<Any>
    /// The whole collection after the edit, if the observer has to remember it.
    let result: Any?
  }

  /// An initial value is read again until no other thread writes in the middle of it. Those writers are soon slowed down.
  private static var maximumInitialReads: Int { 1_000 }

  let root: WeakHandle
  let outer: OuterEffect? = Scheduler.withCurrent(OuterEffect.init)
  @exclusivity(unchecked) private var values: Callback<PathStep>
  @exclusivity(unchecked) private var ending: PathEnding?
  @exclusivity(unchecked) private var terminal: ObjectIdentifier?
  /// Whether reading the same inputs again is sure to find the same terminal.
  @exclusivity(unchecked) private var isTerminalSettled: Bool = false
  /// Is looked for when a step after the first is written, and forgotten when the inputs change.
  @exclusivity(unchecked) private var storedPath: StoredPath?
  @exclusivity(unchecked) private var hasSoughtStoredPath: Bool = false
  @exclusivity(unchecked) private var expectation: Expectation = .nothing
  @exclusivity(unchecked) private var hasOldValue: Bool = false
  /// Edits that are still to be sent. They all came before any change that has marked the observer. Over an atomic
  /// property, the graph lock guards them.
  @exclusivity(unchecked) private var edits: [QueuedEdit] = []
  /// Set while the terminal is an arrangement.
  @exclusivity(unchecked) private var feed: EditFeed?
  /// See `deferUntilCurrent`. The graph lock guards them.
  @exclusivity(unchecked) private var deferredActions: [() -> Void] = []
  private let hasDeferredActions: Atomic<Bool> = Atomic(false)

  init(_ request: Request, root: AnyObject, ending: PathEnding?, values: consuming Callback<PathStep>) {
    var needs: Needs = [.marks, .warning]
    if request.interest.contains(.prior) { needs.insert(.prior) }
    if request.interest.contains(.old) { needs.insert(.oldValues) }
    if ending != nil, !request.interest.contains(.wholeValues) { needs.insert(.edits) }
    if needs.contains(.edits), request.interest.contains(.wholeEdits) { needs.insert(.combinedEdits) }
    let handle = WeakHandle(root)
    (self.root, self.ending) = (handle, ending)
    self.values = values
    super.init(request, root: handle, needs: needs)
  }

  private var remembers: Bool {
    guard needs.contains(.oldValues), !traits.isDisjoint(with: [.shared, .cached]) else { return false }
    return feed == nil || traits.contains(.shared) || needs.contains(.prior)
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
      if terminal != nil { _ = takeArrangementEdit(from: root, on: scheduler) }
    }
    return reservation
  }

  func start(from root: AnyObject) {
    finishChange(subscription.interest.contains(.initial) ? .initial : nil, from: root)
  }

  // MARK: - Before a change

  override func sendPrior(for input: Node, edit: KeyValueChange<Any>?, on scheduler: Scheduler) {
    withRoot(on: scheduler) { root in
      guard expectation == .nothing, delivery.claim(for: scheduler) else { return }
      runClaimed(on: scheduler) {
        guard withGraphLock({ edits.isEmpty }) else { return }
        if let edit, state.isClean, terminal == ObjectIdentifier(input) { return values(root, .sendEdit(edit)) }
        readOldValue(from: root)
        finishChange(.prior, from: root)
      }
    }
  }

  override func inputWillChange(_ input: Node, _ opening: OpenChange.Opening, on scheduler: Scheduler) {
    let opening: OpenChange.Opening = opening.seen(takingCombinedEdits: needs.contains(.combinedEdits))
    withRoot(on: scheduler) { root in
      if _slowPath(expectation == .edit), needs.contains(.combinedEdits) {
        if opening == .laterKeptEdit, terminal == ObjectIdentifier(input) { return }
        takeValueBeforeKeptEdits(from: root)
      }
      if terminal == ObjectIdentifier(input) {
        if opening != .nested, opening != .laterKeptEdit {
          expectation = opening != .write && expectation == .nothing && state.isClean ? .edit : .setting
        }
      } else if expectation != .edit || ending?.isSingleStep != true {
        // A path of one step has no links, so this other input can only be the state behind an announced property.
        expectation = .setting
      }
      // Over an atomic input, another thread may be running the observer just now.
      if !traits.contains(.shared), !hasSoughtStoredPath, firstInput?.hasSource(input) == false {
        seekStoredPath(from: root)
      }
      guard expectation != .edit || opening != .edit else { return }
      readOldValue(from: root, unwritten: opening == .nested || opening == .laterKeptEdit ? nil : input)
    }
  }

  /// A batch has edited the terminal, for which no old value was taken, and is now about to do something else.
  @inline(never)
  private func takeValueBeforeKeptEdits(from root: AnyObject) {
    guard !hasOldValue else { return }
    // The read takes back an edit that is only staged.
    readOldValue(from: root)
    let edited: Property? = inputs { _, input in ObjectIdentifier(input) == terminal }.first?.asProperty
    if let edited, let old: Any = edited.openChange?.erasedValueBeforeEdits(of: edited) { values(root, .remember(old)) }
  }

  /// Another property may be written during the mutation, when no path over both can be read.
  override func inputIsMutatedSilently(_ isUnderWay: Bool, on scheduler: Scheduler) {
    withRoot(on: scheduler) { root in
      guard state.isClean, expectation == .nothing else { return }
      if isUnderWay { readOldValue(from: root) } else { finishChange(nil, from: root) }
    }
  }

  override func didGainAnnouncedInput(_ input: KeyedProperty, on scheduler: Scheduler) {
    super.didGainAnnouncedInput(input, on: scheduler)
    withRoot(on: scheduler) { root in
      guard needs.contains(.edits), ending?.isEnd(input, from: root) == true else { return }
      (terminal, isTerminalSettled) = (ObjectIdentifier(input), false)
    }
  }

  // MARK: - After a change

  override func inputDidEdit(_ input: Node, _ edit: Edit<Any>, on scheduler: Scheduler) {
    withRoot(on: scheduler) { root in
      // A remembered value would miss the edit.
      guard expectation == .edit, terminal == ObjectIdentifier(input), !remembers else { return }
      let isQueued: Bool = withGraphLock {
        guard state != .running, !traits.contains(.shared) else { return false }
        edits.append(QueuedEdit(edit: edit, result: nil))
        state = traits.contains(.cached) ? .check : .clean
        return true
      }
      guard isQueued else { return }
      expectation = .nothing
      finishChange(nil, from: root)
    }
  }

  override func takeAtomicEdit(of input: Node, _ edit: Edit<Any>, result: Any?) -> Bool {
    guard state.isClean, terminal == ObjectIdentifier(input), result != nil || !remembers else { return false }
    edits.append(QueuedEdit(edit: edit, result: remembers ? result : nil))
    return true
  }

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    guard let root: AnyObject = root.object else { return subscription.end() }
    if outer?.holdsBack(self) == true { return }
    catchUp(from: root, isDropped: isDropped, on: scheduler)
    runDeferredActions()
  }

  @inline(__always)
  private func catchUp(from root: AnyObject, isDropped: Bool, on scheduler: Scheduler) {
    // A path whose input is in mid-change is normally read all the same, to see whether it still passes through that
    // property. But that would lose the chance of an edit, and would not notice an announcement.
    let isWaiting: Bool = hasOpenAnnouncedInput || (expectation == .edit && hasOpenInput)
    if isWaiting { askToBeListedAgain() }
    // Before the edits are taken, since none is added from here on.
    let hasChanged: Bool = !isWaiting && mustRun(on: scheduler)
    if terminal != nil { sendQueuedEdits(isDropped: isDropped, from: root) }
    guard hasChanged else { return }

    scheduler.beginHold()
    let reading: Reading = readNewValue(from: root, on: scheduler)
    expectation = reading == .incomplete ? .setting : .nothing
    if reading == .consistent, terminal != nil || feed != nil {
      return endHoldAndSendCollection(isDropped: isDropped, from: root, on: scheduler)
    }
    scheduler.endHold {
      if reading == .consistent { return finishChange(isDropped ? nil : .stored, from: root) }
      values(root, .forgetNew)
      skipRun()
    }
  }

  /// Out of line, since even an edit that is nil would slow the change of every other path.
  @inline(never)
  private func endHoldAndSendCollection(isDropped: Bool, from root: AnyObject, on scheduler: Scheduler) {
    let edit: Edit<Any>? = takeArrangementEdit(from: root, on: scheduler)
    scheduler.endHold {
      guard let edit else { return finishChange(isDropped ? nil : .stored, from: root) }
      finishChange(nil, from: root)
      send(edit, isDropped: isDropped, from: root)
    }
  }

  override func didEnd() {
    feed?.stop()
    (ending, edits, feed, deferredActions) = (nil, [], nil, [])
    values.release()
  }

  /// Runs `action` after the change that is on its way. Returns false if there is none.
  func deferUntilCurrent(_ action: @escaping () -> Void) -> Bool {
    withGraphLock {
      guard !state.isClean || !edits.isEmpty else { return false }
      deferredActions.append(action)
      hasDeferredActions.store(true, ordering: .relaxed)
      return true
    }
  }

  @inline(__always)
  final func runDeferredActions() {
    guard _slowPath(hasDeferredActions.load(ordering: .relaxed)) else { return }
    let actions: [() -> Void] = withGraphLock {
      guard state.isClean, edits.isEmpty else { return [] }
      hasDeferredActions.store(false, ordering: .relaxed)
      return exchange(&deferredActions, with: [])
    }
    for action in actions { action() }
  }

  // MARK: - Steps

  /// Returns the change that has just been read, if it was one edit of an arrangement. Otherwise it is a setting, and this
  /// supplies its old value if the feed was standing in for that.
  private func takeArrangementEdit(from root: AnyObject, on scheduler: Scheduler) -> Edit<Any>? {
    guard traits.contains(.cached) || feed != nil else { return nil }
    var version: Version = .initial
    let arrangement: Node? = inputs { edge, input in
      guard ObjectIdentifier(input) == terminal, input.role == .cached, input.traits.contains(.editable) else {
        return false
      }
      version = edge.version
      return true
    }.first
    if let arrangement, let edits: [Edit<Any>] = feed?.takeEdits(of: arrangement, upTo: version, counts: 1...1) {
      return edits[0]
    }
    let needsOld: Bool = needs.contains(.oldValues)
    if needsOld, let old: Any = feed?.valueBeforeEdits(on: scheduler) { values(root, .remember(old)) }
    feed?.stop()
    feed = arrangement.map { EditFeed(of: $0, after: version, keepsOldValue: needsOld) }
    return nil
  }

  private func sendQueuedEdits(isDropped: Bool, from root: AnyObject) {
    func take() -> [QueuedEdit] { edits.isEmpty ? [] : exchange(&edits, with: []) }
    for queued in traits.contains(.shared) ? withGraphLock(take) : take() {
      if let result: Any = queued.result { values(root, .remember(result)) }
      send(queued.edit, isDropped: isDropped, from: root)
    }
  }

  private func send(_ edit: Edit<Any>, isDropped: Bool, from root: AnyObject) {
    edit.forEachNotification(for: subscription.interest) {
      if !isDropped, !subscription.hasEnded { values(root, .sendEdit($0)) }
    }
  }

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

  private func findTerminal(in recording: Recording, from root: AnyObject) {
    let mayHaveTerminal: Bool = needs.contains(.edits) && recording.traits.contains(.editable)
    terminal = mayHaveTerminal ? ending?.terminal(in: recording, of: self, from: root).map(ObjectIdentifier.init) : nil
    isTerminalSettled = !mayHaveTerminal || (!recording.endsInRepeat && ending?.isFixed == true)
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
  private func readOldValue(from root: AnyObject, unwritten: Node? = nil) {
    guard needs.contains(.oldValues), !exchange(&hasOldValue, with: true) else { return }
    if let end: StoredEnd = storedPath?.end(unwritten: unwritten) { return values(root, .takeOld(end)) }
    peek { values(root, .readOld) }
  }

  /// Hands the values to the handler, unless `phase` is nil, and forgets those that are not to be remembered.
  @inline(__always)
  private func finishChange(_ phase: ChangePhase?, from root: AnyObject) {
    hasOldValue = remembers || feed != nil
    values(root, .finish(subscription.hasEnded ? nil : phase, remembering: remembers))
  }

  @inline(__always)
  private func withRoot(on scheduler: Scheduler, _ body: (AnyObject) -> Void) {
    subscription.callHandler(on: scheduler) {
      if let root: AnyObject = root.object { body(root) } else { subscription.end() }
    }
  }
}
