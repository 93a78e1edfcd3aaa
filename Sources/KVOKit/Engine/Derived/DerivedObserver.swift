/// An observer of any path that is more than one stored property: nested, computed, subscripted or a string.
///
/// It keeps no value between changes. Before a dependency is stored it reads the old value; afterwards it reads the new
/// one, and links itself to whatever that read touched. Atomic properties give no such warning, so over them it
/// remembers its last value instead.
///
/// Unchecked because atomic properties reach its state only through `lane`, and other properties are as thread-safe as
/// plain ones, which makes it the user's part to keep their writes apart.
final class DerivedObserver<Value>: Dependent, @unchecked Sendable {
  private let root: Weak<AnyObject>
  private let lane: Lane = Lane()
  @exclusivity(unchecked) private var path: Path<Value>?
  @exclusivity(unchecked) private var handler: ((AnyObject, KeyValueChange<Value>) -> Void)?
  @exclusivity(unchecked) private var dependencies: Dependencies = Dependencies()

  /// Edits that are still to be sent. They all came before the change that `isStale` stands for.
  @exclusivity(unchecked) private var edits: [KeyValueChange<Value>] = []
  @exclusivity(unchecked) private var isStale: Bool = false
  /// The value before the change, while stale; over atomic properties, always.
  @exclusivity(unchecked) private var oldValue: Value?
  /// Whether nothing but one open change of the terminal property made this stale, which may yet prove to be an edit.
  @exclusivity(unchecked) private var awaitsEdit: Bool = false
  @exclusivity(unchecked) private var isBeingRead: Bool = false

  init(
    _ request: Request, root: AnyObject, path: Path<Value>,
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) {
    self.root = Weak(root)
    self.path = path
    self.handler = handler
    super.init(request)
  }

  override var isActive: Bool { !hasEnded && root.object != nil }

  /// Links the observer to what the first read touched. Changes wait until the attachment is completed.
  func attach(to recorder: Recorder, value: Value, on scheduler: Scheduler) -> Attachment<Value> {
    let turn: Lane.Reservation = lane.reserve(for: scheduler)
    ifActive { relink(to: recorder, value: value, on: scheduler) }
    return Attachment(subscription: self, initial: (lane, turn, value))
  }

  // MARK: - Before a change

  override func sendPrior(through link: Link, edit: KeyValueChange<Any>?, on scheduler: Scheduler) {
    whileAlive(on: scheduler) { root in
      guard !isStale, edits.isEmpty, lane.claim(for: scheduler) else { return }
      lane.runClaimed(on: scheduler) {
        if let edit, hearsEdits(through: link) { return send(edit.map { $0 as? Value }, from: root) }
        send(KeyValueChange(phase: .prior, old: oldValue ?? readOldValue(root, on: scheduler), new: nil), from: root)
      }
    }
  }

  override func willChange(through link: Link, _ opening: Source.Opening, on scheduler: Scheduler) {
    whileAlive(on: scheduler) { root in
      // Getters that write would otherwise wake themselves, or each other, for ever.
      if scheduler.reading.isReading, isBeingRead || link.isWrittenByGetter { return }
      if link === dependencies.terminal {
        if opening != .nested { awaitsEdit = !isStale && hearsEdits(through: link) }
      } else if path?.shape?.isSingleStep != true {
        // With a single step there are no links, and this can only be the state behind an announced property.
        awaitsEdit = false
      }
      isStale = true
      if oldValue == nil, !(awaitsEdit && opening == .edit) { oldValue = readOldValue(root, on: scheduler) }
    }
  }

  override func adopt(_ source: KeyedSource, ifDependingOn properties: [PropertyObservers]) {
    ifActive {
      let own: Set<ObjectIdentifier> = Set(dependencies.links.map { ObjectIdentifier($0.list) })
      guard !own.contains(ObjectIdentifier(source.observers)),
        properties.allSatisfy({ own.contains(ObjectIdentifier($0)) })
      else { return }
      dependencies.addTemporary(Link(from: source, to: self), isTerminal: path?.shape.map(source.isEnd) ?? false)
    }
  }

  // MARK: - After a change

  override func didEdit(through link: Link, steps: [KeyValueChange<Any>]) {
    ifActive {
      // A remembered last value would miss the edit.
      guard awaitsEdit, link === dependencies.terminal, !dependencies.includeAtomic || !interest.contains(.old)
      else { return }
      edits += steps.map { $0.map { $0 as? Value } }
      (isStale, awaitsEdit, oldValue) = (false, false, nil)
    }
  }

  override func didChange(through link: Link, edit: AtomicEdit?, isDropped: Bool, on scheduler: Scheduler) {
    if !isDropped, edit == nil, lane.claim(for: scheduler) {
      return lane.runClaimed(on: scheduler) { catchUp(isDropped: false, on: scheduler) }
    }
    lane.enqueue(on: scheduler) { [self] scheduler, isDroppedHere in
      if let edit, !isDropped, !isDroppedHere, forward(edit, through: link, on: scheduler) { return }
      catchUp(isDropped: isDropped || isDroppedHere, on: scheduler)
    }
    scheduler.settle()
  }

  /// Sends whatever is pending. Several routes may lead here from one write; only the first finds anything to do.
  private func catchUp(isDropped: Bool, on scheduler: Scheduler) {
    whileAlive(on: scheduler) { root in
      let isOutOfDate: Bool = isStale || dependencies.haveMoved()
      if !edits.isEmpty {
        for edit in exchange(&edits, with: []) where !isDropped { send(edit, from: root) }
      }
      guard isOutOfDate, !dependencies.areChanging, let read: (AnyObject) -> Value = path?.read else { return }

      let old: Value? = oldValue.take()
      (isStale, awaitsEdit, isBeingRead) = (false, false, true)
      func readPath() -> Value { read(root) }
      let new: Value = scheduler.record(readPath) { value, recorder in
        isBeingRead = false
        relink(to: recorder, value: value, on: scheduler)
        return value
      }
      if !isDropped { send(KeyValueChange(old: old, new: new), from: root) }
      scheduler.settle()
    }
  }

  /// Sends an atomic edit as it is, if it is the very next thing that happened to the path.
  private func forward(_ edit: AtomicEdit, through link: Link, on scheduler: Scheduler) -> Bool {
    var isForwarded: Bool = false
    whileAlive(on: scheduler) { root in
      guard hearsEdits(through: link), link.version &+ 1 == edit.version, !isStale,
        !dependencies.haveMoved(ignoring: link), edit.result != nil || !interest.contains(.old)
      else { return }
      (link.version, isForwarded) = (edit.version, true)
      if interest.contains(.old) { oldValue = edit.result.flatMap { $0 as? Value } }
      for step in edit.steps { send(step.map { $0 as? Value }, from: root) }
    }
    return isForwarded
  }

  // MARK: - Ending

  override func sourceDidClose() {
    if root.object == nil { end() }
  }

  override func releaseHandler() {
    dependencies.removeAll()
    (path, handler, edits, oldValue) = (nil, nil, [], nil)
  }

  // MARK: - Steps

  private func relink(to recorder: Recorder, value: Value, on scheduler: Scheduler) {
    let hasNewLinks: Bool = dependencies.update(from: recorder, path: path?.shape, for: self)
    if dependencies.includeAtomic, interest.contains(.old) { oldValue = value }
    // A write between the read and the new link found nobody to tell.
    if hasNewLinks, dependencies.haveMoved() {
      lane.enqueue(on: scheduler) { [self] scheduler, isDropped in catchUp(isDropped: isDropped, on: scheduler) }
    }
  }

  private func hearsEdits(through link: Link) -> Bool {
    link === dependencies.terminal && !interest.contains(.wholeValues)
  }

  private func readOldValue(_ root: AnyObject, on scheduler: Scheduler) -> Value? {
    guard interest.contains(.old), let read: (AnyObject) -> Value = path?.read else { return nil }
    isBeingRead = true
    defer { isBeingRead = false }
    return scheduler.peek { read(root) }
  }

  private func send(_ change: KeyValueChange<Value>, from root: AnyObject) {
    if !hasEnded { handler?(root, change.trimmed(to: interest)) }
  }

  @inline(__always)
  private func whileAlive(on scheduler: Scheduler, _ body: (AnyObject) -> Void) {
    guard let root: AnyObject = root.object else { return end() }
    callHandler(on: scheduler) { body(root) }
  }
}
