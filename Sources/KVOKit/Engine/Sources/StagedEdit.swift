/// An edit that has been made in the storage, but has yet to pass through the property's setter.
///
/// The setter must run, for the sake of the user's `willSet` and `didSet`. But a key path can only get, mutate and set,
/// which would copy the collection. So the edit is made in place first, and the property is then assigned to itself.
/// Should the user's code look at the property before that store, as `oldValue` does, the edit is undone on a copy, and
/// the code sees what it would have seen anyway.
@usableFromInline
class StagedEdit: ErasedSteps {
  /// The one reference that the edited collection consists of.
  private let result: UInt
  @exclusivity(unchecked) fileprivate var isComplete: Bool = false
  @exclusivity(unchecked) private var hasBeenFetched: Bool = false
  @exclusivity(unchecked) private var isUndone: Bool = false

  @usableFromInline
  init(result: UnsafeRawPointer) {
    self.result = result.load(as: UInt.self)
    super.init(isStaged: true)
  }

  final func noteRead() {
    // The first read fetches the value that is then assigned.
    if exchange(&hasBeenFetched, with: true) { restoreOldValue() }
  }

  /// - Parameter newValue: Nil for a mutation in place, which an assignment through a key path may become.
  final func isCompleted(by newValue: UnsafeRawPointer?) -> Bool {
    isComplete = newValue.map { $0.load(as: UInt.self) == result } ?? !hasBeenFetched
    return isComplete
  }

  final func restoreOldValue() {
    if !exchange(&isUndone, with: true) { undo() }
  }

  func undo() {}
}

@usableFromInline
final class StagedSteps<Value>: StagedEdit {
  @usableFromInline let steps: [KeyValueChange<Value>]
  @usableFromInline let storage: UnsafeMutablePointer<Value>
  @usableFromInline let apply: (inout Value, KeyValueChange<Value>) -> Void

  @inlinable
  init(_ steps: [KeyValueChange<Value>], appliedTo storage: UnsafeMutablePointer<Value>)
  where Value: EditableCollection {
    self.steps = steps
    self.storage = storage
    apply = { $0.apply($1) }
    super.init(result: storage)
  }

  @usableFromInline override var changes: [ErasedChange] { steps.map(ErasedChange.init) }

  override func undo() {
    for step in steps.reversed() {
      let opposite: ChangeKind = step.kind == .insertion ? .removal : step.kind == .removal ? .insertion : step.kind
      apply(&storage.pointee, KeyValueChange(opposite, old: step.newValue, new: step.oldValue, ranges: step.ranges))
    }
  }
}

extension Source {
  /// Passes an open edit through the setter, which closes it unless the user's code wrote something else first.
  @usableFromInline
  final func complete(
    _ edit: StagedEdit, of owner: AnyObject, on scheduler: Scheduler, by reassign: (AnyObject) -> Void
  ) {
    stagedEdit = edit
    let outerWatchers: ReadWatchers = .current
    ReadWatchers.current.insert(.stagedEdit)
    reassign(owner)
    ReadWatchers.current = outerWatchers
    if !edit.isComplete { closeChange(of: owner, on: scheduler) }
  }
}
