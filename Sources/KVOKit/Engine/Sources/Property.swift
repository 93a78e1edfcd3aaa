/// A source whose value is stored in a property wrapper, and so can be handed straight to direct observers.
@usableFromInline
class Property<Value>: Source, @unchecked Sendable {
  /// Attaches a direct observer. `value` has just been read.
  func attach(
    _ request: Request, value: Value, handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void,
    on scheduler: Scheduler
  ) -> Attachment<Value> {
    let observer = DirectObserver(request, in: observers, handler: handler)
    observers.add(observer)
    let wantsInitial: Bool = request.interest.contains(.initial)
    return Attachment(subscription: observer, initial: wantsInitial ? (self, reserve(for: scheduler), value) : nil)
  }

  /// Delivers a write now if the rules allow it, and otherwise makes it wait. The caller must `settle()`.
  @inlinable @inline(__always)
  final func publish(_ write: Write<Value>, of owner: AnyObject, on scheduler: Scheduler) {
    if scheduler.canDeliver, claim(for: scheduler) {
      runClaimed(on: scheduler) { deliver(write, of: owner, on: scheduler) }
    } else {
      postpone(write, of: owner, on: scheduler)
    }
  }

  /// Calls the observers. Only for whoever has claimed the lane.
  @inlinable @inline(__always)
  final func deliver(_ write: Write<Value>, of owner: AnyObject, on scheduler: Scheduler) {
    refreshRecipients()
    for subscription in recipients {
      if let link: Link = subscription.asLink {
        notify(link, of: write, on: scheduler)
      } else if write.audience.contains(subscription.id) {
        unsafeDowncast(subscription, to: DirectObserver<Value>.self).receive(write, from: owner, on: scheduler)
      }
    }
  }

  @usableFromInline
  final func postpone(_ write: Write<Value>, of owner: AnyObject?, on scheduler: Scheduler) {
    // Weak, because the write may come from the object's `deinit`.
    enqueue(on: scheduler) { [self, weak owner] scheduler, isDropped in
      if let owner, !isDropped { return deliver(write, of: owner, on: scheduler) }
      // Paths from other objects have taken old values and must still catch up.
      forEachLink { $0.dependent.didChange(through: $0, edit: nil, isDropped: isDropped, on: scheduler) }
    }
  }

  @usableFromInline
  final func notify(_ link: Link, of write: Write<Value>, on scheduler: Scheduler) {
    guard !link.hasEnded else { return }
    var edit: Dependent.AtomicEdit?
    if observers.isAtomic, let steps: [KeyValueChange<Value>] = write.steps {
      edit = Dependent.AtomicEdit(steps: Steps(steps).changes, result: write.new.map { $0 }, version: write.version)
    }
    link.dependent.didChange(through: link, edit: edit, isDropped: false, on: scheduler)
  }
}
