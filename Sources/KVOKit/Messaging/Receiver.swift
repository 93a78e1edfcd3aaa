/// A handler that a subject or a hub calls, on several threads at once if they post at once.
///
/// Only lists and the posts that are under way retain a receiver, so its handler is released with the last of them, and
/// a call needs no bookkeeping. It is not generic over its event, since looking up such a type was a third of a post.
/// Unchecked because it is never mutated, and the public API says which handlers must be `Sendable`.
final class Receiver: @unchecked Sendable {
  let registration: ReceiverRegistry.Registration
  /// The registration ends when either of these has died.
  private let owner: WeakHandle?
  private let sender: WeakHandle?
  private let handler: (_ owner: AnyObject, _ event: UnsafeRawPointer) -> Void

  /// - Parameter handler: Gets the owner, if there is one, and must not retain it.
  ///
  /// `Event` counts as noncopyable so that the handler borrows it in place. A copy would retain all that it holds.
  init<Event: ~Copyable>(
    _ registration: ReceiverRegistry.Registration, owner: AnyObject?, sender: AnyObject?,
    handler: @escaping (_ owner: AnyObject, borrowing Event) -> Void
  ) {
    self.registration = registration
    (self.owner, self.sender) = (owner.map(WeakHandle.init), sender.map(WeakHandle.init))
    self.handler = { handler($0, $1.assumingMemoryBound(to: Event.self).pointee) }
  }

  var isOrphaned: Bool { owner?.isDead == true || sender?.isDead == true }

  /// Calls receivers that all take this type of event.
  @inline(__always)
  static func send<Event>(_ event: Event, to receivers: ReceiverList.Slots) {
    withUnsafePointer(to: event) { send(eventAt: $0, to: receivers) }
  }

  private static func send(eventAt event: UnsafeRawPointer, to receivers: ReceiverList.Slots) {
    withoutRecording {
      // Unretained, which saves two locked instructions for each receiver. The array keeps them alive.
      receivers.withUnsafeBytes { slots in
        for slot in slots.assumingMemoryBound(to: Unmanaged<Receiver>?.self) { slot?.borrow { $0.receive(event) } }
      }
    }
  }

  private func receive(_ event: UnsafeRawPointer) {
    guard !registration.hasEnded else { return }
    // While the sender lives, no other object can have its address.
    guard sender?.isDead != true else { return registration.end() }
    guard owner != nil else { return handler(self, event) }
    if let object: AnyObject = owner?.object { handler(object, event) } else { registration.end() }
  }
}
