/// An observer of any path that is more than one stored property: nested, computed, subscripted or a string.
///
/// It keeps no value between changes. Before a dependency is stored it reads the old value; afterwards it reads the new
/// one, and links itself to whatever that read touched. Atomic properties give no such warning, so over them it
/// remembers its last value instead.
///
/// Unchecked because atomic properties reach its state only through `lane`, and other properties are as thread-safe as
/// plain ones, which makes it the user's part to keep their writes apart.
final class DerivedObserver: Dependent, @unchecked Sendable {
  private let root: WeakHandle
  private let lane: SerialDelivery = SerialDelivery()
  @exclusivity(unchecked) private var values: Callback<PathStep>
  @exclusivity(unchecked) private var shape: KeyPathShape?
  @exclusivity(unchecked) private var dependencies: Dependencies = Dependencies()

  /// Edits that are still to be sent. They all came before the change that `isStale` stands for.
  @exclusivity(unchecked) private var edits: [ErasedChange] = []
  @exclusivity(unchecked) private var isStale: Bool = false
  @exclusivity(unchecked) private var hasOldValue: Bool = false
  /// Whether nothing but one open change of the terminal property made this stale, which may yet prove to be an edit.
  @exclusivity(unchecked) private var awaitsEdit: Bool = false
  @exclusivity(unchecked) private var isBeingRead: Bool = false

  init(_ request: Request, root: AnyObject, shape: KeyPathShape?, values: consuming Callback<PathStep>) {
    self.root = WeakHandle(root)
    self.shape = shape
    self.values = values
    super.init(request)
  }

  override var isActive: Bool { !hasEnded && !root.isDead }

  private var remembers: Bool { dependencies.includeAtomic && interest.contains(.old) }

  /// Links the observer to what the first read touched. Changes wait until the returned turn has been taken.
  func attach(to recorder: Recorder, on scheduler: Scheduler) -> SerialDelivery.Turn {
    let turn: SerialDelivery.Turn = lane.reserve(for: scheduler)
    whileAlive(on: scheduler) { root in
      relink(to: recorder, on: scheduler)
      finishChange(isDropped: true, from: root)
    }
    return turn
  }

  // MARK: - Before a change

  override func sendPrior(through link: Link, edit: KeyValueChange<Any>?, on scheduler: Scheduler) {
    whileAlive(on: scheduler) { root in
      guard !isStale, edits.isEmpty, lane.claim(for: scheduler) else { return }
      lane.runClaimed(on: scheduler) {
        if let edit, hearsEdits(through: link, from: root, on: scheduler) {
          return send(ErasedChange(edit), from: root)
        }
        readOldValue(from: root, on: scheduler)
        hasOldValue = remembers
        values(root, .send(.prior, remembering: remembers))
      }
    }
  }

  override func willChange(through link: Link, of owner: AnyObject, _ opening: Source.Opening, on scheduler: Scheduler)
  {
    whileAlive(on: scheduler, owner: .passUnretained(owner)) { root in
      // Getters that write would otherwise wake themselves, or each other, for ever.
      if scheduler.isReading, isBeingRead || link.isWrittenByGetter { return }
      if dependencies.ends(in: link) {
        if opening != .nested {
          awaitsEdit = opening != .write && !isStale && hearsEdits(through: link, from: root, on: scheduler)
        }
      } else if awaitsEdit, shape?.isSingleStep != true {
        // With a single step there are no links, and this could only be the state behind an announced property.
        awaitsEdit = false
      }
      isStale = true
      if !(awaitsEdit && opening == .edit) { readOldValue(from: root, on: scheduler) }
    }
  }

  override func keepOldValue(_ isNeeded: Bool, on scheduler: Scheduler) {
    whileAlive(on: scheduler) { root in
      guard !isStale, !isBeingRead else { return }
      if isNeeded { readOldValue(from: root, on: scheduler) } else { finishChange(isDropped: true, from: root) }
    }
  }

  override func adopt(_ source: KeyedSource, ifDependingOn properties: [PropertyObservers]) {
    ifActive {
      let own: Set<ObjectIdentifier> = Set(dependencies.links.map(\.propertyID))
      guard !own.contains(ObjectIdentifier(source.observers)),
        properties.allSatisfy({ own.contains(ObjectIdentifier($0)) })
      else { return }
      dependencies.addTemporary(Link(from: source, to: self), isTerminal: shape.map(source.isEnd) ?? false)
    }
  }

  // MARK: - After a change

  override func didEdit(through link: Link, steps: [ErasedChange], on scheduler: Scheduler) {
    whileAlive(on: scheduler) { root in
      // A remembered value would miss the edit.
      guard awaitsEdit, dependencies.ends(in: link), !remembers else { return }
      edits += steps
      (isStale, awaitsEdit) = (false, false)
      finishChange(isDropped: true, from: root)
    }
  }

  override func didChange(through link: Link, _ notice: ChangeNotice, on scheduler: Scheduler) {
    let (edit, isDropped): (AtomicEdit?, Bool) = (notice.edit, notice.isDropped)
    if !isDropped, edit == nil, lane.claim(for: scheduler) {
      return lane.runClaimed(on: scheduler) { catchUp(isDropped: false, owner: notice.owner, on: scheduler) }
    }
    lane.enqueue(on: scheduler) { [self] scheduler, isDroppedHere in
      if let edit, !isDropped, !isDroppedHere, forward(edit, through: link, on: scheduler) { return }
      catchUp(isDropped: isDropped || isDroppedHere, on: scheduler)
    }
    scheduler.settle()
  }

  /// Sends whatever is pending. Several routes may lead here from one write; only the first finds anything to do.
  private func catchUp(isDropped: Bool, owner: Unmanaged<AnyObject>? = nil, on scheduler: Scheduler) {
    whileAlive(on: scheduler, owner: owner) { root in
      let isOutOfDate: Bool = isStale || dependencies.haveMoved()
      if !edits.isEmpty {
        for edit in exchange(&edits, with: []) where !isDropped { send(edit, from: root) }
      }
      guard isOutOfDate else { return }
      // While another change is open, the path is read only to see whether it still passes through that property.
      let wasChanging: Bool = dependencies.areChanging
      if wasChanging, awaitsEdit || dependencies.includeTemporary { return }

      isBeingRead = true
      func readPath() { values(root, .readNew) }
      scheduler.record(readPath) { _, recorder in relink(to: recorder, on: scheduler) }
      (isStale, awaitsEdit, isBeingRead) = (wasChanging && dependencies.areChanging, false, false)
      if isStale { values(root, .forgetNew) } else { finishChange(isDropped: isDropped, from: root) }
      scheduler.settle()
    }
  }

  /// Sends an atomic edit as it is, if it is the very next thing that happened to the path.
  private func forward(_ edit: AtomicEdit, through link: Link, on scheduler: Scheduler) -> Bool {
    var isForwarded: Bool = false
    whileAlive(on: scheduler) { root in
      guard hearsEdits(through: link, from: root, on: scheduler), link.version &+ 1 == edit.version, !isStale,
        !dependencies.haveMoved(ignoring: link), edit.result.change.newValue != nil || !remembers
      else { return }
      (link.version, isForwarded) = (edit.version, true)
      if remembers { values(root, .remember(edit.result)) }
      for step in edit.steps { send(step, from: root) }
    }
    return isForwarded
  }

  // MARK: - Ending

  override func sourceDidClose() {
    if root.isDead { end() }
  }

  override func releaseHandler() {
    dependencies.removeAll()
    (shape, edits) = (nil, [])
    values.release()
  }

  // MARK: - Steps

  private func relink(to recorder: Recorder, on scheduler: Scheduler) {
    if dependencies.isUnaffected(by: recorder) { return }
    // A write between the read and a new link found nobody to tell.
    if dependencies.update(from: recorder, path: shape, for: self), dependencies.haveMoved() {
      lane.enqueue(on: scheduler) { [self] scheduler, isDropped in catchUp(isDropped: isDropped, on: scheduler) }
    }
  }

  private func hearsEdits(through link: Link, from root: AnyObject, on scheduler: Scheduler) -> Bool {
    guard dependencies.ends(in: link), !interest.contains(.wholeValues) else { return false }
    guard let shape, let owner: ObjectIdentifier = link.owner else { return true }
    return scheduler.peek { shape.mayEnd(on: owner, from: root) }
  }

  @inline(__always)
  private func readOldValue(from root: AnyObject, on scheduler: Scheduler) {
    guard interest.contains(.old), !hasOldValue else { return }
    (hasOldValue, isBeingRead) = (true, true)
    scheduler.peek { values(root, .readOld) }
    isBeingRead = false
  }

  @inline(__always)
  private func finishChange(isDropped: Bool, from root: AnyObject) {
    hasOldValue = remembers
    values(root, isDropped || hasEnded ? .skip(remembering: remembers) : .send(.stored, remembering: remembers))
  }

  private func send(_ edit: ErasedChange, from root: AnyObject) {
    if !hasEnded { values(root, .sendEdit(edit)) }
  }

  /// - Parameter owner: The object whose property is changing. If that is the root, it saves retaining it.
  @inline(__always)
  private func whileAlive(on scheduler: Scheduler, owner: Unmanaged<AnyObject>? = nil, _ body: (AnyObject) -> Void) {
    callHandler(on: scheduler) {
      // A linked object lived at the same time as the root, so it has the root's address only if it is the root.
      if let owner, owner.toOpaque() == root.address {
        owner._withUnsafeGuaranteedRef(body)
      } else if let root: AnyObject = root.object {
        body(root)
      } else {
        end()
      }
    }
  }
}
