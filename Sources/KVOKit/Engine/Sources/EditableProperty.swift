/// A collection that can replay the steps of an edit.
protocol EditableCollection {
  mutating func apply(_ step: KeyValueChange<Self>)
}

/// The source of an `@Observed` property, whose storage collection proxies can edit in place.
final class EditableProperty<Value>: StoredProperty<Value>, @unchecked Sendable {
  typealias Mutate = (_ owner: AnyObject, _ body: (inout Value) -> Void) -> Void

  private let mutateStorage: Mutate
  private let mutateThroughAccessors: Mutate

  init(read: @escaping (AnyObject) -> Value, storage: @escaping Mutate, accessors: @escaping Mutate) {
    mutateStorage = storage
    mutateThroughAccessors = accessors
    super.init(read: read)
  }
}

extension EditableProperty where Value: EditableCollection {
  /// Applies the steps that `plan` works out from the current value.
  func edit<Failure>(
    _ owner: AnyObject, on scheduler: Scheduler, plan: (Value) throws(Failure) -> [KeyValueChange<Value>]
  ) throws(Failure) {
    abandonStagedEdit()
    var steps: [KeyValueChange<Value>] = try planEdit(of: owner, on: scheduler, plan)
    let version: UInt = observers.version.load(ordering: .relaxed)
    sendPriors(from: owner, edit: steps.first?.map { $0 }, on: scheduler)
    if observers.version.load(ordering: .relaxed) != version { steps = try planEdit(of: owner, on: scheduler, plan) }

    if openChanges > 0 { isMerged = true }
    openChange(of: owner, isEdit: true, on: scheduler)
    mutateStorage(owner) { collection in
      for step in steps { collection.apply(step) }
    }

    let staged = StagedEdit(steps: Steps(steps), result: read(owner)) { [mutateStorage, steps] in
      mutateStorage(owner) { collection in
        for step in steps.reversed() { collection.apply(step.inverse) }
      }
    }
    stagedEdit = staged
    let outerWatchers: ReadWatchers = .current
    ReadWatchers.current.insert(.stagedEdit)
    mutateThroughAccessors(owner) { _ in }
    ReadWatchers.current = outerWatchers
    if !staged.isComplete { closeChange(of: owner, on: scheduler) }
  }

  private func planEdit<Failure>(
    of owner: AnyObject, on scheduler: Scheduler, _ plan: (Value) throws(Failure) -> [KeyValueChange<Value>]
  ) throws(Failure) -> [KeyValueChange<Value>] {
    let version: UInt = observers.version.load(ordering: .relaxed)
    let steps: [KeyValueChange<Value>] = try scheduler.holdingChanges { () throws(Failure) in try plan(read(owner)) }
    guard observers.version.load(ordering: .relaxed) == version else {
      fatalError("A collection was written to by the closure of an edit that is under way on it.")
    }
    return steps
  }
}

/// An edit that has been made in the storage, but has yet to pass through the property's setter.
///
/// The setter must run, for the sake of the user's `willSet` and `didSet`. But a key path can only get, mutate and set,
/// which would copy the collection. So the edit is made in place first, and its result is then assigned. Should the user's
/// code look at the property before that store, as `oldValue` does, the edit is undone on a copy, and it sees what it
/// would have seen anyway.
final class StagedEdit<Value> {
  let steps: Steps<Value>
  private(set) var isComplete: Bool = false

  private let result: Value
  private var undo: (() -> Void)?
  private var hasBeenFetched: Bool = false

  init(steps: Steps<Value>, result: Value, undo: @escaping () -> Void) {
    self.steps = steps
    self.result = result
    self.undo = undo
  }

  func noteRead() {
    // The first read is the key path fetching the value that it will assign.
    if hasBeenFetched { restoreOldValue() }
    hasBeenFetched = true
  }

  func restoreOldValue() {
    undo.take()?()
  }

  /// Arrays and sets are one reference, so the same bytes mean the same collection.
  func isCompleted(by newValue: Value) -> Bool {
    isComplete = withUnsafeBytes(of: newValue) { new in withUnsafeBytes(of: result) { new.elementsEqual($0) } }
    return isComplete
  }
}

extension KeyValueChange {
  /// The step that undoes this one.
  fileprivate var inverse: KeyValueChange {
    let opposite: ChangeKind = kind == .insertion ? .removal : kind == .removal ? .insertion : kind
    return KeyValueChange(opposite, old: newValue, new: oldValue, ranges: ranges)
  }
}
