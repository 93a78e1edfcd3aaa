// If a path ends in a collection, that is its *terminal*, whose edits come through an ``EditFeed``. The observer passes them on if
// they are all that has happened. It takes no old value for an edit, which would make that copy the collection. Should it need
// one after all, the feed works it out.

extension PathObserver {
  private var takesEdits: Bool { ending != nil && !subscription.interest.contains(.wholeValues) }

  final func findTerminal(in recording: Recording, from root: AnyObject) {
    let mayHaveTerminal: Bool = takesEdits && recording.traits.contains(.editable)
    terminal = mayHaveTerminal ? ending?.terminal(in: recording, of: self, from: root).map(ObjectIdentifier.init) : nil
    isTerminalSettled = !mayHaveTerminal || (!recording.endsInRepeat && ending?.isFixed == true)
  }

  typealias ReadNode = (node: Node, version: Version)

  final var terminalAsRead: ReadNode? {
    var found: ReadNode?
    withGraphLock {
      forEachInput { edge, input in
        guard found == nil, ObjectIdentifier(input) == terminal, input.traits.contains(.editable) else { return }
        found = edge.source?.ifAlive().map { ($0, edge.version) }
      }
    }
    return found?.node.asProperty?.kind != .keyed || isWarnedOfEveryChange ? found : nil
  }

  /// If not, what lies behind a computed collection may change unannounced, and its edits need not be all that happens.
  private var isWarnedOfEveryChange: Bool { traits.isDisjoint(with: [.shared, .cached]) }

  /// The node of a computed collection that does not call `accessValue`, and so is not among the inputs.
  private func announcedTerminal(of root: AnyObject) -> ReadNode? {
    guard isWarnedOfEveryChange, case .keyPath(let shape) = ending else { return nil }
    return KeyedProperty.existing(for: shape, of: root).map { ($0, $0.version) }
  }

  final func restartFeed(on end: ReadNode?) {
    if feed == nil, end != nil { feed = EditFeed(keepsOldValue: needs.contains(.oldValues)) }
    feed?.restart(on: end?.node, at: end?.version ?? .initial)
    endsInLiveCollection = end?.node.role == .cached
  }

  /// For a computed property that is being announced. No read passes through it, so none could tell whether a link has led
  /// the path elsewhere, and the path must have no links.
  final func followIfTerminal(_ input: KeyedProperty, from root: AnyObject) {
    guard takesEdits, ending?.isSingleStep == true, ending?.isEnd(input, from: root) == true else { return }
    guard !endsInLiveCollection, !isWarned || terminal == ObjectIdentifier(input) else { return }
    if !isWarned { restartFeed(on: (input, input.version)) }
    (terminal, isTerminalSettled) = (ObjectIdentifier(input), false)
  }

  // MARK: - Before a change

  /// - Parameter input: The terminal, or anything else that the path reads.
  @inline(never)
  final func collectionWillChange(
    at input: Node, _ opening: OpenChange.Opening, from root: AnyObject, on scheduler: Scheduler
  ) {
    guard let feed, !endsInLiveCollection else { return }
    let isTerminal: Bool = terminal == ObjectIdentifier(input)
    if isTerminal {
      if !isWarned, state.isClean { feed.expectChange(from: input.version) }
      let combinesEdits: Bool = subscription.interest.contains(.wholeEdits)
      if opening == .edit || opening == .mergedEdit && combinesEdits && !feed.hasOutgrown(input, on: scheduler) {
        return
      }
    }
    readOldValue(from: root, unwritten: opening.isFirst ? input : nil, on: scheduler)
    if !isTerminal { feed.giveUpIfUnannounced() } else if opening == .mergedEdit { feed.giveUp() }
  }

  @inline(never)
  final func takeBackEdits(from root: AnyObject, on scheduler: Scheduler) {
    if let old: Any = feed?.valueBeforeEdits(on: scheduler) { values(root, .remember(old)) }
  }

  // MARK: - After a change

  @inline(never)
  final func endHoldAndSendCollection(isDropped: Bool, from root: AnyObject, on scheduler: Scheduler) {
    let (end, interest): (ReadNode?, Interest) = (terminalAsRead, subscription.interest)
    // A live collection that was read in the middle of a batch has several edits for what must be one notification.
    let counts: ClosedRange<Int> = 1...(endsInLiveCollection && !interest.contains(.wholeEdits) ? 1 : .max)
    let source: ReadNode? = end ?? announcedTerminal(of: root)
    let edits: [BoxedEdit]? = source.flatMap { feed?.takeEdits(of: $0.node, upTo: $0.version, counts: counts) }
    if edits == nil { readOldValue(from: root, on: scheduler) }
    if edits == nil || end == nil { restartFeed(on: end) }
    scheduler.endHold {
      finishChange(isDropped || edits != nil ? nil : .stored, from: root)
      for edit in edits?.notifications(for: interest) ?? [] where !isDropped && !subscription.hasEnded {
        values(root, .sendEdit(edit))
      }
    }
  }
}
