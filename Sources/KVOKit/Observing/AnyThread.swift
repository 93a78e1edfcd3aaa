/// Chooses the form of a call whose closures are `@Sendable`, and run on whichever thread is delivering a change.
///
/// ```swift
/// let logging = trackEffect(on: .anyThread) { print(stats.hits) }
/// ```
///
/// Without it, the closures run on the actor that made the call.
///
/// Marking a closure `@Sendable` is not enough, since Swift does not choose an overload by that. The observer of a
/// controller's action must be a ``SharedObservable``.
public enum AnyThread: Sendable {
  /// Whichever thread is delivering, which is normally the one that wrote.
  case anyThread
}
