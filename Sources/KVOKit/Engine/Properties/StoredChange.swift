/// The values of an open change of a ``StoredProperty``.
@usableFromInline
final class StoredChange<Value>: OpenChange {
  /// The direct observers that joined the change at the same point, and the value at that point.
  @usableFromInline typealias Cohort = (audience: Range<Subscription.ID>, old: Value?)

  @usableFromInline @exclusivity(unchecked) var cohorts: ContiguousArray<Cohort> = []
  /// The last value that journals know of, while the value may be changing without their being told.
  @usableFromInline @exclusivity(unchecked) var valueInJournals: Value?

  @inlinable
  override init() {
    super.init()
  }

  @inlinable var firstIDWithoutCohort: Subscription.ID { cohorts.last?.audience.upperBound ?? 0 }

  @usableFromInline
  override func isHeard(by observer: Subscription.ID) -> Bool { observer < firstIDWithoutCohort }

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
    publish(nil, of: property, in: owner, on: scheduler) { audience, old, reactions, owner in
      property.publish(
        Write(audience: audience, old: old, new: property.value), to: reactions, of: owner, on: scheduler)
    }
  }

  /// The same for a change that was one edit.
  @inlinable @inline(__always)
  func publish(as edit: Edit<Value>, of property: StoredProperty<Value>, in owner: AnyObject, on scheduler: Scheduler) {
    publish(edit, of: property, in: owner, on: scheduler) { audience, old, reactions, owner in
      let new: Value? = property.observerNeeds.contains(.newAfterEdit) ? property.value : nil
      property.publish(Write(audience: audience, old: old, new: new), as: edit, to: reactions, of: owner, on: scheduler)
    }
  }

  @inlinable @inline(__always)
  func publish(
    _ edit: @autoclosure () -> Edit<Value>?, of property: StoredProperty<Value>, in owner: AnyObject?,
    on scheduler: Scheduler, toOnlyCohort: (Range<Subscription.ID>, _ old: Value?, DependentList, AnyObject) -> Void
  ) {
    // Releasing a value may run the user's code, so this goes last.
    let unneeded: Value? = valueInJournals.take()
    let reactions: DependentList = property.markDependents(after: .close, on: scheduler)
    if let owner, cohorts.count == 1, let (audience, old) = cohorts.popLast() {
      toOnlyCohort(audience, old, reactions, owner)
    } else if let owner, !cohorts.isEmpty {
      publishToCohorts(edit(), and: reactions, of: property, in: owner, on: scheduler)
    } else {
      let unheard: ContiguousArray<Cohort>? = cohorts.isEmpty ? nil : exchange(&cohorts, with: [])
      property.publish(to: reactions, on: scheduler)
      extendLifetime(unheard)
    }
    extendLifetime(unneeded)
  }

  /// All are queued before any handler runs, so that what a handler writes comes after each of them.
  @inlinable @inline(never)
  func publishToCohorts(
    _ edit: Edit<Value>?, and reactions: DependentList, of property: StoredProperty<Value>, in owner: AnyObject,
    on scheduler: Scheduler
  ) {
    let new: Value = property.value
    scheduler.holdingDeliveries {
      for (position, (audience, old)) in exchange(&cohorts, with: []).enumerated() {
        let reactions: DependentList = position == 0 ? reactions : .empty
        if position == 0, let edit {
          property.postpone(audience, old: old, new: new, as: edit, to: reactions, of: owner, on: scheduler)
        } else {
          property.postpone(audience, old: old, new: new, to: reactions, of: owner, on: scheduler)
        }
      }
    }
  }
}
