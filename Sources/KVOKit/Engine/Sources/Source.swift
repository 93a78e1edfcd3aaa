import Synchronization

/// Something that can be observed: the state that a property gains when it is first touched by an observation.
///
/// Every change that is more than a plain store is *open* for a while: a will/did bracket, an in-place mutation, a batch.
/// Changes that overlap make one, which is published when the last of them closes. This class keeps that count and tells
/// the linked paths; ``Property`` adds the values for direct observers.
///
/// Unchecked because its mutable state is as thread-safe as the property itself. ``AtomicProperty`` uses none of it.
@usableFromInline
package class Source: Lane, @unchecked Sendable {
  enum Opening {
    /// A change that may turn out to be anything.
    case first
    /// A change that is known to be an edit, so that most observers need no old value.
    case edit
    /// A write within a change that is already open.
    case nested
  }

  /// Which property of which class this is.
  final class Identity: Sendable {
    // Never mutated, and only compared.
    nonisolated(unsafe) let shape: KeyPathShape
    /// If so, reading the property does not simply give what is stored.
    let isOverridden: Bool

    init(_ keyPath: AnyKeyPath, isOverridden: (KeyPathShape) -> Bool) {
      shape = KeyPathShape(keyPath)
      self.isOverridden = isOverridden(shape)
    }
  }

  @usableFromInline let observers: PropertyObservers
  let isKeyed: Bool
  /// See ``Recorder``.
  let stamp: Atomic<UInt64> = Atomic(0)
  /// Lazy because an atomic property has a source before any getter has told it its key path.
  let identity: AtomicLazyReference<Identity> = AtomicLazyReference()
  let listenerAdapter: AtomicLazyReference<ListenerAdapter> = AtomicLazyReference()

  @exclusivity(unchecked) private(set) var openChanges: Int = 0
  /// Whether the open change has grown beyond the edit that it began as.
  @exclusivity(unchecked) var isMerged: Bool = false
  @exclusivity(unchecked) private var isInBatch: Bool = false
  @exclusivity(unchecked) var announcements: [Announcement] = []

  /// A snapshot of the observers that belongs to whoever has claimed the lane, so that delivery takes no lock.
  @usableFromInline @exclusivity(unchecked) var recipients: ContiguousArray<Subscription> = []
  @usableFromInline @exclusivity(unchecked) var recipientsRevision: UInt = 0

  init(isAtomic: Bool = false, isKeyed: Bool = false) {
    observers = PropertyObservers(isAtomic: isAtomic)
    self.isKeyed = isKeyed
  }

  deinit { observers.close() }

  final func identify<Owner: AnyObject>(as keyPath: AnyKeyPath, of owner: Owner) {
    _ = identity.storeIfNil(Identity(keyPath) { $0.isOverridden(from: Owner.self, in: type(of: owner)) })
  }

  final func isEnd(of path: KeyPathShape) -> Bool {
    identity.load().map { !$0.isOverridden && path.ends(in: $0.shape) } ?? false
  }

  /// Called by a getter while reads are being watched.
  @usableFromInline
  func noteRead(of owner: AnyObject) {
    Scheduler.withCurrent {
      $0.reading.recorder?.record(self, of: owner, version: observers.version.load(ordering: .relaxed))
    }
  }

  /// Only for whoever has claimed the lane.
  @inlinable
  final func refreshRecipients() {
    let revision: UInt = observers.revision.load(ordering: .sequentiallyConsistent)
    if revision != recipientsRevision { (recipients, recipientsRevision) = (observers.snapshot, revision) }
  }

  // MARK: - Opening a change

  /// Sends the prior notifications for a change that is about to open, unless the change will have to wait.
  final func sendPriors(from owner: AnyObject, edit: @autoclosure () -> KeyValueChange<Any>?, on scheduler: Scheduler) {
    guard observers.needs.contains(.prior), scheduler.canDeliverPrior, claim(for: scheduler) else { return }
    let edit: KeyValueChange<Any>? = openChanges == 0 && scheduler.openBatches == 0 ? edit()?.asPrior : nil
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
  final func openChange(of owner: AnyObject, isEdit: Bool = false, on scheduler: Scheduler) {
    if openChanges == 0 { isMerged = false }
    var opening: Opening = openChanges > 0 ? .nested : isEdit ? .edit : .first
    if scheduler.openBatches > 0, !isInBatch {
      scheduler.batch.append((self, Weak(owner)))
      (isInBatch, isMerged) = (true, true)
      openChanges += 1
      if opening == .edit { opening = .first }
    }
    openChanges += 1
    observers.isChanging = true
    observers.countWrite()
    scheduler.reading.recorder?.recordWrite(to: observers)

    takeOldValue(from: owner, opening)
    guard observers.needs.contains(.links) else { return }
    scheduler.holdingChanges {
      forEachLink { $0.dependent.willChange(through: $0, opening, on: scheduler) }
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
        let changes: [KeyValueChange<Any>] = steps.changes
        forEachLink { $0.dependent.didEdit(through: $0, steps: changes) }
      }
      publishChange(of: owner, steps: steps, on: scheduler)
    }
    scheduler.settle()
  }

  final func leaveBatch(owner: AnyObject?, on scheduler: Scheduler) {
    isInBatch = false
    closeChange(of: owner, on: scheduler)
  }

  final func forEachLink(_ body: (Link) -> Void) {
    for subscription in observers.snapshot {
      if let link: Link = subscription.asLink { body(link) }
    }
  }

  // MARK: - For sources with direct observers

  func sendPrior(to observer: Subscription, from owner: AnyObject, edit: KeyValueChange<Any>?, on scheduler: Scheduler)
  {}

  func takeOldValue(from owner: AnyObject, _ opening: Opening) {}

  func publishChange(of owner: AnyObject?, steps: ErasedSteps?, on scheduler: Scheduler) {
    enqueue(on: scheduler) { [self] scheduler, isDropped in
      forEachLink { $0.dependent.didChange(through: $0, edit: nil, isDropped: isDropped, on: scheduler) }
    }
  }

  // MARK: - Announcing by hand

  /// Where each bracket that is still open was opened.
  var openBrackets: [CallSite] { announcements.map(\.site) }

  func beginAnnouncement(_ announcement: Announcement, of owner: AnyObject, on scheduler: Scheduler) {
    if openChanges > 0 { isMerged = true }
    openChange(of: owner, on: scheduler)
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
  /// Costs a bit test, where `as?` would cost a call into the runtime.
  @inlinable
  final var asLink: Link? { interest.contains(.link) ? unsafeDowncast(self, to: Link.self) : nil }
}
