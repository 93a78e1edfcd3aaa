/// Hears how the collection at the end of a path has changed, straight after each store and before any handler runs.
///
/// That holds in a batch too. A derived collection is not stored, so its changes are heard when they are delivered.
final class CollectionWatcher<Root: AnyObject, Source: Collection>: Reaction, @unchecked Sendable {
  /// `isOpen` says that the collection is in the middle of a change, at the end of which there will be another call. The
  /// handler may run in a batch, so it must leave the user's handlers for later.
  typealias Handler = (CollectionUpdate<Source.Element>, _ isOpen: Bool) -> Void

  private let source: KeyPath<Root, Source>
  private var follower: CollectionFollower<Source>? = CollectionFollower()
  private var handler: Handler?

  /// Calls `handler` at once with the whole collection.
  static func start(_ keyPath: KeyPath<Root, Source>, of root: Root, _ request: Request, handler: @escaping Handler)
    -> Subscription
  {
    let watcher = CollectionWatcher(keyPath, of: root, request, handler: handler)
    Scheduler.withCurrent { scheduler in
      watcher.start(on: scheduler) {
        watcher.read(from: root, on: scheduler)
        if watcher.firstInput == nil {
          Diagnostics.reportNotObservable(KeyPathShape(keyPath), from: root, at: request.site)
        }
      }
    }
    return watcher.subscription
  }

  private init(_ keyPath: KeyPath<Root, Source>, of root: Root, _ request: Request, handler: @escaping Handler) {
    (source, self.handler) = (keyPath, handler)
    super.init(request, root: WeakHandle(root), needs: [.marks, .stores])
  }

  override func inputDidStore(_ input: Property, _ store: Store, on scheduler: Scheduler) {
    scheduler.followUp { [change = store.change] in
      self.schedule(on: .current)
      // The handler may still have a use for the elements that have left.
      extendLifetime(change)
    }
  }

  /// Membership is kept up in a feedback loop too, or later writes would go unheard.
  override func react(isDropped: Bool, on scheduler: Scheduler) {
    guard let root: Root = subscription.root?.object(as: Root.self) else { return subscription.end() }
    if hasOpenAnnouncedInput { return askToBeListedAgain() }
    if mustRun(waitsForClose: false, on: scheduler) { read(from: root, on: scheduler) }
  }

  override func didEnd() {
    (follower, handler) = (nil, nil)
  }

  private func read(from root: Root, on scheduler: Scheduler) {
    var (value, update): (CollectionFollower<Source>.Contents?, CollectionUpdate<Source.Element>?)
    let reading: Reading = scheduler.holdingDeliveries {
      run(mode: .calledByEngine, keepingLast: true, on: scheduler) {
        value = follower?.contents(of: root[keyPath: source])
      } inspect: { recording in
        update = value.take().flatMap { follower?.update(to: $0, from: recording) }
        // A getter that answered from a cache of its own still depends on what filled that cache.
        return recording.readCount > 0
      }
    }
    if reading == .incomplete { skipRun() }
    if let update { handler?(update, reading == .incomplete) }
  }
}
