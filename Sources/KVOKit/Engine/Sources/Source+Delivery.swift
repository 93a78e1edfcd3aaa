import Synchronization

// Handing a write to the observers. All of it is specialised in the user's module.

extension Source {
  /// Calls the observers. Only for whoever has claimed the lane.
  @inlinable @inline(__always)
  final func deliver<Value>(_ write: Write<Value>, of owner: AnyObject, on scheduler: Scheduler) {
    refreshRecipients()
    // Written out, since the optimiser would leave a closure of this size as a call for each observer.
    for member in recipients.unretainedMembers {
      member._withUnsafeGuaranteedRef { subscription in
        if _slowPath(subscription.interest.contains(.link)) {
          notify(subscription, ChangeNotice(owner: owner, edit: write.atomicEdit), on: scheduler)
        } else if write.audience.contains(subscription.id) {
          unsafeDowncast(subscription, to: DirectObserver<Value>.self).receive(write, from: owner, on: scheduler)
        }
      }
    }
  }

  /// Makes a write wait. This runs none of the user's code; the caller must `settle()` afterwards.
  @inlinable @inline(never)
  final func postpone<Value>(_ write: Write<Value>, of owner: AnyObject?, on scheduler: Scheduler) {
    // Weak, because the write may come from the object's `deinit`.
    enqueue(on: scheduler) { [self, weak owner] scheduler, isDropped in
      if let owner, !isDropped { return deliver(write, of: owner, on: scheduler) }
      // Paths from other objects have taken old values and must still catch up.
      notifyLinks(ChangeNotice(isDropped: isDropped), on: scheduler)
    }
  }

  /// Only for whoever has claimed the lane.
  @usableFromInline
  final func notifyLinks(_ notice: ChangeNotice, on scheduler: Scheduler) {
    refreshRecipients()
    for member in recipients.unretainedMembers {
      member._withUnsafeGuaranteedRef { if $0.interest.contains(.link) { notify($0, notice, on: scheduler) } }
    }
  }

  @usableFromInline @inline(never)
  final func notify(_ member: Subscription, _ notice: ChangeNotice, on scheduler: Scheduler) {
    let link: Link = unsafeDowncast(member, to: Link.self)
    if !link.hasEnded { link.dependent.didChange(through: link, notice, on: scheduler) }
  }

  @inlinable @inline(__always)
  final func refreshRecipients() {
    let revision: UInt = observers.revision.load(ordering: .relaxed)
    if revision != recipients.revision { recipients = Snapshot(of: observers, at: revision) }
  }
}
