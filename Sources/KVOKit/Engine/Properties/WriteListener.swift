import Synchronization

/// What a write tells the reactions that depend on its property. A reaction's ``Dependent/Needs`` say which calls it gets.
///
/// The calls come in the order below, which is that of the steps in `StoredProperty+Writing.swift`. An atomic property
/// can give no notice before its store, so it makes neither of the first two.
class WriteListener: Dependent, @unchecked Sendable {
  /// Whether a write to an atomic property, or an announcement, has ever reached it. Only then may it find itself off its actor.
  ///
  /// The trait `shared` would not do: it is out of date while a cached input has gained an atomic one.
  let hasHeardAtomicWrite: Atomic<Bool> = Atomic(false)

  /// For `.prior`. `edit` is the prior notification of an edit, if the change is one.
  func sendPrior(for input: Node, edit: KeyValueChange<Any>?, on scheduler: Scheduler) {}

  /// For `.warning`. The input still has its old value.
  func inputWillChange(_ input: Node, _ opening: OpenChange.Opening, on scheduler: Scheduler) {}

  /// For `.warning`. An input is about to be mutated in place without notice, or that mutation has ended.
  func inputIsMutatedSilently(_ isUnderWay: Bool, on scheduler: Scheduler) {}

  /// For `.stores`. It comes straight after the store, in a batch too, and under the lock of an atomic property. So it
  /// must run no user code, and read no atomic property. It can leave such work to `Scheduler.followUp`.
  func inputDidStore(_ input: Property, _ store: Store, on scheduler: Scheduler) {}

  /// A computed property that the reaction seems to read is being announced, and is an input until that is over.
  func didGainAnnouncedInput(_ input: KeyedProperty, on scheduler: Scheduler) {}

  /// For `.marks`. The write is being delivered, so the reaction should bring itself up to date.
  ///
  /// - Parameter isDropped: Whether the write is part of a feedback loop, so that no handler may hear of it.
  func schedule(isDropped: Bool = false, on scheduler: Scheduler) {}
}

extension DependentList {
  /// Tells the reactions that the write which has listed them may be on any thread.
  @usableFromInline
  func notingAtomicWrite(on scheduler: Scheduler) -> DependentList {
    scheduler.withGraph { context in
      for index in next..<end {
        context.listed[index].assuming(WriteListener.self).borrow {
          $0.hasHeardAtomicWrite.store(true, ordering: .relaxed)
        }
      }
    }
    return self
  }

  /// Schedules the reactions that were registered before `limit`, and returns the rest of the list.
  @usableFromInline @discardableResult
  func schedule(before limit: Subscription.ID = .max, isDropped: Bool = false, on scheduler: Scheduler) -> DependentList
  {
    assert(!ReadMode.current.contains(.recording), "Only a claimant delivers")
    var rest: DependentList = self
    scheduler.withGraph { context in
      rest.consume(before: limit, in: context) {
        unsafeDowncast($0, to: WriteListener.self).schedule(isDropped: isDropped, on: scheduler)
      }
    }
    return rest
  }
}

extension Node {
  @inline(__always)
  final func forEachListener(needing need: Dependent.Needs, on scheduler: Scheduler, _ body: (WriteListener) -> Void) {
    forEachDependent(needing: need, on: scheduler) { body(unsafeDowncast($0, to: WriteListener.self)) }
  }
}

extension Property {
  @usableFromInline
  final func warnDependents(_ opening: OpenChange.Opening, on scheduler: Scheduler) {
    assert(scheduler.holds > 0, "Getters run here, and what they write must wait until after the store")
    forEachListener(needing: .warning, on: scheduler) { $0.inputWillChange(self, opening, on: scheduler) }
  }

  @usableFromInline
  final func warnOfSilentMutation(isUnderWay: Bool, on scheduler: Scheduler) {
    guard dependentNeeds.contains(.oldValues) else { return }
    forEachListener(needing: .warning, on: scheduler) { $0.inputIsMutatedSilently(isUnderWay, on: scheduler) }
  }

  @usableFromInline
  final func tellJournals(of store: Store, on scheduler: Scheduler) {
    forEachListener(needing: .stores, on: scheduler) { $0.inputDidStore(self, store, on: scheduler) }
  }

  /// Sends the prior notifications for a change that is about to be made, unless the change will have to wait.
  ///
  /// - Parameters:
  ///   - edit: The coming edit, if the change is one.
  ///   - sendDirectly: Notifies one direct observer, given the prior notification of that edit.
  final func sendPriors(
    edit: () -> Edit<Any>?, on scheduler: Scheduler, sendDirectly: (ListedObserver, KeyValueChange<Any>?) -> Void
  ) {
    guard needsPriors, scheduler.canSendPrior, delivery.claim(for: scheduler) else { return }
    func send() {
      let prior: KeyValueChange<Any>? = traits.contains(.open) || scheduler.openBatches > 0 ? nil : edit()?.asPrior
      var recipients: [(order: Subscription.ID, recipient: AnyObject)] = []
      forEachObserver { if $0.interest.contains(.prior) { recipients.append(($0.id, $0)) } }
      forEachDependent(needing: .prior, on: scheduler) { recipients.append(($0.order, $0)) }
      for (_, recipient) in recipients.sorted(by: { $0.order < $1.order }) {
        if let listener = recipient as? WriteListener {
          listener.sendPrior(for: self, edit: prior, on: scheduler)
        } else {
          sendDirectly(unsafeDowncast(recipient, to: ListedObserver.self), prior)
        }
      }
    }
    scheduler.continuingTurn { runClaimed(on: scheduler, send) }
  }

  @inlinable
  final var needsPriors: Bool { observerNeeds.contains(.prior) || dependentNeeds.contains(.prior) }
}
