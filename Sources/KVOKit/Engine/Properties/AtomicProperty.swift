import Synchronization

/// The node, and the storage, of an `@ObservedAtomic` property.
///
/// Under the lock, a write stores, marks the dependents and takes its place in the order of delivery, so everything hears
/// the writes in the order stored. It runs the handlers after letting go. No change of it is ever open.
///
/// Unchecked because `lock` guards the value and the brackets.
@usableFromInline
final class AtomicProperty<Value>: LockedProperty, @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked) var value: Value
  @exclusivity(unchecked) private var brackets: [(site: CallSite, version: Version)] = []

  /// A wrapper is made before it is in its object, so the node learns its slot at the first access.
  @usableFromInline
  init(_ value: Value, slotAddress: UInt = 0) {
    self.value = value
    super.init(.atomic, slotAddress: slotAddress, traits: [.shared, .editable])
  }

  /// The node that a slot holds, which is never empty.
  @inlinable @inline(__always)
  static func at(_ slot: UnsafeMutableRawPointer, in owner: AnyObject) -> AtomicProperty {
    unretained(at: slot, in: owner).takeUnretainedValue()
  }

  @inlinable @inline(__always)
  static func unretained(at slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Unmanaged<AtomicProperty> {
    (Slot.node(at: slot) ?? moveIn(to: slot, in: owner)).assuming(AtomicProperty.self)
  }

  @usableFromInline
  static func moveIn(to slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Unmanaged<Node> {
    let node: Unmanaged<Node> = Slot.anyNode(at: slot).unsafelyUnwrapped
    let property: AtomicProperty = node.assuming(AtomicProperty.self).takeUnretainedValue()
    _ = property.slotAddress.compareExchange(expected: 0, desired: UInt(bitPattern: slot), ordering: .relaxed)
    if property.belongs(to: slot) { return node }

    let name: String = PropertyDescriptor.shared(for: slot, in: owner, valueType: Value.self).qualifiedName
    Diagnostics.report(
      .copiedWrapper, at: CallSite(#fileID, #line),
      """
      \(name) shares its @ObservedAtomic wrapper with another property, because one was assigned to the other. The two \
      are now separate, but this one has the other's latest value. Copy the value, not the wrapper.
      """)
    return Slot.fill(slot, with: AtomicProperty(property.load(), slotAddress: UInt(bitPattern: slot)))
  }

  override var valueType: Any.Type { Value.self }

  // MARK: - Reading

  @inlinable
  func load() -> Value {
    acquireLock()
    defer { lock.unlock() }
    return value
  }

  /// The version must be the one that goes with the value, or a path could miss a write.
  @usableFromInline
  func loadAndRecord(in owner: AnyObject?) -> Value {
    acquireLock()
    let (value, version): (Value, Version) = (value, version)
    lock.unlock()
    recordRead(at: version, traits: traits, in: owner)
    return value
  }

  override var erasedValue: Any { value }

  // MARK: - Writing

  @inlinable
  func store(_ newValue: Value, in owner: AnyObject) {
    acquireLockForWriting()
    Scheduler.withCurrent { scheduler in
      willStore(in: owner, on: scheduler)
      let old: Value = exchange(&value, with: newValue)
      commitAndUnlock(old: old, of: owner, on: scheduler)
      // Its `deinit` must not run under the lock.
      extendLifetime(old)
    }
  }

  /// What the closure of `mutate` has done to the value.
  @usableFromInline
  enum Outcome {
    case none, setting
    case edit(Edit<Value>)
  }

  /// Whether anyone will want to know what a setting has replaced.
  @inlinable @inline(__always)
  var needsOldValue: Bool { observerNeeds.contains(.old) || dependentNeeds.contains(.stores) }

  /// Runs the user's code on the value, under the lock.
  ///
  /// - Parameter isEdit: Promises that the outcome will not be a setting, so that the old value is rarely needed.
  @inlinable
  func mutate<Result, Failure>(
    in owner: AnyObject, isEdit: Bool = false, _ body: (inout Value, inout Outcome) throws(Failure) -> Result
  ) throws(Failure) -> Result {
    let scheduler: Scheduler = .current
    acquireLockForWriting()
    willStore(in: owner, on: scheduler)
    beginUserCode(in: owner, on: scheduler)
    let needsOld: Bool = isEdit ? observerNeeds.contains(.oldBeforeEdit) : needsOldValue
    let old: Value? = needsOld ? value : nil
    var outcome: Outcome = .none
    defer { extendLifetime((old, outcome)) }
    return try scheduler.holdingDeliveries { () throws(Failure) in
      try body(&value, &outcome)
    } then: {
      endUserCode()
      switch outcome {
      case .none: lock.unlock()
      case .setting: commitAndUnlock(old: old, of: owner, on: scheduler)
      case .edit(let edit): commitAndUnlock(old: old, edit: edit, of: owner, on: scheduler)
      }
    }
  }

  @inlinable @inline(__always)
  func commitAndUnlock(old: Value?, of owner: AnyObject, on scheduler: Scheduler) {
    guard advanceSharedVersion(on: scheduler) else { return lock.unlock() }
    let reactions: DependentList =
      dependentNeeds.isEmpty ? .empty : tellDependents(old: old, of: owner, on: scheduler)
    let (audience, new): (Range<Subscription.ID>, Value) = (Subscription.idsSoFar, value)
    guard claimForDelivery(on: scheduler) else {
      return scheduler.holdingDeliveries {
        postpone(audience, old: old, new: new, to: reactions, of: owner, on: scheduler)
        lock.unlock()
      }
    }
    lock.unlock()
    runAsCause(on: scheduler) {
      deliver(Write(audience: audience, old: old, new: new), to: reactions, of: owner, on: scheduler)
    }
  }

  @inlinable @inline(never)
  func commitAndUnlock(old: Value?, edit: Edit<Value>, of owner: AnyObject, on scheduler: Scheduler) {
    let reactions: DependentList = commit(edit, of: owner, on: scheduler)
    guard !observerNeeds.isEmpty || !reactions.isEmpty else { return lock.unlock() }
    let audience: Range<Subscription.ID> = Subscription.idsSoFar
    let new: Value? = observerNeeds.contains(.newAfterEdit) ? value : nil
    guard claimForDelivery(on: scheduler) else {
      return scheduler.holdingDeliveries {
        postpone(audience, old: old, new: new, as: edit, to: reactions, of: owner, on: scheduler)
        lock.unlock()
      }
    }
    lock.unlock()
    runAsCause(on: scheduler) {
      deliver(audience, old: old, new: new, as: edit, to: reactions, of: owner, on: scheduler)
    }
  }

  /// Returns whether anything is to hear of the store.
  @inlinable @inline(__always)
  func advanceSharedVersion(on scheduler: Scheduler) -> Bool {
    lastWriter.store(scheduler.id, ordering: .relaxed)
    rawVersion.store(version.next(on: scheduler), ordering: .sequentiallyConsistent)
    if scheduler.holds > 0 { recordWrite() }
    return rawObserverNeeds.load(ordering: .relaxed) != 0 || !dependentNeeds.isEmpty
  }

  @inlinable @inline(never)
  func tellDependents(old: Value?, of owner: AnyObject, on scheduler: Scheduler) -> DependentList {
    if dependentNeeds.contains(.stores) {
      tellJournalsOfAtomicWrite(SettingStore(old: old ?? value, new: value, to: self, of: owner), on: scheduler)
    }
    return markDependents(after: .store, on: scheduler).notingAtomicWrite(on: scheduler)
  }

  /// Gives an edit that has been stored its version, and tells the dependents.
  @inlinable @inline(never)
  func commit(_ edit: Edit<Value>, of owner: AnyObject, on scheduler: Scheduler) -> DependentList {
    let former: Version = version
    guard advanceSharedVersion(on: scheduler), !dependentNeeds.isEmpty else { return .empty }
    if dependentNeeds.contains(.stores) {
      tellJournalsOfAtomicWrite(EditStore(edit, to: self, of: owner), on: scheduler)
    }
    if hasFeeds { tellFeeds(BoxedEdit(edit), since: former) }
    return markDependents(after: .store, on: scheduler).notingAtomicWrite(on: scheduler)
  }

  @usableFromInline
  func tellJournalsOfAtomicWrite(_ store: Store, on scheduler: Scheduler) {
    forEachListener(needing: .stores, on: scheduler) { listener in
      listener.hasHeardAtomicWrite.store(true, ordering: .relaxed)
      listener.inputDidStore(self, store, on: scheduler)
    }
  }

  // MARK: - Announcing by hand

  // Writes are heard one by one whatever is announced, so a bracket notifies only if nothing was written inside it.

  override var openBrackets: [CallSite] {
    acquireLock()
    defer { lock.unlock() }
    return brackets.map(\.site)
  }

  override func openBracket(at site: CallSite, of owner: AnyObject, on scheduler: Scheduler, edit: () -> AnnouncedEdit?)
  {
    excludingWrites { brackets.append((site, version)) }
  }

  override func closeBracket(of owner: AnyObject, on scheduler: Scheduler, complete: (AnnouncedEdit) -> Edit<Any>?)
    -> Bool
  {
    acquireLockForWriting()
    let versionAtOpening: Version? = brackets.popLast()?.version
    if brackets.isEmpty, versionAtOpening == version {
      commitAndUnlock(old: value, of: owner, on: scheduler)
    } else {
      lock.unlock()
    }
    return versionAtOpening != nil
  }
}

extension AtomicProperty where Value: EditableCollection {
  @inlinable
  func edit<Failure>(_ owner: AnyObject, plan: (Value) throws(Failure) -> Edit<Value>) throws(Failure) {
    try mutate(in: owner, isEdit: true) { collection, outcome throws(Failure) in
      let edit: Edit<Value> = try plan(collection)
      collection.apply(edit)
      outcome = .edit(edit)
    }
  }
}
