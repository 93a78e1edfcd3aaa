/// A step that stays open over any number of writes, as for a drag. ``UndoHistory/begin(_:)`` makes one.
///
/// Observers are notified as usual while it is open. It ends when it is released, and when the history undoes or redoes.
public final class UndoGroup {
  private weak var history: UndoHistory?
  private let id: Subscription.ID

  init(_ id: Subscription.ID, of history: UndoHistory) {
    (self.id, self.history) = (id, history)
  }

  deinit { history?.releaseGroup(id) }

  /// Makes one step of all that was written since the group began. It does nothing if the group has ended.
  public func end() {
    history?.endGroup(id)
  }

  /// Takes back all that was written since the group began, and leaves no step. It does nothing if the group has ended.
  public func cancel() {
    history?.cancelGroup(id)
  }
}
