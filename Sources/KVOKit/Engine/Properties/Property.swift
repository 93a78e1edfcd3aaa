import Synchronization

/// A node that is written to, and its direct observers: those of this very property, to which the setter hands the values.
///
/// There are three kinds: ``StoredProperty``, ``AtomicProperty`` and ``KeyedProperty``.
///
/// The observers are a linked list that is changed under `withLock`. Whoever has claimed the delivery goes through it
/// with no lock and no retain. That is safe because an observer that is taken out keeps its link to the next, and is not
/// released until the claimant is done.
@usableFromInline
class Property: Node, DeliveryOwner, @unchecked Sendable {
  /// Which wrapper the property has. One that is `keyed` has none.
  @usableFromInline
  enum Kind: UInt8 {
    case observed, manual, weak, atomic, keyed
  }

  @usableFromInline
  final class RareFields: Node.RareFields, @unchecked Sendable {
    /// Is kept from one change for the next.
    @usableFromInline let change: LazyReference<OpenChange> = LazyReference()
  }

  /// What the direct observers need between them, so that a write does no work that none of them asked for.
  @usableFromInline
  struct ObserverNeeds: Flags {
    @usableFromInline let rawValue: UInt8

    @inlinable
    init(rawValue: UInt8) {
      self.rawValue = rawValue
    }

    /// Every observer has this.
    @inlinable static var delivery: ObserverNeeds { ObserverNeeds(rawValue: 1) }
    @inlinable static var prior: ObserverNeeds { ObserverNeeds(rawValue: 2) }
    /// The old value of a setting.
    @inlinable static var old: ObserverNeeds { ObserverNeeds(rawValue: 4) }
    /// The whole collection before an edit.
    @inlinable static var oldBeforeEdit: ObserverNeeds { ObserverNeeds(rawValue: 8) }
    /// The whole collection after an edit.
    @inlinable static var newAfterEdit: ObserverNeeds { ObserverNeeds(rawValue: 16) }
    /// An observer has left, so the rest may need less than this says.
    @inlinable static var recount: ObserverNeeds { ObserverNeeds(rawValue: 32) }

    fileprivate init(of interest: Interest) {
      self = interest.contains(.old) ? [.delivery, .old] : .delivery
      if interest.contains(.prior) { formUnion(.prior) }
      if interest.contains(.wholeValues) {
        formUnion(interest.contains(.old) ? [.oldBeforeEdit, .newAfterEdit] : .newAfterEdit)
      }
    }
  }

  @usableFromInline let kind: Kind
  @usableFromInline let rawObserverNeeds: Atomic<UInt8> = Atomic(0)
  @usableFromInline let firstObserver: Atomic<Unmanaged<ListedObserver>?> = Atomic(nil)
  @usableFromInline let delivery: SerialDelivery = SerialDelivery()

  @usableFromInline
  init(_ kind: Kind, slotAddress: UInt, descriptor: PropertyDescriptor? = nil, traits: Traits) {
    self.kind = kind
    super.init(
      .property, slotAddress: slotAddress, descriptor: descriptor, traits: traits, isOwnedByEdges: kind == .keyed)
  }

  deinit {
    // Retaining the node for each write would cost as much as the rest of the write.
    guard delivery.claimant == 0 else {
      fatalError(
        "The wrapper of \(self) was replaced by one of its observers. Assign to the property, not its storage.")
    }
    var former: [ListedObserver] = []
    withLock {
      forEachObserver { observer in
        observer.isListed = false
        former.append(observer)
      }
    }
    for observer in former { observer.propertyDidDie() }
  }

  final override func makeRareFields() -> Node.RareFields { RareFields() }

  /// Empty if nobody observes directly.
  @inlinable final var observerNeeds: ObserverNeeds {
    let needs = ObserverNeeds(rawValue: rawObserverNeeds.load(ordering: .relaxed))
    return _slowPath(needs.contains(.recount)) ? recountObserverNeeds() : needs
  }

  /// Only under `withLock`, or for whoever has claimed the delivery. It may visit observers that have ended.
  @inlinable @inline(__always)
  final func forEachObserver(_ body: (ListedObserver) -> Void) {
    var next: Unmanaged<ListedObserver>? = firstObserver.load(ordering: .acquiring)
    while let observer: Unmanaged<ListedObserver> = next {
      observer.borrow(body)
      next = observer.borrow { $0.next.load(ordering: .acquiring) }
    }
  }

  /// The id of the observer that was added last.
  @usableFromInline final var newestObserverID: Subscription.ID? {
    withLock { firstObserver.load(ordering: .relaxed)?.borrow { $0.previous?.borrow { $0.id } } }
  }

  /// Must come before each store, when no other thread can write. See ``OwnWrites``.
  @inlinable @inline(__always)
  final func willStore(in owner: AnyObject, on scheduler: Scheduler) {
    if _slowPath(scheduler.runningEffects > 0) { willStoreDuringEffect(in: owner, on: scheduler) }
  }

  @usableFromInline
  final func willStoreDuringEffect(in owner: AnyObject, on scheduler: Scheduler) {
    func valueToCompareLater() -> Any {
      rememberOwner(owner)
      return erasedValue
    }
    noteComingStoreInEffects(value: valueToCompareLater, on: scheduler)
  }

  /// Lets `snapshot` tell whether the object, in which the value lies, is alive.
  @usableFromInline
  final func rememberOwner(_ owner: AnyObject) {
    _ = weakHandle(to: owner)
  }

  final override func snapshot(on scheduler: Scheduler) -> Snapshot? {
    guard let owner: AnyObject = rareFields.owner.load()?.object else { return nil }
    defer { extendLifetime(owner) }
    var snapshot: Snapshot?
    excludingWrites { snapshot = (erasedValue, version) }
    return snapshot
  }

  // MARK: - Adding and removing observers

  @usableFromInline
  final func add(_ observer: ListedObserver) {
    let reference: Unmanaged<ListedObserver> = .passRetained(observer)
    withLock {
      if let first: Unmanaged<ListedObserver> = firstObserver.load(ordering: .relaxed) {
        observer.previous = first.borrow { exchange(&$0.previous, with: reference) }
        observer.previous?.borrow { $0.next.store(reference, ordering: .releasing) }
      } else {
        observer.previous = reference
        firstObserver.store(reference, ordering: .releasing)
      }
      let needs: UInt8 = rawObserverNeeds.load(ordering: .relaxed) | ObserverNeeds(of: observer.interest).rawValue
      rawObserverNeeds.store(needs, ordering: .relaxed)
    }
  }

  /// The caller must hold the lock, and takes over the list's reference to the observer.
  final func unlink(_ observer: ListedObserver) {
    let next: Unmanaged<ListedObserver>? = observer.next.load(ordering: .relaxed)
    if firstObserver.load(ordering: .relaxed)?.toOpaque() == Unmanaged.passUnretained(observer).toOpaque() {
      firstObserver.store(next, ordering: .releasing)
    } else {
      observer.previous?.borrow { $0.next.store(next, ordering: .releasing) }
    }
    let first: Unmanaged<ListedObserver>? = firstObserver.load(ordering: .relaxed)
    (next ?? first)?.borrow { $0.previous = observer.previous }
    let needs: UInt8 = rawObserverNeeds.load(ordering: .relaxed) | ObserverNeeds.recount.rawValue
    rawObserverNeeds.store(first == nil ? 0 : needs, ordering: .relaxed)
  }

  @usableFromInline
  final func recountObserverNeeds() -> ObserverNeeds {
    withLock {
      let atMost: ObserverNeeds = ObserverNeeds(rawValue: rawObserverNeeds.load(ordering: .relaxed)).subtracting(
        .recount)
      var needs: ObserverNeeds = []
      var next: Unmanaged<ListedObserver>? = firstObserver.load(ordering: .relaxed)
      while needs != atMost, let observer: Unmanaged<ListedObserver> = next {
        needs.formUnion(observer.borrow { ObserverNeeds(of: $0.interest) })
        next = observer.borrow { $0.next.load(ordering: .relaxed) }
      }
      rawObserverNeeds.store(needs.rawValue, ordering: .relaxed)
      return needs
    }
  }

  // MARK: - What each kind of property does in its own way

  /// Runs `body` while no other thread can write. Only an atomic property has to do anything for that.
  func excludingWrites(_ body: () -> Void) {
    body()
  }

  /// The stored value, if there is one. Only within `excludingWrites`.
  var erasedValue: Any { () }

  /// Where each will/did bracket that is still open was opened.
  var openBrackets: [CallSite] { openChange?.brackets.map(\.site) ?? [] }

  /// - Parameter edit: Describes the coming edit, if the change is one. It is called again after the prior handlers.
  func openBracket(at site: CallSite, of owner: AnyObject, on scheduler: Scheduler, edit: () -> AnnouncedEdit?) {}

  /// Returns false if no bracket is open.
  ///
  /// - Parameter complete: Gives the edit that has been made, or nil if it is not the one announced.
  func closeBracket(of owner: AnyObject, on scheduler: Scheduler, complete: (AnnouncedEdit) -> Edit<Any>?) -> Bool {
    false
  }
}

extension Node {
  @inlinable final var asProperty: Property? { role == .property ? unsafeDowncast(self, to: Property.self) : nil }
}
