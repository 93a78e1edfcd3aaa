/// Copies one path's value to a property, and retains neither object. A two-way binding is two of these.
final class OneWayBinding {
  typealias ID = Subscription.ID

  private struct History {
    /// The revision of the copy that was made when the binding started.
    var first: Revision?
    /// The source's revision when it was last copied.
    var latest: Revision?
  }

  /// When the source was written, unless another thread did that, and a way to have the changes that wait there delivered.
  private typealias Sighting = (written: StoreTime?, deliver: () -> Void)

  let id: ID = Subscription.nextID()
  let source: BoundProperty
  private let target: BoundProperty
  private let group: SubscriptionGroup
  private let history: Locked<History> = Locked(History())
  /// Copies the current value if it is due, and returns whether the target's outgoing bindings must be run by hand.
  /// It is a closure so that this class need not be generic, and bindings of any types can be listed together.
  private let copy: (OneWayBinding, _ isFirst: Bool) -> Bool
  /// Nil once the source has died.
  private let lookAtSource: (BoundProperty) -> Sighting?
  private var fieldWatcher: Subscription?

  /// Starts a binding that lasts until `group` ends, and ends `group` if either object dies.
  static func start<Source: KeyValueObservable, Value, Target: AnyObject, TargetValue>(
    in group: SubscriptionGroup, from source: Source, _ keyPath: KeyPath<Source, Value>, to target: Target,
    _ targetKeyPath: ReferenceWritableKeyPath<Target, TargetValue>, copyingNow: Bool,
    transform: @escaping (Value) throws -> TargetValue
  ) {
    let binding = OneWayBinding(
      from: .shared(for: keyPath, of: source), to: .shared(for: targetKeyPath, of: target), in: group
    ) {
      [weak source, weak target] binding, isFirst in
      guard let source, let target else {
        group.end()
        return false
      }
      // The current value, not the notification's: one that has waited may be out of date by now.
      let (value, path): (Value, PathState) = PathState.read(keyPath, of: source)
      guard let (revision, mayBeSideEffect) = binding.revisionToCopy(of: value, at: path, isFirst: isFirst) else {
        return false
      }
      if binding.target.wasCopiedToInVain(before: revision) {
        binding.deliverWrites(after: revision.time, now: path.readTime)
      }
      guard
        binding.target.accepts(revision, mayBeSideEffect: mayBeSideEffect, for: targetKeyPath, of: target) || isFirst,
        let converted: TargetValue = try? transform(value)
      else { return false }
      return binding.target.write(
        converted, as: revision, mayBeSideEffect: mayBeSideEffect, to: targetKeyPath, of: target)
    } lookAtSource: { [weak source] property in
      guard let source else { return nil }
      let (value, path): (Value, PathState) = PathState.read(keyPath, of: source)
      let written: StoreTime? = path.wasWrittenHere ? property.timeOfWrite(of: value, at: path) : nil
      return (written, { PathTrace.deliverWaitingChanges(behind: keyPath, of: source) })
    }
    let (value, path): (Value, PathState) = PathState.read(keyPath, of: source)
    binding.target.addIncoming(binding)
    binding.source.addOutgoing(binding, value: value, path: path)
    binding.fieldWatcher = FieldWatcher.start(for: keyPath, of: source) { [weak source, property = binding.source] in
      // Dates a write that is still waiting, or it would count as made with the coming one.
      guard let source else { return }
      let (value, path): (Value, PathState) = PathState.read(keyPath, of: source)
      property.revision(of: value, at: path)
    }

    var request: Request = group.feedRequest
    request.move = .latestCall
    if copyingNow { request.interest = .initial }
    let endOfGroup = DeinitAction(ending: group)
    _ = source.subscribe(to: keyPath, request, didAttach: group.addFeed) { _, change in
      endOfGroup.keep()
      binding.run(isFirst: change.isInitial)
    }
  }

  private init(
    from source: BoundProperty, to target: BoundProperty, in group: SubscriptionGroup,
    copy: @escaping (OneWayBinding, Bool) -> Bool, lookAtSource: @escaping (BoundProperty) -> Sighting?
  ) {
    (self.source, self.target, self.group, self.copy, self.lookAtSource) = (source, target, group, copy, lookAtSource)
  }

  deinit {
    fieldWatcher?.end()
    source.removeOutgoing(id)
    target.removeIncoming(id)
  }

  private func run(isFirst: Bool) {
    guard copy(self, isFirst) else { return }
    // A list in place of recursion, so that a long chain of setters that store nothing needs no deep stack.
    var waiting: [OneWayBinding] = target.outgoingBindings.reversed()
    while let next: OneWayBinding = waiting.popLast() {
      if let isolation: Isolation = next.group.request.isolation, !isolation.isCurrent {
        next.group.move(to: isolation, from: .current) { scheduler, isDropped in
          if !isDropped { next.group.callHandler(on: scheduler) { next.run(isFirst: false) } }
        }
      } else if next.copy(next, false) {
        waiting += next.target.outgoingBindings.reversed()
      }
    }
  }

  /// Has the later writes that are on their way to the target delivered first, the latest of them first.
  ///
  /// Writes wait in the order in which they were made. In that order, each write of a batch would spread through all the
  /// bindings, only to be replaced by the next. In this one, a write stops where a later one has been.
  private func deliverWrites(after time: StoreTime, now: StoreTime) {
    guard PathTrace.canDeliver else { return }
    var later: [(tick: UInt64, deliver: () -> Void)] = []
    var (unvisited, seen): ([BoundProperty], Set<BoundProperty.ID>) = ([target], [])
    while let property: BoundProperty = unvisited.popLast() {
      for binding in property.incomingBindings(unlessSearchedSince: time, now: now) {
        guard binding.group.isActive, binding.group.request.isolation?.isCurrent != false,
          seen.insert(binding.source.id).inserted, let (written, deliver) = binding.lookAtSource(binding.source)
        else { continue }
        unvisited.append(binding.source)
        if let written, written.isAfter(time) {
          later.append((written.tick, deliver))
        }
      }
    }
    for write in later.sorted(by: { $0.tick > $1.tick }) { write.deliver() }
  }

  /// The revision under which to copy the source's value, or nil if it has been copied already.
  private func revisionToCopy(of value: some Any, at path: PathState, isFirst: Bool) -> (Revision, Bool)? {
    let current: (revision: Revision, mayBeSideEffect: Bool)? = source.revision(of: value, at: path)
    return history.withLock { history in
      let previous: Revision? = exchange(&history.latest, with: current?.revision)
      if isFirst {
        // The first copy is a write to the target, made now. The source keeps its revision, which may yet be beaten.
        history.first = Revision(writtenTo: source.id, at: path.readTime)
        return history.first.map { ($0, false) }
      }
      guard let current, !current.revision.isSame(as: previous) else { return nil }
      // A write that was still on its way when the binding was made must replace the first copy, although it is older.
      guard let first: Revision = history.first, first.isNewer(than: current.revision) else { return current }
      return (Revision(writtenTo: source.id, at: first.time), current.mayBeSideEffect)
    }
  }
}
