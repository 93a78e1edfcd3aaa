// How a setter stores a value for a property that one thread writes at a time.
//
// The usual write is heard at once, by direct observers alone. It takes the `direct` route, which is inlined into the
// user's module all the way to the handler. Every other write opens a change before the store and closes it after.

extension Source {
  @usableFromInline
  enum Route {
    /// Nobody observes any more, so the wrapper should let go of the source.
    case abandoned
    case direct
    case opened
    /// The store completes a ``StagedEdit``.
    case staged
  }

  @inlinable @inline(__always)
  final func allowsDirectRoute(on scheduler: Scheduler) -> Bool {
    observers.needs.subtracting(.old) == .directDelivery && !observers.isChanging && scheduler.canDeliver
  }

  /// Delivers a write now if the rules allow it, and otherwise makes it wait.
  @inlinable @inline(__always)
  final func publish<Value>(_ write: Write<Value>, of owner: AnyObject, on scheduler: Scheduler) {
    if scheduler.canDeliver, claimAsOnlyWriter(for: scheduler) {
      runClaimed(on: scheduler) { deliver(write, of: owner, on: scheduler) }
    } else {
      postpone(write, of: owner, on: scheduler)
      scheduler.settle()
    }
  }

  /// Begins a write that cannot take the direct route.
  ///
  /// - Parameter newValue: Nil for a mutation in place.
  @usableFromInline
  final func prepareToStore(_ newValue: UnsafeRawPointer?, in owner: AnyObject) -> Route {
    if stagedEdit?.isCompleted(by: newValue) == true { return .staged }
    abandonStagedEdit()
    return Scheduler.withCurrent { scheduler in
      if isAbandoned(on: scheduler) { return .abandoned }
      sendPriors(from: owner, edit: nil, on: scheduler)
      openChange(of: owner, on: scheduler)
      return .opened
    }
  }

  @usableFromInline
  final func finishStoring(_ route: Route, in owner: AnyObject) {
    guard route != .abandoned else { return Scheduler.settleCurrent() }
    Scheduler.withCurrent { closeChange(of: owner, steps: route == .staged ? stagedEdit.take() : nil, on: $0) }
  }

  /// For `@ObservedManually`. Returns whether the wrapper should let go of the source.
  @usableFromInline
  final func prepareToStoreSilently(in owner: AnyObject) -> Bool {
    let scheduler: Scheduler = .current
    guard !announcements.isEmpty else { return isAbandoned(on: scheduler) }
    // Observers that attached inside the bracket join it here.
    openChange(of: owner, on: scheduler)
    closeChange(of: owner, on: scheduler)
    return false
  }

  /// Another property may be written while this one is silently mutated in place, when no path over both can be read. So
  /// such paths keep their old values for the duration.
  @usableFromInline
  final func setSilentMutation(isUnderWay: Bool) {
    guard observers.needs.contains(.lastValue) else { return }
    let scheduler: Scheduler = .current
    scheduler.holdingChanges { forEachLink { $0.dependent.keepOldValue(isUnderWay, on: scheduler) } }
  }

  /// Turns the edit that is under way into an ordinary change, because something else writes to the property first.
  @usableFromInline
  final func abandonStagedEdit() {
    guard let staged: StagedEdit = stagedEdit.take() else { return }
    staged.restoreOldValue()
    isMerged = true
  }

  private func isAbandoned(on scheduler: Scheduler) -> Bool {
    // During a read or a delivery, something may be about to attach to this very source.
    observers.needs.isEmpty && openChanges == 0 && priorsUnderWay == 0 && scheduler.holds == 0 && isIdle
  }
}
