/// A proxy's edit that has been made in the storage, but has yet to pass through the property's setter.
///
/// The setter must run, for the sake of the user's `willSet` and `didSet`. But a key path can only get, mutate and set,
/// which would copy the collection. So the edit is made in place first, and the property is then assigned to itself.
/// Should the user's code look at the property before that store, as `oldValue` does, the edit is undone on a copy, and
/// the code sees what it would have seen anyway.
@usableFromInline
class StagedEdit {
  @usableFromInline
  enum State {
    case applied
    /// The getter has been called once, to fetch the value that is then assigned.
    case fetched
    case undone
    /// The setter has stored the edit, and will close its change.
    case stored
  }

  /// The one reference that the edited collection consists of.
  private let result: UInt
  @usableFromInline @exclusivity(unchecked) private(set) final var state: State = .applied

  @usableFromInline
  init(result: UnsafeRawPointer) {
    self.result = result.load(as: UInt.self)
  }

  /// Returns whether the read is the edit's own.
  final func noteRead() -> Bool {
    if state == .applied { state = .fetched } else { restoreOldValue() }
    return state == .fetched
  }

  /// Returns whether a write is this edit's own. If it is not, the edit is undone.
  ///
  /// - Parameter newValue: Nil for a mutation in place, which an assignment through a key path may become.
  @usableFromInline
  final func finish(storing newValue: UnsafeRawPointer?) -> Bool {
    guard newValue.map({ $0.load(as: UInt.self) == result }) ?? (state == .applied) else {
      restoreOldValue()
      return false
    }
    state = .stored
    return true
  }

  @usableFromInline
  final func restoreOldValue() {
    if exchange(&state, with: .undone) != .undone { undo() }
  }

  func undo() {}
}

@usableFromInline
final class TypedStagedEdit<Value>: StagedEdit {
  @usableFromInline let edit: Edit<Value>
  @usableFromInline let storage: UnsafeMutablePointer<Value>
  @usableFromInline let apply: (inout Value, Edit<Value>) -> Void

  @inlinable
  init(_ edit: consuming Edit<Value>, appliedTo storage: UnsafeMutablePointer<Value>) where Value: EditableCollection {
    self.edit = edit
    self.storage = storage
    apply = { $0.apply($1) }
    super.init(result: storage)
  }

  override func undo() {
    apply(&storage.pointee, edit.inverse)
  }
}

extension StoredProperty {
  /// Returns the staged edit if a write is the one that completes it. Any other write turns it into an ordinary change.
  @inlinable
  final func takeStagedEdit(storing newValue: UnsafeRawPointer?) -> TypedStagedEdit<Value>? {
    guard let staged: StagedEdit = withChange({ $0.stagedEdit.take() }) else { return nil }
    if staged.finish(storing: newValue) { return unsafeDowncast(staged, to: TypedStagedEdit<Value>.self) }
    change.merge()
    return nil
  }

  /// Steps 3 to 5 of a write that completes a staged edit. It returns false, and stores nothing, for any other write.
  @inlinable @inline(never)
  final func completeStagedEdit(storing newValue: Value, in owner: AnyObject, on scheduler: Scheduler) -> Bool {
    guard let staged: TypedStagedEdit<Value> = withUnsafePointer(to: newValue, { takeStagedEdit(storing: $0) }) else {
      return false
    }
    let old: Value = replaceValue(with: newValue)
    scheduler.holdingDeliveries {
      _ = didStore(staged.edit, old: old, isInChange: true, of: owner, on: scheduler)
    } then: {
      endChange(ifOnly: staged.edit, of: owner, on: scheduler)
    }
    extendLifetime(old)
    return true
  }

  /// For a write that does not come through the setter, and that the `willSet` of an edit may be making.
  @inlinable
  final func abandonStagedEdit() {
    guard traits.contains(.open), let staged: StagedEdit = change.stagedEdit.take() else { return }
    staged.restoreOldValue()
    change.merge()
  }
}

extension StoredProperty where Value: EditableCollection {
  /// Makes the edit that `plan` works out from the current value.
  ///
  /// The caller has just read the property, which would have trapped had a mutation in place been under way.
  @inlinable
  final func edit<Failure>(
    _ owner: AnyObject, on scheduler: Scheduler, plan: (Value) throws(Failure) -> Edit<Value>
  ) throws(Failure) {
    defer { _fixLifetime(owner) }
    abandonStagedEdit()

    var staged: StagedEdit?
    var isOpen: Bool = false
    try scheduler.holdingDeliveries { () throws(Failure) in
      var plannedFor: Version = version
      var edit: Edit<Value> = try planEdit(plan)
      if needsPriors {
        scheduler.liftingHold { sendPriors(from: owner, edit: { [edit] in edit.erased }, on: scheduler) }
      }
      // Handlers, getters and Observation's callbacks may all write to the collection. The edit is then planned again.
      if version != plannedFor { (plannedFor, edit) = (version, try planEdit(plan)) }
      beginChange(.edit, of: owner, on: scheduler)
      isOpen = true
      if version != plannedFor {
        change.merge()
        edit = try planEdit(plan)
      }
      storage.pointee.apply(edit)
      staged = TypedStagedEdit(consume edit, appliedTo: storage)
    } then: {
      if let staged, passThroughSetter(staged, of: owner) { return }
      if isOpen { endChange(edit: nil, of: owner, on: scheduler) }
    }
  }

  @inlinable @inline(__always)
  final func planEdit<Failure>(_ plan: (Value) throws(Failure) -> Edit<Value>) throws(Failure) -> Edit<Value> {
    let before: Version = version
    let edit: Edit<Value> = try plan(value)
    guard version == before else {
      fatalError("A collection was written to by the closure of an edit that is under way on it.")
    }
    return edit
  }
}

extension Property {
  /// Returns false if the user's code wrote something else first, so that the setter has not closed the edit's change.
  @usableFromInline
  final func passThroughSetter(_ edit: StagedEdit, of owner: AnyObject) -> Bool {
    unretainedChange?.borrow { $0.stagedEdit = edit }
    let outer: ReadMode = .current
    ReadMode.current.insert(.stagedEdit)
    descriptor.unretained?.borrow { $0.accessors.unretained?.borrow { $0.reassign?(owner) } }
    ReadMode.current = outer
    return edit.state == .stored
  }

  /// Called by the getter of a property that is not atomic, while reads are being watched.
  @usableFromInline
  final func noteRead(in owner: AnyObject) {
    let traits: Traits = traits
    if _slowPath(traits.contains(.open)) { return noteReadDuringChange(in: owner) }
    recordRead(at: version, traits: traits, in: owner)
  }

  @inline(never)
  private func noteReadDuringChange(in owner: AnyObject) {
    // An effect that edits a collection does not depend on it for that.
    if unretainedChange?.borrow({ $0.stagedEdit?.noteRead() }) == true { return }
    recordRead(at: version, traits: traits, in: owner)
  }
}
