import CKVOKit
import Synchronization

/// The life of one handler: it is called until the subscription ends, and released as soon as no call is running.
///
/// Ending is safe from any thread and never waits. Unchecked because a subclass may touch its mutable state only between
/// `beginCall` and `endCall`, or in `releaseHandler`, and these exclude each other.
@usableFromInline
package class Subscription: @unchecked Sendable {
  @usableFromInline package typealias ID = UInt64

  /// Rises with time, so it gives both the order of delivery and who was attached when.
  @usableFromInline let id: ID
  @usableFromInline package let request: Request
  /// `ended`, plus `oneCall` for each running call.
  @usableFromInline let state: Atomic<UInt32>

  @inlinable static var ended: UInt32 { 1 }
  @inlinable static var oneCall: UInt32 { 2 }

  /// - Parameter isInCall: Starts the subscription as if `beginCall` had been called.
  @inline(__always)
  init(_ request: Request, isInCall: Bool = false) {
    self.request = request
    id = Self.nextID()
    state = Atomic(isInCall ? Self.oneCall : 0)
  }

  static func nextID() -> ID {
    kvo_take_id()
  }

  /// The ids of all the subscriptions that exist now, and of none that is made later.
  @inlinable static var idsSoFar: Range<ID> { Range(uncheckedBounds: (0, kvo_last_id() &+ 1)) }

  @inlinable final var interest: Interest { request.interest }

  @inlinable final var hasEnded: Bool { state.load(ordering: .relaxed) & Self.ended != 0 }

  /// Whether the handler may still hear a change.
  package var isActive: Bool { !hasEnded }

  package final func end() {
    if hasEnded { return }
    let before: UInt32 = state.bitwiseOr(Self.ended, ordering: .acquiringAndReleasing).oldValue
    guard before & Self.ended == 0 else { return }
    detach()
    if before == 0 { releaseHandler() }
  }

  /// Called once, as the subscription ends. A call may still be running on another thread.
  func detach() {}

  /// Called once, when the subscription has ended and no call is running.
  @usableFromInline func releaseHandler() {}

  /// Fails if the subscription has ended. Otherwise the handler stays alive until `endCall`.
  @inlinable
  final func beginCall() -> Bool {
    var seen: UInt32 = state.load(ordering: .relaxed)
    while seen & Self.ended == 0 {
      let attempt = state.compareExchange(expected: seen, desired: seen &+ Self.oneCall, ordering: .acquiring)
      if attempt.exchanged { return true }
      seen = attempt.original
    }
    return false
  }

  @inlinable
  final func endCall() {
    if state.wrappingSubtract(Self.oneCall, ordering: .acquiringAndReleasing).newValue == Self.ended {
      releaseHandler()
    }
  }

  /// Runs `body` unless the subscription has ended.
  @inlinable @inline(__always)
  final func ifActive(_ body: () -> Void) {
    guard beginCall() else { return }
    body()
    endCall()
  }

  /// Like `ifActive`, and counts what `body` writes as written by this handler.
  @inlinable @inline(__always)
  final func callHandler(on scheduler: Scheduler, _ body: () -> Void) {
    ifActive {
      let outer: Unmanaged<Subscription>? = exchange(&scheduler.runningHandler, with: .passUnretained(self))
      body()
      scheduler.runningHandler = outer
    }
  }
}
