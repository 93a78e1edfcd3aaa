// Giving a property a former value back, for undo. It is a write like any other, except that it does not pass through
// the property's setter, and so runs no `willSet` or `didSet`.

extension StoredProperty {
  final func restoreStoredValue(in owner: AnyObject, on scheduler: Scheduler, plan: () -> [Edit<Any>]) {
    assert(scheduler.openBatches > 0)
    abandonStagedEdit()
    // A batch merges a property's changes into a setting. There is no need to if nothing but one edit is to come.
    let mayStayEdit: Bool = scheduler.openBatches == 1 && !traits.contains(.open) && !needsPriors
    if needsPriors { sendPriors(from: owner, on: scheduler) }
    // Another task may be suspended in the middle of a mutation, of which the plan has to know.
    if kind != .manual, traits.contains(.open), change.valueInJournals != nil {
      journal(nil, old: value, of: owner, on: scheduler)
    }

    var replaced: [Value] = []
    scheduler.holdingDeliveries {
      var (changes, plannedFor): ([Edit<Any>], Version) = (plan(), version)
      var soleEdit: Edit<Value>? =
        mayStayEdit && changes.count == 1 && changes[0].kind != .setting ? changes[0].typed() : nil
      if soleEdit == nil {
        beginChange(.write, of: owner, on: scheduler)
      } else {
        scheduler.outsideBatch { beginChange(.edit, of: owner, on: scheduler) }
      }
      if version != plannedFor {
        change.merge()
        (changes, plannedFor, soleEdit) = (plan(), version, nil)
      }
      for change in changes { replaced += carryOut(change.typed(), in: owner, on: scheduler).map { [$0] } ?? [] }
      endChange(edit: soleEdit, of: owner, on: scheduler)
    }
    extendLifetime(replaced)
  }

  /// Steps 3 and 4 of a write. It returns the value that a setting has replaced.
  private func carryOut(_ change: Edit<Value>, in owner: AnyObject, on scheduler: Scheduler) -> Value? {
    guard change.kind == .setting else {
      change.apply(to: &storage.pointee)
      _ = didStore(change, old: nil, isInChange: true, of: owner, on: scheduler)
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

extension AtomicProperty {
  func restoreAtomicValue(in owner: AnyObject, plan: () -> [Edit<Any>]) {
    for change: Edit<Value> in plan().map({ $0.typed() }) {
      if change.kind != .setting {
        mutate(in: owner, isEdit: true) { value, outcome in
          change.apply(to: &value)
          outcome = .edit(change)
        }
      } else if let value: Value = change.newValue {
        store(value, in: owner)
      }
    }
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

extension EditableCollection {
  /// The collection after these edits and settings.
  func applying(_ changes: [Edit<Any>]) -> Self {
    changes.reduce(into: self) { collection, erased in
      let change: Edit<Self> = erased.typed()
      if change.kind == .setting { collection = change.newValue ?? collection } else { collection.apply(change) }
    }
  }
}
