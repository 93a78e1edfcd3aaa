/// Hears that a property is about to change and that it has, for as long as the property lives.
package protocol ChangeListener: AnyObject, Sendable {
  init()
  func willChange()
  func didChange()
}

/// Connects a ``ChangeListener`` to one property. Unchecked only because its superclass is.
final class ListenerAdapter: Dependent, @unchecked Sendable {
  let listener: any ChangeListener

  init(_ listener: any ChangeListener) {
    self.listener = listener
    super.init(Request([], "", 0))
  }

  override func willChange(through link: Link, of owner: AnyObject, _ opening: Source.Opening, on scheduler: Scheduler)
  {
    scheduler.unrecorded { listener.willChange() }
  }

  override func didChange(through link: Link, _ notice: ChangeNotice, on scheduler: Scheduler) {
    // Told before the store, a listener on another thread could read the old value again and miss the new one.
    if link.property.isAtomic { listener.willChange() }
    listener.didChange()
  }
}

extension Source {
  /// The property's one listener, which the first call creates.
  package func listener<Listener: ChangeListener>(_ type: Listener.Type) -> Listener? {
    if let adapter: ListenerAdapter = listenerAdapter.load() { return adapter.listener as? Listener }
    // Linked before it is published, so that no thread can rely on a listener that would miss a write.
    let candidate = ListenerAdapter(Listener())
    let link = Link(from: self, to: candidate)
    let adapter: ListenerAdapter = listenerAdapter.storeIfNil(candidate)
    if adapter !== candidate { link.end() }
    return adapter.listener as? Listener
  }
}
