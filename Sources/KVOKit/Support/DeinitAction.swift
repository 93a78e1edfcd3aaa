/// Runs a closure when it is released. Captured by a handler, it tells when that handler's subscription is over.
@usableFromInline
package final class DeinitAction: Sendable {
  private let action: @Sendable () -> Void

  @usableFromInline
  package init(_ action: @escaping @Sendable () -> Void) {
    self.action = action
  }

  deinit { action() }

  /// Does nothing, but makes the calling closure capture this action.
  @inlinable
  package func keep() {
    extendLifetime(self)
  }
}
