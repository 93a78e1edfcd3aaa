/// A proxy's edit that has been made in the storage, but has yet to pass through the property's setter.
///
/// The setter must run, for the sake of the user's `willSet` and `didSet`. But a key path can only get, mutate and set,
/// which would copy the collection. So the edit is made in place first, and the property is then assigned to itself.
/// Should the user's code look at the property before that store, as `oldValue` does, the edit is undone on a copy, and
/// the code sees what it would have seen anyway.
///
/// This is only how far that has got. The ``StoredChange`` keeps the edit itself.
@usableFromInline
struct StagedEdit {
  @usableFromInline
  enum State {
    /// There is no edit, or another write has come first and made it an ordinary change.
    case none
    case applied
    /// The getter has been called once, to fetch the value that is then assigned.
    case fetched
    case undone
    /// The setter has stored the edit, and will close its change.
    case stored
  }

  @usableFromInline var state: State = .none
  /// The edited collection's storage pointer, by which the setter recognises it.
  fileprivate var result: UInt = 0

  @inlinable var awaitsSetter: Bool { state != .none && state != .stored }
}

extension Property {
  /// Returns false if the user's code wrote something else first, so that the setter has not closed the edit's change.
  @usableFromInline
  final func passThroughSetter(storing result: UnsafeRawPointer, of owner: AnyObject) -> Bool {
    unretainedChange.unsafelyUnwrapped.borrow { change in
      // The `willSet` or `didSet` of an outer edit may be making this one.
      let outerEdit: StagedEdit = exchange(
        &change.staged, with: StagedEdit(state: .applied, result: result.load(as: UInt.self)))
      let outerMode: ReadMode = .current
      ReadMode.current.insert(.stagedEdit)
      descriptor.unretained?.borrow { $0.accessors.unretained?.borrow { $0.reassign?(owner) } }
      ReadMode.current = outerMode
      return exchange(&change.staged, with: outerEdit).state == .stored
    }
  }

  /// Returns whether a write is the one that completes a staged edit. Any other write abandons that edit.
  ///
  /// - Parameter newValue: Nil for a mutation in place, which an assignment through a key path may become.
  @usableFromInline
  final func completesStagedEdit(storing newValue: UnsafeRawPointer?) -> Bool {
    unretainedChange?.borrow { change in
      let staged: StagedEdit = change.staged
      guard staged.awaitsSetter, newValue.map({ $0.load(as: UInt.self) == staged.result }) ?? (staged.state == .applied)
      else {
        abandonStagedEdit()
        return false
      }
      change.staged.state = .stored
      return true
    } ?? false
  }

  /// Undoes a staged edit, if there is one, and turns it into an ordinary change.
  @usableFromInline
  final func abandonStagedEdit() {
    unretainedChange?.borrow { change in
      guard change.staged.awaitsSetter else { return }
      if exchange(&change.staged.state, with: .none) != .undone { change.undoStagedEdit(of: self) }
      change.merge()
    }
  }

  /// Called by the getter of a property that is not atomic, while reads are being watched.
  @inlinable @inline(__always)
  final func noteRead(in owner: AnyObject) {
    if _slowPath(traits.contains(.open)) { return noteReadDuringChange(in: owner) }
    Recording.withCurrent { $0.noteRead(of: self, in: owner) }
  }

  @usableFromInline @inline(never)
  final func noteReadDuringChange(in owner: AnyObject) {
    let isOwnRead: Bool? = unretainedChange?.borrow { change in
      switch change.staged.state {
      case .applied:
        change.staged.state = .fetched
        return true
      case .fetched:
        change.staged.state = .undone
        change.undoStagedEdit(of: self)
        return false
      case .none, .undone, .stored:
        return false
      }
    }
    // An effect that edits a collection does not depend on it for that.
    if isOwnRead != true { recordRead(at: version, traits: traits, in: owner) }
  }
}

extension StoredProperty {
  /// Steps 4 and 5 of the write that has completed a staged edit.
  @inlinable @inline(never)
  final func finishStagedEdit(of owner: AnyObject, on scheduler: Scheduler) {
    let edit: Edit<Value> = withChange { $0.takeStagedEdit() }
    scheduler.beginHold()
    didStore(edit: edit, of: owner, on: scheduler)
    scheduler.endHold { endChange(ifOnly: edit, of: owner, on: scheduler) }
  }
}

extension StoredProperty where Value: EditableCollection {
  /// Makes the edit that `plan` works out from the current value.
  ///
  /// The caller has checked for exclusivity, which would have trapped had a mutation in place been under way.
  @inlinable
  final func edit<Failure>(
    _ owner: AnyObject, on scheduler: Scheduler, plan: (Value) throws(Failure) -> Edit<Value>
  ) throws(Failure) {
    defer { _fixLifetime(owner) }
    if traits.contains(.open) { abandonStagedEdit() }
    willStore(in: owner, on: scheduler)

    var (isOpen, isStaged): (Bool, Bool) = (false, false)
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
      withChange { swap(&$0.stagedEdit, &edit) }
      isStaged = true
    } then: {
      if isStaged, passThroughSetter(storing: storage, of: owner) { return }
      // The setter did not close the change: the plan threw, or the user's code wrote something else first.
      let abandoned: Edit<Value>? = isStaged ? change.takeStagedEdit() : nil
      defer { extendLifetime(abandoned) }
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
