/// The source of a property that one thread writes at a time: `@Observed`, `@ObservedManually` or `@ObservedWeak`.
///
/// A wrapper calls `willStore`, stores, and calls `didStore`. The usual write, heard at once by direct observers alone,
/// is inlined into the user's module from there to the handler; all others open and close a change.
@usableFromInline
class StoredProperty<Value>: Property<Value>, @unchecked Sendable {
  @usableFromInline
  enum Route {
    /// Nobody observes any more, so the wrapper should let go of the property.
    case abandoned
    case direct
    case opened
    /// The store completes a ``StagedEdit``.
    case staged
  }

  /// The direct observers that joined an open change at the same point, and the value at that point.
  private struct Cohort {
    let audience: Range<Subscription.ID>
    var old: Value?
  }

  let read: (AnyObject) -> Value
  @exclusivity(unchecked) private var cohorts: [Cohort] = []
  @exclusivity(unchecked) var stagedEdit: StagedEdit<Value>?

  init(read: @escaping (AnyObject) -> Value) {
    self.read = read
  }

  // MARK: - Writing

  /// - Parameter newValue: Nil for a mutation in place.
  @inlinable @inline(__always)
  final func willStore(_ newValue: @autoclosure () -> Value?, in owner: AnyObject) -> Route {
    let isDirect: Bool =
      observers.needs.subtracting(.old) == .directDelivery && !observers.isChanging
      && Scheduler.withCurrent { $0.canDeliver }
    return isDirect ? .direct : prepareToStore(newValue(), in: owner)
  }

  /// The values are needed only on the direct route.
  @inlinable @inline(__always)
  final func didStore(_ route: Route, in owner: AnyObject, old: Value?, new: @autoclosure () -> Value) {
    guard route == .direct else { return finishStoring(route, in: owner) }
    publishDirectly(old: old, new: new(), of: owner)
  }

  /// Specialised in the user's module, but kept out of the setter so that the unobserved path stays small.
  @inlinable @inline(never)
  final func publishDirectly(old: Value?, new: Value, of owner: AnyObject) {
    observers.countWrite()
    Scheduler.withCurrent { scheduler in
      publish(Write(audience: observers.audience, old: old, new: new), of: owner, on: scheduler)
      scheduler.settle()
    }
  }

  @usableFromInline
  final func prepareToStore(_ newValue: Value?, in owner: AnyObject) -> Route {
    let scheduler: Scheduler = .current
    if let staged: StagedEdit<Value> = stagedEdit {
      if let newValue, staged.isCompleted(by: newValue) { return .staged }
      abandonStagedEdit()
    }
    if isAbandoned(on: scheduler) { return .abandoned }
    sendPriors(from: owner, edit: nil, on: scheduler)
    openChange(of: owner, on: scheduler)
    return .opened
  }

  @usableFromInline
  final func finishStoring(_ route: Route, in owner: AnyObject) {
    guard route != .abandoned else { return }
    closeChange(of: owner, steps: route == .staged ? stagedEdit.take()?.steps : nil, on: .current)
  }

  /// For `@ObservedManually`. Returns whether the wrapper should let go of the property.
  @usableFromInline
  final func willStoreSilently(in owner: AnyObject) -> Bool {
    let scheduler: Scheduler = .current
    guard !announcements.isEmpty else { return isAbandoned(on: scheduler) }
    // Observers that attached inside the bracket join it here.
    openChange(of: owner, on: scheduler)
    closeChange(of: owner, on: scheduler)
    return false
  }

  private func isAbandoned(on scheduler: Scheduler) -> Bool {
    // During a read or a delivery, something may be about to attach to this very source.
    observers.needs.isEmpty && openChanges == 0 && scheduler.holds == 0 && isIdle
  }

  /// Turns the edit that is under way into an ordinary change, because something else writes to the property first.
  final func abandonStagedEdit() {
    guard let staged: StagedEdit<Value> = stagedEdit.take() else { return }
    staged.restoreOldValue()
    isMerged = true
  }

  @usableFromInline
  override func noteRead(of owner: AnyObject) {
    stagedEdit?.noteRead()
    super.noteRead(of: owner)
  }

  // MARK: - Open changes

  override func sendPrior(
    to observer: Subscription, from owner: AnyObject, edit: KeyValueChange<Any>?, on scheduler: Scheduler
  ) {
    guard observer.id >= cohorts.last?.audience.upperBound ?? 0 else { return }
    let editPrior: KeyValueChange<Value>? = observer.interest.contains(.wholeValues) ? nil : edit?.map { $0 as? Value }
    unsafeDowncast(observer, to: DirectObserver<Value>.self)
      .send(editPrior ?? KeyValueChange(phase: .prior, old: read(owner), new: nil), from: owner, on: scheduler)
  }

  override func takeOldValue(from owner: AnyObject, _ opening: Opening) {
    let needsOld: Bool = observers.needs.contains(opening == .edit ? .oldBeforeEdit : .old)
    let joined: Subscription.ID = cohorts.last?.audience.upperBound ?? 0
    // An edit that was abandoned had not needed its old value until now.
    if needsOld, !cohorts.isEmpty, cohorts[0].old == nil { cohorts[0].old = read(owner) }
    if observers.audience.upperBound > joined {
      cohorts.append(Cohort(audience: joined..<observers.audience.upperBound, old: needsOld ? read(owner) : nil))
    }
  }

  override func publishChange(of owner: AnyObject?, steps: ErasedSteps?, on scheduler: Scheduler) {
    let isSimple: Bool = cohorts.count == 1
    let needsNew: Bool = observers.needs.contains(steps == nil || !isSimple ? .directDelivery : .newAfterEdit)
    let new: Value? = needsNew ? owner.map(read) : nil
    let typedSteps: [KeyValueChange<Value>]? = steps?.typed(as: Value.self)

    if isSimple, let owner, let cohort: Cohort = cohorts.popLast() {
      return publish(
        Write(audience: cohort.audience, old: cohort.old, new: new, steps: typedSteps), of: owner, on: scheduler)
    }
    // All are queued before any handler runs, so that what a handler writes comes after each of them.
    for (position, cohort) in exchange(&cohorts, with: []).enumerated() {
      let write = Write(audience: cohort.audience, old: cohort.old, new: new, steps: position == 0 ? typedSteps : nil)
      postpone(write, of: owner, on: scheduler)
    }
  }
}
