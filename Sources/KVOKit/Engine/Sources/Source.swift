import Synchronization

/// Something that can be observed: the state that a property gains when it is first touched by an observation.
///
/// Every change that is more than a plain store is *open* for a while: a will/did bracket, an in-place mutation, a batch.
/// Changes that overlap make one, which is published when the last of them closes. This class keeps that count and tells
/// the linked paths; ``StoredProperty`` adds the values for direct observers.
///
/// Unchecked because its mutable state is as thread-safe as the property itself. ``AtomicProperty`` uses none of it.
@usableFromInline
package class Source: SerialDelivery, @unchecked Sendable {
  @usableFromInline
  enum Kind {
    case stored, editable, atomic, keyed
  }

  @usableFromInline
  enum Opening {
    case write
    /// A change that is known to be an edit, so that most observers need no old value.
    case edit
    /// A change that is announced by hand.
    case announcement
    /// A change within one that is already open.
    case nested
  }

  /// Which property of which class this is.
  @usableFromInline
  final class Identity: Sendable {
    // Never mutated, and only compared.
    @usableFromInline nonisolated(unsafe) let shape: KeyPathShape
    /// If so, reading the property does not simply give what is stored.
    let isOverridden: Bool
    let owner: ObjectIdentifier

    /// - Parameter owner: Its static type must be the class that declares the property.
    @usableFromInline
    init<Owner: AnyObject>(_ keyPath: AnyKeyPath, of owner: Owner) {
      shape = KeyPathShape(keyPath)
      isOverridden = shape.isOverridden(from: Owner.self, in: type(of: owner))
      self.owner = ObjectIdentifier(owner)
    }

    init(computed shape: KeyPathShape, of owner: AnyObject) {
      (self.shape, isOverridden, self.owner) = (shape, false, ObjectIdentifier(owner))
    }
  }

  @usableFromInline let observers: PropertyObservers
  /// Tells the subclass at the cost of a comparison, where `as?` would call into the runtime. Set as it is created.
  @usableFromInline @exclusivity(unchecked) final var kind: Kind
  /// See ``Recorder``.
  let stamp: Atomic<UInt64> = Atomic(0)
  /// Lazy because an atomic property has a source before any getter has told it its key path.
  let identity: LazyReference<Identity> = LazyReference()
  let listenerAdapter: LazyReference<ListenerAdapter> = LazyReference()

  @exclusivity(unchecked) private(set) var openChanges: Int = 0
  /// Changes that are about to open. Like open ones, they keep the source from being abandoned.
  @exclusivity(unchecked) private(set) var priorsUnderWay: Int = 0
  /// Whether the open change has grown beyond the edit that it began as.
  @usableFromInline @exclusivity(unchecked) final var isMerged: Bool = false
  @exclusivity(unchecked) private var isInBatch: Bool = false
  /// Whether the open change has direct observers. Without them it needs no values, and no generic code.
  @exclusivity(unchecked) private var hasDirectAudience: Bool = false
  @exclusivity(unchecked) var stagedEdit: StagedEdit?
  @exclusivity(unchecked) var announcements: [Announcement] = []

  /// A snapshot of the observers that belongs to whoever has claimed the lane, so that delivery takes no lock.
  @usableFromInline @exclusivity(unchecked) final var recipients: Snapshot = Snapshot()

  @usableFromInline
  init(_ kind: Kind) {
    observers = PropertyObservers(isAtomic: kind == .atomic)
    self.kind = kind
  }

  deinit {
    // A bracket that is still open will never be closed.
    observers.isChanging = false
    observers.close()
  }

  final var ownerAddress: ObjectIdentifier? { identity.unretained?._withUnsafeGuaranteedRef { $0.owner } }

  final var isKeyed: Bool { kind == .keyed }

  @usableFromInline
  final func identified(as identity: Identity) -> Self {
    _ = self.identity.storeIfNil(identity)
    return self
  }

  final func isEnd(of path: KeyPathShape) -> Bool {
    identity.unretained?._withUnsafeGuaranteedRef { !$0.isOverridden && path.ends(in: $0.shape) } ?? false
  }

  /// Called by a getter while reads are being watched.
  @usableFromInline
  final func noteRead(of owner: AnyObject) {
    stagedEdit?.noteRead()
    let version: UInt = observers.version.load(ordering: .relaxed)
    Scheduler.withCurrent { $0.record(self, of: owner, version: version) }
  }

  // MARK: - Opening a change

  /// Sends the prior notifications for a change that is about to open, unless the change will have to wait.
  @usableFromInline
  final func sendPriors(from owner: AnyObject, edit: @autoclosure () -> KeyValueChange<Any>?, on scheduler: Scheduler) {
    guard observers.needs.contains(.prior), scheduler.canDeliverPrior, claim(for: scheduler) else { return }
    let edit: KeyValueChange<Any>? = openChanges == 0 && scheduler.openBatches == 0 ? edit()?.asPrior : nil
    priorsUnderWay += 1
    defer { priorsUnderWay -= 1 }
    runClaimed(on: scheduler) {
      for subscription in observers.snapshot where subscription.interest.contains(.prior) {
        if let link: Link = subscription.asLink {
          link.dependent.sendPrior(through: link, edit: edit, on: scheduler)
        } else {
          sendPrior(to: subscription, from: owner, edit: edit, on: scheduler)
        }
      }
    }
  }

  /// Lets the observers take their old values. The caller must close the change.
  @usableFromInline
  final func openChange(of owner: AnyObject, as kind: Opening = .write, on scheduler: Scheduler) {
    // Writes inside an announced edit are what carry it out. Anything else inside a change adds to it.
    isMerged = openChanges > 0 && (isMerged || kind != .write)
    var opening: Opening = openChanges > 0 ? .nested : kind
    if scheduler.openBatches > 0, !isInBatch {
      scheduler.batch.append((self, Weak(owner)))
      (isInBatch, isMerged) = (true, true)
      openChanges += 1
      if opening == .edit { opening = .write }
    }
    openChanges += 1
    observers.isChanging = true
    observers.countWrite()
    scheduler.recordWrite(to: observers)

    if observers.needs.contains(.directDelivery) {
      hasDirectAudience = true
      takeOldValue(from: owner, opening)
    }
    guard observers.needs.contains(.links) else { return }
    scheduler.holdingChanges {
      forEachLink { $0.dependent.willChange(through: $0, of: owner, opening, on: scheduler) }
    }
  }

  // MARK: - Closing a change

  /// Publishes the change if this was the last that was open.
  ///
  /// - Parameters:
  ///   - owner: Nil if the object has died.
  ///   - steps: What the change did, if it was a collection edit.
  final func closeChange(of owner: AnyObject?, steps: ErasedSteps? = nil, on scheduler: Scheduler) {
    openChanges -= 1
    if openChanges == 0 {
      observers.isChanging = false
      let steps: ErasedSteps? = isMerged ? nil : steps
      if let steps, observers.needs.contains(.links) {
        let changes: [ErasedChange] = steps.changes
        forEachLink { $0.dependent.didEdit(through: $0, steps: changes, on: scheduler) }
      }
      if exchange(&hasDirectAudience, with: false) {
        publishChange(of: owner, steps: steps, on: scheduler)
      } else {
        publishToLinks(of: owner, on: scheduler)
      }
    }
    scheduler.settle()
  }

  final func leaveBatch(owner: AnyObject?, on scheduler: Scheduler) {
    isInBatch = false
    closeChange(of: owner, on: scheduler)
  }

  private func publishToLinks(of owner: AnyObject?, on scheduler: Scheduler) {
    guard scheduler.canDeliver, claimAsOnlyWriter(for: scheduler) else {
      return enqueue(on: scheduler) { [self] in notifyLinks(ChangeNotice(isDropped: $1), on: $0) }
    }
    runClaimed(on: scheduler) { notifyLinks(ChangeNotice(owner: owner), on: scheduler) }
  }

  @inline(__always)
  final func forEachLink(_ body: (Link) -> Void) {
    // While the lane is idle, the one writer may use its snapshot. It keeps a copy, since `body` runs the user's getters.
    if isIdle { refreshRecipients() }
    let members: ContiguousArray<Subscription> = isIdle ? recipients.members : observers.snapshot
    members.forEachUnretained { if $0.interest.contains(.link) { body(unsafeDowncast($0, to: Link.self)) } }
  }

  // MARK: - For sources with direct observers

  func sendPrior(to observer: Subscription, from owner: AnyObject, edit: KeyValueChange<Any>?, on scheduler: Scheduler)
  {}

  func takeOldValue(from owner: AnyObject, _ opening: Opening) {}

  func publishChange(of owner: AnyObject?, steps: ErasedSteps?, on scheduler: Scheduler) {}

  /// Runs `body` while no other thread can write. Only an atomic property has to do anything for that.
  func excludingWrites(_ body: () -> Attachment) -> Attachment {
    body()
  }

  // MARK: - Announcing by hand

  /// Where each bracket that is still open was opened.
  var openBrackets: [CallSite] { announcements.map(\.site) }

  func beginAnnouncement(_ announcement: Announcement, of owner: AnyObject, on scheduler: Scheduler) {
    openChange(of: owner, as: .announcement, on: scheduler)
    announcements.append(announcement)
    scheduler.settle()
  }

  /// Returns false if no announcement is open.
  func endAnnouncement(of owner: AnyObject, on scheduler: Scheduler, steps: (Announcement) -> ErasedSteps?) -> Bool {
    guard let announcement: Announcement = announcements.popLast() else { return false }
    closeChange(of: owner, steps: openChanges == 1 && !isMerged ? steps(announcement) : nil, on: scheduler)
    return true
  }
}

extension Subscription {
  final var asLink: Link? { interest.contains(.link) ? unsafeDowncast(self, to: Link.self) : nil }
}
