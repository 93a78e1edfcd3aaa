import Synchronization

// Step 5 of a write: handing it to the direct observers and the reactions, in the order of their registration. The
// generic functions are specialised in the user's module.

/// One stored change of a property, on its way to the direct observers.
///
/// Swift copies and destroys a struct of this size through calls into the runtime, unless it is inlined away. So the
/// functions that are not inlined take its parts, and an edit travels beside it and is never made optional.
@usableFromInline
struct Write<Value> {
  /// The observers that were attached when the change was stored.
  @usableFromInline let audience: Range<Subscription.ID>
  /// The whole values. Each is nil if no observer needs it, since holding a collection makes its next edit copy it.
  @usableFromInline let old: Value?
  @usableFromInline let new: Value?

  @inlinable @inline(__always)
  init(audience: Range<Subscription.ID> = Subscription.idsSoFar, old: Value?, new: Value?) {
    (self.audience, self.old, self.new) = (audience, old, new)
  }
}

extension Property {
  /// Whether a change may be delivered now. If so, the caller must go on to `runAsCause`.
  @inlinable @inline(__always)
  final func claimForDelivery(on scheduler: Scheduler) -> Bool {
    scheduler.canDeliver && delivery.claim(for: scheduler)
  }

  /// Delivers a setting now if the rules allow it, and otherwise makes it wait.
  @inlinable @inline(__always)
  final func publish<Value>(
    _ write: Write<Value>, to reactions: DependentList, of owner: AnyObject, on scheduler: Scheduler
  ) {
    guard claimForDelivery(on: scheduler) else {
      return postpone(write.audience, old: write.old, new: write.new, to: reactions, of: owner, on: scheduler)
    }
    runAsCause(on: scheduler) { deliver(write, to: reactions, of: owner, on: scheduler) }
  }

  /// The same for an edit.
  @inlinable @inline(__always)
  final func publish<Value>(
    _ write: Write<Value>, as edit: Edit<Value>, to reactions: DependentList, of owner: AnyObject,
    on scheduler: Scheduler
  ) {
    let (audience, old, new): (Range<Subscription.ID>, Value?, Value?) = (write.audience, write.old, write.new)
    guard claimForDelivery(on: scheduler) else {
      return postpone(audience, old: old, new: new, as: edit, to: reactions, of: owner, on: scheduler)
    }
    runAsCause(on: scheduler) {
      deliver(audience, old: old, new: new, as: edit, to: reactions, of: owner, on: scheduler)
    }
  }

  /// The same for a change that has no direct observers, and so needs no values and no generic code.
  @usableFromInline
  final func publish(to reactions: DependentList, on scheduler: Scheduler) {
    guard !reactions.isEmpty else { return }
    guard claimForDelivery(on: scheduler) else {
      let waiting: [Dependent] = reactions.takeAll(on: scheduler)
      return enqueue(causedBy: self, on: scheduler) { scheduler, isDropped in
        DependentList(waiting, on: scheduler).schedule(isDropped: isDropped, on: scheduler)
      }
    }
    runAsCause(on: scheduler) { reactions.schedule(on: scheduler) }
  }

  @inlinable @inline(never)
  final func postpone<Value>(
    _ audience: Range<Subscription.ID>, old: Value?, new: Value?, to reactions: DependentList, of owner: AnyObject,
    on scheduler: Scheduler
  ) {
    postpone(reactions, of: owner, on: scheduler) { [self] reactions, owner, scheduler in
      deliver(Write(audience: audience, old: old, new: new), to: reactions, of: owner, on: scheduler)
    }
  }

  @inlinable @inline(never)
  final func postpone<Value>(
    _ audience: Range<Subscription.ID>, old: Value?, new: Value?, as edit: Edit<Value>, to reactions: DependentList,
    of owner: AnyObject, on scheduler: Scheduler
  ) {
    postpone(reactions, of: owner, on: scheduler) { [self] reactions, owner, scheduler in
      deliver(audience, old: old, new: new, as: edit, to: reactions, of: owner, on: scheduler)
    }
  }

  @inlinable @inline(__always)
  final func postpone(
    _ reactions: DependentList, of owner: AnyObject, on scheduler: Scheduler,
    deliver: @escaping (DependentList, _ owner: AnyObject, Scheduler) -> Void
  ) {
    let waiting: [Dependent] = reactions.takeAll(on: scheduler)
    // Weak, because the write may come from the object's `deinit`.
    let handle: WeakHandle = weakHandle(to: owner)
    enqueue(causedBy: self, on: scheduler) { scheduler, isDropped in
      let reactions = DependentList(waiting, on: scheduler)
      if !isDropped, let owner: AnyObject = handle.object { return deliver(reactions, owner, scheduler) }
      // Paths from other objects have taken old values, and must still catch up.
      reactions.schedule(isDropped: isDropped, on: scheduler)
    }
  }

  @inlinable @inline(__always)
  final func runAsCause(on scheduler: Scheduler, _ body: () -> Void) {
    runClaimed(on: scheduler) {
      let cause: Unmanaged<AnyObject> = Unmanaged.passUnretained(self).assuming(AnyObject.self)
      let outer: Unmanaged<AnyObject>? = exchange(&scheduler.uncountedCause, with: cause)
      body()
      scheduler.uncountedCause = outer
    }
  }

  @inlinable @inline(__always)
  final func deliver<Value>(
    _ write: Write<Value>, to reactions: DependentList, of owner: AnyObject, on scheduler: Scheduler
  ) {
    var reactions: DependentList = reactions
    // Written out, since the optimiser would leave a closure of this size as a call for each observer.
    var next: Unmanaged<ListedObserver>? = firstObserver.load(ordering: .acquiring)
    while let observer: Unmanaged<ListedObserver> = next {
      observer.assuming(DirectObserver<Value>.self).borrow { observer in
        if !reactions.isEmpty { reactions = reactions.schedule(before: observer.id, on: scheduler) }
        if write.audience.contains(observer.id) { observer.receive(write, from: owner, on: scheduler) }
        next = observer.next.load(ordering: .acquiring)
      }
    }
    if !reactions.isEmpty { reactions.schedule(on: scheduler) }
  }

  @inlinable @inline(never)
  final func deliver<Value>(
    _ audience: Range<Subscription.ID>, old: Value?, new: Value?, as edit: Edit<Value>,
    to reactions: DependentList, of owner: AnyObject, on scheduler: Scheduler
  ) {
    var reactions: DependentList = reactions
    forEachObserver { listed in
      if !reactions.isEmpty { reactions = reactions.schedule(before: listed.id, on: scheduler) }
      guard audience.contains(listed.id) else { return }
      let observer: DirectObserver<Value> = unsafeDowncast(listed, to: DirectObserver<Value>.self)
      if observer.interest.contains(.wholeValues) {
        observer.receive(Write(audience: audience, old: old, new: new), from: owner, on: scheduler)
      } else {
        edit.forEachNotification(for: observer.interest) { observer.send($0, from: owner, on: scheduler) }
      }
    }
    if !reactions.isEmpty { reactions.schedule(on: scheduler) }
  }
}
