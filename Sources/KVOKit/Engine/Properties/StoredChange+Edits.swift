// Most observers hear a batch as a setting, whose old value makes the first edit copy the array. One that asks for
// `wholeEdits` takes no old value. The change keeps the edits for it, and combines them into one as the batch ends.
//
// If anything but an edit comes, the observer hears a setting after all. Its old value is then worked out by undoing the
// edits on a copy.

/// A collection for which several edits can be told as one.
protocol CombiningEdits {
  var count: Int { get }
  /// The edit that has the same result as all of these, one after the other.
  static func combining(_ edits: [Edit<Self>]) -> Edit<Self>
}

extension StoredChange {
  @usableFromInline
  func valueBeforeKeptEdits(of property: StoredProperty<Value>) -> Value {
    keptEdits.reversed().reduce(into: property.value) { $1.inverse.apply(to: &$0) }
  }

  /// Every observer must have taken its old value.
  @usableFromInline
  func stopKeepingEdits(on scheduler: Scheduler) {
    (keepsEdits, firstCohortHearsKeptEdits) = (false, false)
    scheduler.releaseLater(value: exchange(&keptEdits, with: []))
  }
}

extension StoredProperty {
  /// Notes an edit that has just been stored in a change that `keepsEdits`.
  @usableFromInline
  final func keepEdit(_ edit: Edit<Value>, of owner: AnyObject, on scheduler: Scheduler) {
    change.keptEdits.append(edit)
    // With more edits than elements, a copy takes less memory, and comparing it is no more work.
    let count: Int = change.keptEdits.count
    guard count.isMultiple(of: 1_024), count > 2 * ((value as? any CombiningEdits)?.count ?? 0) else { return }
    beginChange(.write, of: owner, on: scheduler)
    endChangeAsSetting(of: owner, on: scheduler)
  }

  /// Closes the property's part in a batch.
  ///
  /// - Parameter owner: Nil if the object has died.
  @inlinable @inline(__always)
  final func endBatchedChange(of owner: AnyObject?, on scheduler: Scheduler) {
    guard withChange({ $0.keepsEdits }) else { return endChangeAsSetting(of: owner, on: scheduler) }
    endChangeAsCombinedEdit(of: owner, on: scheduler)
  }

  @usableFromInline
  final func endChangeAsCombinedEdit(of owner: AnyObject?, on scheduler: Scheduler) {
    let change: StoredChange<Value> = change
    let (edit, isForFirstCohort): (Edit<Value>, Bool) = (
      Self.combine(change.keptEdits), change.firstCohortHearsKeptEdits
    )
    change.stopKeepingEdits(on: scheduler)
    let isLast: Bool = change.close(of: self) != nil
    assert(isLast, "Only a change that is no edit can outlast its batch")
    if dependentNeeds.contains(.combinedEdits) { offerToDependents(edit.erased, on: scheduler) }
    change.publishToCohorts(isForFirstCohort ? edit : nil, isCombined: true, of: self, in: owner, on: scheduler)
  }

  private static func combine(_ edits: [Edit<Value>]) -> Edit<Value> {
    func combine<Edited: CombiningEdits>(as _: Edited.Type) -> Edit<Value> {
      Edited.combining(edits as! [Edit<Edited>]) as! Edit<Value>
    }
    guard edits.count != 1 else { return edits[0] }
    let type: any CombiningEdits.Type = Value.self as! any CombiningEdits.Type
    return combine(as: type)
  }
}
