import Synchronization

/// A direct observer of an atomic property, whose handler belongs to an actor.
///
/// A change that is delivered on the actor is heard at once, unless earlier ones are still on their way. Any other moves
/// to the actor, and keeps its object alive until it has been heard.
@usableFromInline
final class IsolatedObserver<Value>: DirectObserver<Value>, @unchecked Sendable {
  private let isolation: Isolation
  private let needsOnlyLatestCall: Bool
  private var isolatedHandler: ((AnyObject, KeyValueChange<Value>) -> Void)?
  /// The calls that have moved and not yet returned.
  private let movedCalls: Atomic<Int> = Atomic(0)
  /// With `needsOnlyLatestCall`: whether one of those has yet to begin.
  private let hasWaitingCall: Atomic<Bool> = Atomic(false)

  /// Nil if the handler can be called wherever the change is delivered.
  @usableFromInline
  init?(_ request: Request, ofAtomic property: Property, handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void)
  {
    guard let isolation: Isolation = request.isolation, request.move != .pathOnly else { return nil }
    (self.isolation, needsOnlyLatestCall, isolatedHandler) = (isolation, request.move == .latestCall, handler)
    super.init(request, of: property) { _, _ in }
    self.handler = Callback { [unowned self] in forward($1, from: $0) }
  }

  // See the `deinit` of `ListedObserver`.
  @inline(never) @_semantics("optimize.no.crossmodule") deinit {}

  @usableFromInline
  override func releaseHandler() {
    isolatedHandler = nil
  }

  override func afterMovedCalls(_ action: @escaping () -> Void) -> Bool {
    guard movedCalls.load(ordering: .acquiring) > 0 else { return false }
    move(to: isolation, from: .current) { _, _ in action() }
    return true
  }

  private func forward(_ change: KeyValueChange<Value>, from owner: AnyObject) {
    if movedCalls.load(ordering: .acquiring) == 0, isolation.isCurrent { return isolatedHandler?(owner, change) ?? () }
    // An object that writes in its `deinit` cannot be kept.
    if isDying(owner) { return }
    if needsOnlyLatestCall, hasWaitingCall.exchange(true, ordering: .acquiringAndReleasing) { return }
    movedCalls.add(1, ordering: .relaxed)
    move(to: isolation, from: .current) { [self] scheduler, isDropped in
      _ = hasWaitingCall.exchange(false, ordering: .acquiringAndReleasing)
      if !isDropped { callHandler(on: scheduler) { isolatedHandler?(owner, change) } }
      movedCalls.subtract(1, ordering: .releasing)
    }
  }
}
