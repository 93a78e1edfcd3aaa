import Synchronization

// A write is five steps:
//
// 1. Send the prior notifications.
// 2. Take the old values that observers need. A path's observer reads its path here.
// 3. Store.
// 4. Advance the version, tell any journal, and mark the dependents. No user code runs here.
// 5. Deliver (`Property+Delivery.swift`), or leave the change in the backlog if it has to wait.
//
// In an open change, such as a batch, steps 1 to 4 happen for each store, and step 5 once, when the change closes.
//
// Most writes have only direct observers, and after one test they skip steps 1 and 2, and all of step 4 but the version.
// That is the direct route, which is inlined into the user's module all the way to the handler.

extension StoredProperty {
  @inlinable @inline(__always)
  final func allowsDirectRoute(on scheduler: Scheduler) -> Bool {
    let relevant: ObserverNeeds = .delivery.union(.prior).union(.recount)
    return rawObserverNeeds.load(ordering: .relaxed) & relevant.rawValue == ObserverNeeds.delivery.rawValue
      && rawDependentNeeds.load(ordering: .relaxed) == 0 && !traits.contains(.open)
      && scheduler.openBatches | scheduler.holds | scheduler.runningEffects == 0
  }

  /// The setter of an `@Observed` property whose slot is not empty. It is out of line so that the other branch stays small.
  ///
  /// - Parameter slot: The value lies straight after it in memory.
  @inlinable @inline(never)
  static func store(_ newValue: Value, after slot: UnsafeMutableRawPointer, in owner: AnyObject) {
    Scheduler.withCurrent { scheduler in
      guard let property: Unmanaged<StoredProperty> = Slot.node(at: slot)?.assuming(StoredProperty.self),
        property.borrow({ $0.allowsDirectRoute(on: scheduler) })
      else { return storeIndirectly(newValue, .observed, after: slot, in: owner) }
      let old: Value = exchange(&storage(after: slot).pointee, with: newValue)
      property.borrow { $0.publishDirectly(old: old, new: newValue, of: owner, on: scheduler) }
    }
  }

  @inlinable @inline(__always)
  final func publishDirectly(old: Value?, new: Value, of owner: AnyObject, on scheduler: Scheduler) {
    advanceVersion(on: scheduler)
    publish(Write(old: old, new: new), to: .empty, of: owner, on: scheduler)
  }

  /// The setter of an `@Observed` or `@ObservedManually` property, for any write.
  @inlinable @inline(never)
  static func storeIndirectly(_ newValue: Value, _ kind: Kind, after slot: UnsafeMutableRawPointer, in owner: AnyObject)
  {
    guard
      let property: Unmanaged<StoredProperty> = forWriting(
        at: slot, orElse: { StoredProperty(kind, at: slot, in: owner) })
    else {
      storage(after: slot).pointee = newValue
      return
    }
    Scheduler.withCurrent { scheduler in property.borrow { $0.write(newValue, in: owner, on: scheduler) } }
  }

  /// The node that a write has to go through. If nobody needs it any more, this empties the slot and returns nil.
  ///
  /// - Parameter makeNode: Is called if the slot is empty, but is flagged or has an ``EncodedRead``.
  @inlinable @inline(__always)
  static func forWriting(at slot: UnsafeMutableRawPointer, orElse makeNode: () -> Property) -> Unmanaged<
    StoredProperty
  >? {
    if let property: Unmanaged<StoredProperty> = Slot.node(at: slot)?.assuming(StoredProperty.self),
      property.borrow({ $0.isInUse })
    {
      return property
    }
    if Slot.isFlagged(slot) || EncodedRead.awaitsWrite(to: slot) {
      let property: Unmanaged<StoredProperty> = Slot.fill(slot, with: makeNode()).assuming(StoredProperty.self)
      if property.borrow({ $0.isInUse }) { return property }
    }
    Slot.empty(slot)
    return nil
  }

  /// Inside a handler or a getter, code further down the stack may be using the node, or be about to attach to it.
  @inlinable @inline(__always) final var isInUse: Bool {
    !dependentNeeds.isEmpty || !observerNeeds.isEmpty || traits.contains(.open) || !delivery.isIdle
      || !Scheduler.withCurrent { $0.isAtTopLevel }
  }

  /// Whether a store is one that nobody hears of.
  @inlinable @inline(__always) final var storesSilently: Bool { kind == .manual && openChange?.isInBracket != true }

  @inlinable
  final func write(_ newValue: Value, in owner: AnyObject, on scheduler: Scheduler) {
    willStore(in: owner, on: scheduler)
    if storesSilently {
      let old: Value = replaceValue(with: newValue)
      didStoreSilently(on: scheduler)
      return extendLifetime(old)
    }
    if traits.contains(.open), withUnsafePointer(to: newValue, { completesStagedEdit(storing: $0) }) {
      let old: Value = replaceValue(with: newValue)
      finishStagedEdit(of: owner, on: scheduler)
      return extendLifetime(old)
    }
    if needsPriors { sendPriors(from: owner, on: scheduler) }
    let isInChange: Bool = traits.contains(.open) || scheduler.openBatches > 0

    var old: Value?
    var reactions: DependentList = .empty
    scheduler.holdingDeliveries {
      if !isInChange {
        if dependentNeeds.contains(.warning) { warnDependents(.write, on: scheduler) }
      } else {
        beginChange(.write, of: owner, on: scheduler)
      }
      old = replaceValue(with: newValue)
      reactions = didStore(nil, old: old, isInChange: isInChange, of: owner, on: scheduler)
    } then: {
      if isInChange { return endChange(edit: nil, of: owner, on: scheduler) }
      if observerNeeds.isEmpty { return publish(to: reactions, on: scheduler) }
      publish(Write(old: old, new: value), to: reactions, of: owner, on: scheduler)
    }
    // The old value's `deinit` may use the property, so it is released last.
    extendLifetime(old)
  }

  /// Step 4. It returns the reactions to run, unless the store is part of an open change.
  @inlinable @inline(__always)
  final func didStore(
    _ edit: @autoclosure () -> Edit<Value>?, old: Value?, isInChange: Bool, of owner: AnyObject, on scheduler: Scheduler
  )
    -> DependentList
  {
    advanceVersion(on: scheduler)
    if ReadMode.current.rawValue != 0 { recordWrite() }
    if dependentNeeds.contains(.stores), kind != .manual { journal(edit(), old: old, of: owner, on: scheduler) }
    return markDependents(after: isInChange ? .storeInOpenChange : .store, on: scheduler)
  }

  /// The same for an edit, which is always part of an open change.
  @inlinable @inline(__always)
  final func didStore(edit: Edit<Value>, of owner: AnyObject, on scheduler: Scheduler) {
    let former: Version = version
    _ = didStore(edit, old: nil, isInChange: true, of: owner, on: scheduler)
    guard hasFeeds else { return }
    rememberOwner(owner)
    tellFeeds(BoxedEdit(edit), since: former)
  }

  @usableFromInline
  final func didStoreSilently(on scheduler: Scheduler) {
    advanceVersion(on: scheduler)
    recordWrite()
    markDependents(after: .silentStore, on: scheduler)
  }

  /// - Parameter old: Nil for an edit, and at the end of a mutation in place.
  @inlinable @inline(never)
  final func journal(_ edit: Edit<Value>?, old: Value?, of owner: AnyObject, on scheduler: Scheduler) {
    if traits.contains(.open), let known: Value = change.valueInJournals.take() {
      // A mutation in place is under way, so the value before this store was not one that journals have been told of.
      if old != nil || edit != nil || change.mutationCount > 0 { change.valueInJournals = value }
      tellJournals(of: SettingStore(old: known, new: value, to: self, of: owner), on: scheduler)
    } else if let edit {
      tellJournals(of: EditStore(edit, to: self, of: owner), on: scheduler)
    } else {
      tellJournals(of: SettingStore(old: old ?? value, new: value, to: self, of: owner), on: scheduler)
    }
  }

  /// The stores of a manual property count only as the change that announces them.
  final func journalAnnounced(_ edit: Edit<Value>?, old: Value?, of owner: AnyObject, on scheduler: Scheduler) {
    guard dependentNeeds.contains(.stores) else { return }
    let store = AnnouncedStore(
      edit: edit.map { EditStore($0, to: self, of: owner) },
      setting: SettingStore(old: old ?? value, new: value, to: self, of: owner), to: self)
    tellJournals(of: store, on: scheduler)
  }
}
