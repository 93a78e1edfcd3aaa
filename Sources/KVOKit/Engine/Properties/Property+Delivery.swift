import Synchronization

// Step 5 of a write: handing it to the direct observers and the reactions, in the order of their registration. The
// generic functions are specialised in the user's module.

/// One stored change of a property, on its way to the direct observers.
@usableFromInline
struct Write<Value> {
  /// The observers that were attached when the change was stored.
  @usableFromInline let audience: Range<Subscription.ID>
  /// The whole values. Each is nil if no observer needs it, since holding a collection makes its next edit copy it.
  @usableFromInline let old: Value?
  @usableFromInline let new: Value?
  /// Nil for a setting.
  @usableFromInline let edit: Edit<Value>?

  @inlinable @inline(__always)
  init(audience: Range<Subscription.ID> = Subscription.idsSoFar, old: Value?, new: Value?, edit: Edit<Value>? = nil) {
    (self.audience, self.old, self.new, self.edit) = (audience, old, new, edit)
  }
}

extension Property {
  /// Delivers a write now if the rules allow it, and otherwise makes it wait.
  @inlinable @inline(__always)
  final func publish<Value>(
    _ write: Write<Value>, to reactions: DependentList, of owner: AnyObject, on scheduler: Scheduler
  ) {
    if scheduler.canDeliver, claim(for: scheduler) {
      deliverClaimed(write, to: reactions, of: owner, on: scheduler)
    } else {
      postpone(write, to: reactions, of: owner, on: scheduler)
    }
  }

  /// The same for a change that has no direct observers, and so needs no values and no generic code.
  @usableFromInline
  final func publish(to reactions: DependentList, on scheduler: Scheduler) {
    guard !reactions.isEmpty else { return }
    guard scheduler.canDeliver, claim(for: scheduler) else {
      let waiting: [Dependent] = reactions.takeAll(on: scheduler)
      return enqueue(causedBy: self, on: scheduler) { scheduler, isDropped in
        DependentList(waiting, on: scheduler).scheduleAll(isDropped: isDropped, on: scheduler)
      }
    }
    runAsCause(on: scheduler) { reactions.scheduleAll(isDropped: false, on: scheduler) }
  }

  @inlinable @inline(__always)
  final func deliverClaimed<Value>(
    _ write: Write<Value>, to reactions: DependentList, of owner: AnyObject, on scheduler: Scheduler
  ) {
    runAsCause(on: scheduler) { deliver(write, to: reactions, of: owner, on: scheduler) }
  }

  /// It takes the write apart, because a large struct that exists as a whole is destroyed through a call into the runtime.
  @inlinable @inline(__always)
  final func postpone<Value>(
    _ write: Write<Value>, to reactions: DependentList, of owner: AnyObject, on scheduler: Scheduler
  ) {
    let (audience, old, new): (Range<Subscription.ID>, Value?, Value?) = (write.audience, write.old, write.new)
    guard let edit: Edit<Value> = write.edit else {
      return postponeSetting(audience, old: old, new: new, to: reactions, of: owner, on: scheduler)
    }
    postponeEdit(edit, audience, old: old, new: new, to: reactions, of: owner, on: scheduler)
  }

  @inlinable @inline(never)
  final func postponeSetting<Value>(
    _ audience: Range<Subscription.ID>, old: Value?, new: Value?, to reactions: DependentList, of owner: AnyObject,
    on scheduler: Scheduler
  ) {
    enqueue(Write(audience: audience, old: old, new: new), to: reactions, of: owner, on: scheduler)
  }

  @inlinable @inline(never)
  final func postponeEdit<Value>(
    _ edit: Edit<Value>, _ audience: Range<Subscription.ID>, old: Value?, new: Value?, to reactions: DependentList,
    of owner: AnyObject, on scheduler: Scheduler
  ) {
    enqueue(Write(audience: audience, old: old, new: new, edit: edit), to: reactions, of: owner, on: scheduler)
  }

  @inlinable @inline(never)
  final func enqueue<Value>(
    _ write: Write<Value>, to reactions: DependentList, of owner: AnyObject, on scheduler: Scheduler
  ) {
    let waiting: [Dependent] = reactions.takeAll(on: scheduler)
    // Weak, because the write may come from the object's `deinit`.
    let handle: WeakHandle = weakHandle(to: owner)
    enqueue(causedBy: self, on: scheduler) { [self] scheduler, isDropped in
      let reactions = DependentList(waiting, on: scheduler)
      if !isDropped, let owner: AnyObject = handle.object {
        return deliver(write, to: reactions, of: owner, on: scheduler)
      }
      // Paths from other objects have taken old values, and must still catch up.
      reactions.scheduleAll(isDropped: isDropped, on: scheduler)
    }
  }

  @inlinable @inline(__always)
  final func runAsCause(on scheduler: Scheduler, _ body: () -> Void) {
    runClaimed(on: scheduler) {
      let outer: Unmanaged<SerialDelivery>? = exchange(&scheduler.uncountedCause, with: .passUnretained(self))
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
        if !reactions.isEmpty { reactions = reactions.scheduling(before: observer.id, on: scheduler) }
        if write.audience.contains(observer.id) { observer.receive(write, from: owner, on: scheduler) }
        next = observer.next.load(ordering: .acquiring)
      }
    }
    if !reactions.isEmpty { reactions.scheduleAll(isDropped: false, on: scheduler) }
  }
}

extension DependentList {
  /// Lists reactions again that have had to wait.
  @usableFromInline
  init(_ dependents: [Dependent], on scheduler: Scheduler) {
    self = scheduler.withGraph { context in
      DependentList(in: context) {
        for dependent in dependents { context.list(.passUnretained(dependent)) }
      }
    }
  }

  @usableFromInline
  func takeAll(on scheduler: Scheduler) -> [Dependent] {
    var (rest, taken): (DependentList, [Dependent]) = (self, [])
    scheduler.withGraph { rest.consume(in: $0) { taken.append($0) } }
    return taken
  }

  /// Returns the rest of the list.
  @usableFromInline
  func scheduling(before limit: Subscription.ID, isDropped: Bool = false, on scheduler: Scheduler) -> DependentList {
    var rest: DependentList = self
    scheduler.withGraph { context in
      rest.consume(before: limit, in: context) {
        unsafeDowncast($0, to: WriteListener.self).schedule(isDropped: isDropped, on: scheduler)
      }
    }
    return rest
  }

  @inlinable @inline(__always)
  func scheduleAll(isDropped: Bool, on scheduler: Scheduler) {
    _ = scheduling(before: .max, isDropped: isDropped, on: scheduler)
  }
}
