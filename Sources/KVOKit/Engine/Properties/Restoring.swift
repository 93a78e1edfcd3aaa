import Synchronization

// Giving a property a former value back, for undo. It is a write like any other, except that it does not pass through
// the property's setter, and so runs no `willSet` or `didSet`.

struct Restoration {
  /// A setting needs only its new value.
  let change: Edit<Any>
  /// Is called straight before the store, when no other write can come between.
  let willStore: () -> Void
}

protocol RestorableProperty {
  /// The same as `restore`, for a caller that has the lock, if the property has one.
  func restoreExclusively(in owner: AnyObject, plan: (Any) -> Restoration?)
}

extension Property {
  /// See ``PropertyReference/restore(plan:)``.
  final func restore(in owner: AnyObject, isLocked: Bool = false, plan: (Any) -> Restoration?) {
    guard kind == .atomic, !isLocked, let atomic = self as? LockedProperty else {
      return (self as? any RestorableProperty)?.restoreExclusively(in: owner, plan: plan) ?? ()
    }
    LockedProperty.withLocks(of: [(atomic, owner)]) { _ in restore(in: owner, isLocked: true, plan: plan) }
  }
}

/// The stores that undo has made, until their handlers have run. A binding must not replace those with converted values.
enum RestoredStores {
  private static let storeCounts: Locked<[ObjectIdentifier: UInt8]> = Locked([:])
  /// Saves every other write of a binding the lock.
  private static let hasAny: Atomic<Bool> = Atomic(false)

  static func contains(_ node: ObjectIdentifier, storeCount: UInt8) -> Bool {
    hasAny.load(ordering: .relaxed) && storeCounts.withLock { $0[node] } == storeCount
  }

  fileprivate static func addNextStore(of property: Property) {
    let (node, storeCount): (ObjectIdentifier, UInt8) = (ObjectIdentifier(property), property.version.storeCount &+ 1)
    set(storeCount, for: node)
    Turn.afterLast { set(nil, for: node) }
  }

  private static func set(_ storeCount: UInt8?, for node: ObjectIdentifier) {
    storeCounts.withLock { storeCounts in
      storeCounts[node] = storeCount
      hasAny.store(!storeCounts.isEmpty, ordering: .relaxed)
    }
  }
}

extension StoredProperty: RestorableProperty {
  final func restoreExclusively(in owner: AnyObject, plan: (Any) -> Restoration?) {
    let scheduler: Scheduler = .current
    assert(scheduler.openBatches > 0)
    abandonStagedEdit()
    var (restoration, plannedFor): (Restoration?, Version) = (nil, version)
    func makePlan() {
      // Another task may be suspended in the middle of a mutation, of which the plan has to know.
      if kind != .manual, traits.contains(.open), change.valueInJournals != nil {
        journal(nil, old: value, of: owner, on: scheduler)
      }
      (restoration, plannedFor) = (plan(value), version)
    }
    scheduler.holdingDeliveries(makePlan)
    guard let first: Edit<Any> = restoration?.change else { return }

    // A batch merges a property's changes into a setting. There is no need to if nothing but one edit is to come.
    let staysEdit: Bool =
      first.kind != .setting && scheduler.openBatches == 1 && !traits.contains(.open) && !needsPriors
    var soleEdit: Edit<Value>? = staysEdit ? first.typed() : nil
    if needsPriors { sendPriors(from: owner, on: scheduler) }
    var replaced: Value?
    scheduler.holdingDeliveries {
      if staysEdit {
        scheduler.outsideBatch { beginChange(.edit, of: owner, on: scheduler) }
      } else {
        beginChange(first.kind == .setting ? .write : .edit, of: owner, on: scheduler)
      }
      if version != plannedFor {
        change.merge()
        soleEdit = nil
        makePlan()
      }
      if let restoration {
        restoration.willStore()
        RestoredStores.addNextStore(of: self)
        replaced = carryOut(restoration.change.typed(), in: owner, on: scheduler)
      }
      endChange(edit: soleEdit, of: owner, on: scheduler)
    }
    extendLifetime(replaced)
  }

  /// Steps 3 and 4 of a write. It returns the value that a setting has replaced.
  private func carryOut(_ change: Edit<Value>, in owner: AnyObject, on scheduler: Scheduler) -> Value? {
    guard change.kind == .setting else {
      change.apply(to: &storage.pointee)
      didStore(edit: change, of: owner, on: scheduler)
      return nil
    }
    guard let old: Value = change.newValue.map(replaceValue) else { return nil }
    _ = didStore(nil, old: old, isInChange: true, of: owner, on: scheduler)
    if kind == .manual {
      journalAnnounced(nil, old: old, of: owner, on: scheduler)
      // The record of a bracket that is open must start from here.
      if self.change.isInBracket { self.change.valueInJournals = value }
    }
    return old
  }
}

extension AtomicProperty: RestorableProperty {
  func restoreExclusively(in owner: AnyObject, plan: (Any) -> Restoration?) {
    guard let restoration: Restoration = plan(value) else { return }
    let (scheduler, change): (Scheduler, Edit<Value>) = (.current, restoration.change.typed())
    restoration.willStore()
    RestoredStores.addNextStore(of: self)
    scheduler.releaseLater(value: restoration)
    guard change.kind == .setting else { return editUnderLock(change, in: owner, on: scheduler) }
    mutateUnderLock(in: owner, on: scheduler) { $0 = change.newValue ?? $0 }
  }
}

extension KeyValueChange {
  /// For code that knows only at run time that the value is an ``EditableCollection``.
  func apply(to value: inout Value) {
    func apply<Edited: EditableCollection>(to _: Edited.Type) {
      withUnsafeMutablePointer(to: &value) { pointer in
        pointer.withMemoryRebound(to: Edited.self, capacity: 1) { $0.pointee.apply(map { $0 as? Edited }) }
      }
    }
    if let type = Value.self as? any EditableCollection.Type { apply(to: type) }
  }
}
