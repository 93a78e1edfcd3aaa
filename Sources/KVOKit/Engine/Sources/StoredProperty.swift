/// The source of an `@Observed`, `@ObservedManually` or `@ObservedWeak` property. It keeps the values of an open change
/// for the direct observers.
///
/// Swift never specialises a virtual method, so the two hooks that every batch passes through go by way of closures that
/// the inlined initialiser makes.
@usableFromInline
class StoredProperty<Value>: Source, @unchecked Sendable {
  /// The direct observers that joined an open change at the same point, and the value at that point.
  @usableFromInline typealias Cohort = (audience: Range<Subscription.ID>, old: Value?)

  @usableFromInline let read: (AnyObject) -> Value
  @usableFromInline @exclusivity(unchecked) final var cohorts: ContiguousArray<Cohort> = []

  @usableFromInline let specialisedTake: (Source, AnyObject, Opening) -> Void
  @usableFromInline let specialisedPublish: (Source, AnyObject?, ErasedSteps?, Scheduler) -> Void

  @inlinable
  init(read: @escaping (AnyObject) -> Value) {
    self.read = read
    specialisedTake = { unsafeDowncast($0, to: StoredProperty.self).admitCohort(from: $1, $2) }
    specialisedPublish = { unsafeDowncast($0, to: StoredProperty.self).publishToCohorts(of: $1, steps: $2, on: $3) }
    super.init(.stored)
  }

  override func sendPrior(
    to observer: Subscription, from owner: AnyObject, edit: KeyValueChange<Any>?, on scheduler: Scheduler
  ) {
    guard observer.id >= cohorts.last?.audience.upperBound ?? 0 else { return }
    let editPrior: KeyValueChange<Value>? = observer.interest.contains(.wholeValues) ? nil : edit?.map { $0 as? Value }
    let prior: KeyValueChange<Value> = editPrior ?? KeyValueChange(phase: .prior, old: read(owner), new: nil)
    unsafeDowncast(observer, to: DirectObserver<Value>.self)
      .send(prior.trimmed(to: observer.interest), from: owner, on: scheduler)
  }

  override func takeOldValue(from owner: AnyObject, _ opening: Opening) {
    specialisedTake(self, owner, opening)
  }

  override func publishChange(of owner: AnyObject?, steps: ErasedSteps?, on scheduler: Scheduler) {
    specialisedPublish(self, owner, steps, scheduler)
  }

  @inlinable
  final func admitCohort(from owner: AnyObject, _ opening: Opening) {
    let needsOld: Bool = observers.needs.contains(opening == .edit ? .oldBeforeEdit : .old)
    let joined: Subscription.ID = cohorts.last?.audience.upperBound ?? 0
    // An edit that was abandoned had not needed its old value until now.
    if needsOld, !cohorts.isEmpty, cohorts[0].old == nil { cohorts[0].old = read(owner) }
    if observers.audience.upperBound > joined {
      cohorts.append((joined..<observers.audience.upperBound, needsOld ? read(owner) : nil))
    }
  }

  @inlinable
  final func publishToCohorts(of owner: AnyObject?, steps: ErasedSteps?, on scheduler: Scheduler) {
    let isSimple: Bool = cohorts.count == 1
    let needsNew: Bool = observers.needs.contains(steps == nil || !isSimple ? .directDelivery : .newAfterEdit)
    let new: Value? = needsNew ? owner.map(read) : nil
    let typedSteps: [KeyValueChange<Value>]? = steps?.typed(as: Value.self)

    if isSimple, let owner, let (audience, old) = cohorts.popLast() {
      return publish(Write(audience: audience, old: old, new: new, steps: typedSteps), of: owner, on: scheduler)
    }
    // All are queued before any handler runs, so that what a handler writes comes after each of them.
    for (position, (audience, old)) in exchange(&cohorts, with: []).enumerated() {
      postpone(
        Write(audience: audience, old: old, new: new, steps: position == 0 ? typedSteps : nil), of: owner, on: scheduler
      )
    }
  }
}
