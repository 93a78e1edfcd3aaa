/// The values of an open change of a ``StoredProperty``.
@usableFromInline
final class StoredChange<Value>: OpenChange {
  /// The direct observers that joined the change at the same point, and the value at that point.
  @usableFromInline typealias Cohort = (audience: Range<Subscription.ID>, old: Value?)

  @usableFromInline @exclusivity(unchecked) var cohorts: ContiguousArray<Cohort> = []
  /// The last value that journals know of, while the value may be changing without their being told.
  @usableFromInline @exclusivity(unchecked) var valueInJournals: Value?
  /// For a mutation in place that takes the direct route, and so opens no change.
  @usableFromInline @exclusivity(unchecked) var valueBeforeMutation: Value?
  /// How many mutations in place have begun and not ended. Tasks that suspend can make that more than one.
  @usableFromInline @exclusivity(unchecked) var mutationCount: Int = 0
  /// See ``StagedEdit``. While there is none it is an empty setting, since an optional of this size is slow to take.
  @usableFromInline @exclusivity(unchecked) var stagedEdit: Edit<Value> = Edit(old: nil, new: nil)

  @inlinable
  override init() {
    super.init()
  }

  @inlinable var firstIDWithoutCohort: Subscription.ID { cohorts.last?.audience.upperBound ?? 0 }

  @usableFromInline
  override func isHeard(by observer: Subscription.ID) -> Bool { observer < firstIDWithoutCohort }

  @usableFromInline
  override func undoStagedEdit(of property: Property) {
    stagedEdit.inverse.apply(to: &unsafeDowncast(property, to: StoredProperty<Value>.self).storage.pointee)
  }

  @inlinable @inline(__always)
  func takeStagedEdit() -> Edit<Value> {
    exchange(&stagedEdit, with: Edit(old: nil, new: nil))
  }

  @inlinable
  func takeOldValue(of property: StoredProperty<Value>, _ opening: Opening) {
    let needsOld: Bool = property.observerNeeds.contains(opening == .edit ? .oldBeforeEdit : .old)
    let (start, end): (Subscription.ID, Subscription.ID) = (firstIDWithoutCohort, Subscription.idsSoFar.upperBound)
    if !cohorts.isEmpty {
      // What began as an edit had not needed its old value until now.
      if needsOld, cohorts[0].old == nil { cohorts[0].old = property.value }
      guard end > start, let newest: Subscription.ID = property.newestObserverID, newest >= start else { return }
    }
    cohorts.append((start..<end, needsOld ? property.value : nil))
  }

  /// Delivers the change, which has just closed, as a setting.
  @inlinable @inline(__always)
  func publish(of property: StoredProperty<Value>, in owner: AnyObject?, on scheduler: Scheduler) {
    guard let owner, cohorts.count == 1 else { return publishToCohorts(nil, of: property, in: owner, on: scheduler) }
    publishToOnlyCohort(of: property, on: scheduler) { audience, old, reactions in
      let write = Write(audience: audience, old: old, new: property.value)
      property.publish(write, to: reactions, of: owner, on: scheduler)
    }
  }

  /// The same for a change that was one edit.
  @inlinable @inline(__always)
  func publish(as edit: Edit<Value>, of property: StoredProperty<Value>, in owner: AnyObject, on scheduler: Scheduler) {
    guard _fastPath(cohorts.count == 1) else { return publishToCohorts(edit, of: property, in: owner, on: scheduler) }
    publishToOnlyCohort(of: property, on: scheduler) { audience, old, reactions in
      let new: Value? = property.observerNeeds.contains(.newAfterEdit) ? property.value : nil
      property.publish(Write(audience: audience, old: old, new: new), as: edit, to: reactions, of: owner, on: scheduler)
    }
  }

  @inlinable @inline(__always)
  func publishToOnlyCohort(
    of property: StoredProperty<Value>, on scheduler: Scheduler,
    _ publish: (_ audience: Range<Subscription.ID>, _ old: Value?, DependentList) -> Void
  ) {
    // Releasing a value may run the user's code, so this goes last.
    let unneeded: Value? = valueInJournals.take()
    let (audience, old): Cohort = cohorts.removeLast()
    publish(audience, old, property.markDependents(after: .close, on: scheduler))
    extendLifetime(unneeded)
  }

  /// For a change that has several cohorts, or none, or whose object has died.
  @inlinable @inline(never)
  func publishToCohorts(
    _ edit: @autoclosure () -> Edit<Value>?, of property: StoredProperty<Value>,
    in owner: AnyObject?, on scheduler: Scheduler
  ) {
    let (unneeded, all): (Value?, ContiguousArray<Cohort>) = (valueInJournals.take(), exchange(&cohorts, with: []))
    defer { extendLifetime((unneeded, all)) }
    let reactions: DependentList = property.markDependents(after: .close, on: scheduler)
    guard let owner, !all.isEmpty else { return property.publish(to: reactions, on: scheduler) }

    let new: Value = property.value
    // All are queued before any handler runs, so that what a handler writes comes after each of them.
    scheduler.holdingDeliveries {
      for (position, (audience, old)) in all.enumerated() {
        let reactions: DependentList = position == 0 ? reactions : .empty
        if position == 0, let edit: Edit<Value> = edit() {
          property.postpone(audience, old: old, new: new, as: edit, to: reactions, of: owner, on: scheduler)
        } else {
          property.postpone(audience, old: old, new: new, to: reactions, of: owner, on: scheduler)
        }
      }
    }
  }
}
