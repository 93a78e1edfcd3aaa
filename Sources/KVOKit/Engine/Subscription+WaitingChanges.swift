extension Subscription {
  /// Calls `action` once the handler has heard every change that has been stored so far, which may be at once.
  ///
  /// The action is dropped if the subscription ends first. It is for one that `Path` has started.
  final func afterWaitingChanges(_ action: @escaping () -> Void) {
    var isWaiting: Bool = false
    ifActive {
      if let observer = (self as? Reaction.Lifetime)?.reaction as? PathObserver {
        isWaiting = observer.deferUntilCurrent(action)
      } else if let observer = self as? ListedObserver, let property: Property = observer.livingProperty {
        isWaiting =
          property.deferUntilHeard(by: observer) { if !observer.afterMovedCalls(action) { action() } }
          || observer.afterMovedCalls(action)
      }
    }
    if !isWaiting { action() }
  }
}

extension Property {
  /// Returns false, and drops the action, if no change is on its way to the observer.
  fileprivate func deferUntilHeard(by observer: ListedObserver, _ action: @escaping () -> Void) -> Bool {
    // The action takes its turn behind the changes that wait.
    let enqueueAction: (Property) -> Void = { $0.enqueue(causedBy: nil, on: .current) { _, _ in action() } }
    if traits.contains(.open), openChange?.isHeard(by: observer.id) == true {
      _ = ClosingWatcher(of: self, then: enqueueAction)
    } else if delivery.isIdle {
      return false
    } else {
      enqueueAction(self)
    }
    return true
  }
}

/// Acts once, when the open change of a property is delivered. Like any reaction, it lives until it ends.
private final class ClosingWatcher: NodeWatcher, @unchecked Sendable {
  private let property: Weak<Property>
  private let action: (Property) -> Void

  init(of property: Property, then action: @escaping (Property) -> Void) {
    (self.property, self.action) = (Weak(property), action)
    super.init(of: property, needs: .marks)
  }

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    subscription.end()
    if let property: Property = property.object { action(property) }
  }
}
