/// Keeps an observation going. Releasing it, or calling ``invalidate()``, ends the observation.
///
/// It does not retain the observed object.
public final class KeyValueObservation: Hashable, Sendable {
  private let subscription: Subscription

  @usableFromInline
  package init(_ subscription: Subscription) {
    self.subscription = subscription
  }

  deinit { subscription.end() }

  /// False once the observation has been invalidated or its object has died.
  public var isActive: Bool { subscription.isActive }

  /// Ends the observation and releases its handler: at once, or when a running call returns, or when a delivery that
  /// another thread has under way is over.
  ///
  /// It is safe to call twice, from any thread, from the handler and from `deinit`, and it never waits. So a call that
  /// has begun on another thread may still be running when this returns.
  public func invalidate() {
    subscription.end()
  }

  /// Keeps the observation going for as long as the set holds it.
  public func store(in observations: inout Set<KeyValueObservation>) {
    observations.insert(self)
  }

  /// Keeps the observation going for as long as the array holds it.
  public func store(in observations: inout [KeyValueObservation]) {
    observations.append(self)
  }

  /// Observations are equal only to themselves.
  public static func == (lhs: KeyValueObservation, rhs: KeyValueObservation) -> Bool {
    lhs === rhs
  }

  /// Hashes the observation's identity.
  public func hash(into hasher: inout Hasher) {
    hasher.combine(ObjectIdentifier(self))
  }
}
