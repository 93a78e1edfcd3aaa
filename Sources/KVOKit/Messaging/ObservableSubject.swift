/// Hears from an ``ObservableSubject``.
public protocol SubjectObserver<Message>: AnyObject {
  /// What the subject sends along.
  associatedtype Message

  /// Called on the notifying thread. The message is nil if the subject gave none.
  func update(_ subject: ObservableSubject<Message>, message: Message?)
}

/// The subject of the classic observer pattern: it notifies its observers, in the order they were added, once it has
/// been marked as changed.
///
/// ```swift
/// final class Newsletter: ObservableSubject<String> {
///   func publish(_ title: String) {
///     setChanged()
///     notifyObservers(title)
///   }
/// }
/// ```
///
/// Its own state is locked, so a subclass may declare itself `@unchecked Sendable` if its state and observers are safe.
///
/// Observers are called on the notifying thread. One that is added during a notification does not get it, and a
/// notification from an observer is delivered at once. The subject belongs to no actor, so under
/// `-default-isolation MainActor` mark a subclass `nonisolated`.
open class ObservableSubject<Message> {
  private typealias Event = (subject: ObservableSubject, message: Message?)

  /// A subject has only one kind of event, so any topic will do.
  private static var topic: ReceiverRegistry.Topic { .anyNotice }

  private let receivers: ReceiverRegistry = ReceiverRegistry()
  /// At most one for each observer. The observation ends as the table lets go of it.
  private let observations: ObjectTable<OnlyKey, KeyValueObservation> = ObjectTable()
  private let changed: Locked<Bool> = Locked(false)

  /// Creates a subject that has no observers and has not changed.
  public init() {}

  /// The number of living observers.
  public final var observerCount: Int { observations.all.count }

  /// Whether the next ``notifyObservers()`` will notify.
  public final var hasChanged: Bool { changed.withLock { $0 } }

  /// Adds an observer, unless it has been added already.
  ///
  /// The subject keeps the observer alive, unless `retaining` is false.
  public final func addObserver<Observer: SubjectObserver<Message>>(
    _ observer: Observer, retaining: Bool = true, fileID: String = #fileID, line: Int = #line
  ) {
    guard !isDying(observer) else { return }
    let retained: AnyObject? = retaining ? observer : nil
    // A group, so that no handler is live before the table has accepted it as the only one.
    let group = SubscriptionGroup(Request([], fileID, line))
    let observation = KeyValueObservation(group)
    let isNew: Bool = observations.update(OnlyKey(), of: observer) { known in
      guard known == nil else { return false }
      known = observation
      return true
    }
    guard isNew else { return }
    group.addFeed(
      receivers.add(Self.topic, owner: observer, sender: nil, group.request) { (observer, event: Event) in
        extendLifetime(retained)
        unsafeDowncast(observer, to: Observer.self).update(event.subject, message: event.message)
      })
  }

  /// Removes an observer, which hears no more even of a notification that is under way.
  public final func removeObserver(_ observer: some SubjectObserver<Message>) {
    for observation in observations.removeEntries(of: observer) { observation.invalidate() }
  }

  /// Removes every observer.
  public final func removeAllObservers() {
    for observation in observations.removeAll() { observation.invalidate() }
  }

  /// Marks the subject as changed.
  public final func setChanged() {
    changed.replace(with: true)
  }

  /// Takes back ``setChanged()``.
  public final func clearChanged() {
    changed.replace(with: false)
  }

  /// If the subject has changed, clears that mark and then calls every observer with no message.
  public final func notifyObservers() {
    notify(nil)
  }

  /// If the subject has changed, clears that mark and then calls every observer with `message`.
  public final func notifyObservers(_ message: Message) {
    notify(.some(message))
  }

  private func notify(_ message: Message?) {
    if changed.replace(with: false) { receivers.send((self, message) as Event, about: Self.topic, from: nil) }
  }
}
