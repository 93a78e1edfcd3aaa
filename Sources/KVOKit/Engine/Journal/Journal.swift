/// Hears every store to the wrapped properties of an object, or of all the objects that it leads to.
///
/// The life of a change set: a store reaches `inputDidStore`, which adds it to the ``PendingSet`` of the thread's ``Turn``
/// and lets the ``Coverage`` take in the objects that it adds. When the turn ends, `close` stops covering the objects
/// that have left, and `react` calls the handler.
///
/// Its lock is taken after that of an atomic property, and before the graph's. No user code runs under it.
final class Journal: Reaction, @unchecked Sendable {
  /// The entries of one change set.
  struct Page {
    let entries: ContiguousArray<JournalEntry>
    let journal: Journal
  }

  enum Client {
    case observer((Page) -> Void)
    /// See `Journal+History.swift`.
    case history(any StoreRecorder)
  }

  let lock: BriefLock = BriefLock()
  let coverage: Coverage
  let turnOrder: Subscription.ID
  let isForHistory: Bool
  @exclusivity(unchecked) private var queue: ChangeSetQueue = ChangeSetQueue()
  /// Only `react` uses it.
  @exclusivity(unchecked) private var delivering: ContiguousArray<PendingSet> = []
  /// Nil once the journal has ended.
  @exclusivity(unchecked) private var client: Client?

  static func start(on root: AnyObject, _ scope: JournalScope, _ request: Request, for client: Client) -> Journal {
    let coverage = Coverage(of: root, scope: scope)
    let journal = Journal(coverage, root: WeakHandle(root), request, for: client)
    if scope.findsNothing(in: root) { Diagnostics.reportNotObservable("\(type(of: root))", at: request.site) }
    journal.finish(exchange(&coverage.chores, with: []))
    return journal
  }

  private init(_ coverage: Coverage, root: WeakHandle, _ request: Request, for client: Client) {
    (self.coverage, self.client) = (coverage, client)
    (isForHistory, turnOrder) =
      if case .history(let recorder) = client { (true, recorder.turnOrder) } else { (false, Subscription.nextID()) }
    super.init(request, root: root, needs: .stores)
  }

  func object(of member: Coverage.Member) -> AnyObject? {
    member.object ?? subscription.root?.object
  }

  override func isObserver(of object: AnyObject) -> Bool {
    covers(ObjectIdentifier(object))
  }

  override func didEnd() {
    extendLifetime(lock.withLock { (client.take(), queue.removeAll(), coverage.removeAll()) })
  }

  // MARK: - Hearing

  override func inputDidStore(_ input: Property, _ store: Store, on scheduler: Scheduler) {
    // A root that writes in its `deinit` must not be kept.
    guard subscription.isActive else { return }
    if isForHistory, case .history(let recorder) = lock.withLock({ client }), !tell(recorder, of: store, to: input) {
      return followElsewhere(store, for: recorder, on: scheduler)
    }
    let chores: [Coverage.Chore]? = lock.withLock {
      guard client != nil else { return nil }
      return queue.set(for: store, of: self, on: scheduler).borrow { set in
        if scheduler.depth > 0, set.causes == nil { noteCauses(of: set, writtenTo: input, on: scheduler) }
        if set.pause !== scheduler.provenance.pause { set.pause = scheduler.provenance.pause }
        if !isForHistory { add(store, of: input, to: set, on: scheduler) }
        guard store.unretainedField.borrow(\.isLink) else { return nil }
        let (chores, hasCut): ([Coverage.Chore], Bool) = follow(store)
        if hasCut { set.hasCutLinks = true }
        return chores
      }
    }
    if let chores, !chores.isEmpty { scheduler.followUp { self.finish(chores) } }
  }

  private func noteCauses(of set: PendingSet, writtenTo property: Property, on scheduler: Scheduler) {
    set.causes = scheduler.causes.followed(by: property)
    if set.causes?.isRunaway == true { scheduler.stopLoop(through: self, rewriting: property) }
  }

  @inline(__always)
  private func add(_ store: Store, of property: Property, to set: PendingSet, on scheduler: Scheduler) {
    if scheduler.depth == 0 { set.origin = .some(scheduler.origin) }
    let origin: Origin? = scheduler.origin ?? (set.origin ?? scheduler.provenance.origin)
    guard store.hasSplice else { return set.entries.append(JournalEntry(store, origin: origin)) }
    store.change.forEachStep {
      set.entries.append(JournalEntry(EditStore($0, to: property, of: store.owner), origin: origin))
    }
  }

  /// The caller must hold the lock. `hasCut` is whether a member may have lost a reference.
  func follow(_ store: Store) -> (chores: [Coverage.Chore], hasCut: Bool) {
    guard let member: Coverage.Member = coverage.members[WordKey(store.owner)] else { return ([], false) }
    let hasCut: Bool = coverage.follow(store, in: member, for: self)
    return (exchange(&coverage.chores, with: []), hasCut)
  }

  // MARK: - What cannot be done under the lock

  func finish(_ chores: [Coverage.Chore]) {
    var chores: [Coverage.Chore] = chores
    func locked(_ body: () -> Void) {
      lock.withLock {
        body()
        chores += exchange(&coverage.chores, with: [])
      }
    }

    while let chore: Coverage.Chore = chores.popLast() {
      switch chore {
      case .chooseFields(let member):
        guard let object: AnyObject = object(of: member) else { continue }
        let fields: ChosenFields =
          lock.withLock { coverage.chosenFields(of: object) }
          ?? coverage.scope.fields(of: object, reportingAt: subscription.request.site)
        locked { coverage.cover(member, as: object, fields: fields, for: self) }
      case .readLink(let member, let field):
        withValue(of: field, in: member) { value in
          let objects: [AnyObject] = ObjectSearch.objects(in: value)
          locked { coverage.setTargets(objects, of: field, in: member, for: self) }
          extendLifetime(objects)
        }
      }
    }
  }

  private func withValue(of field: ObjectField, in member: Coverage.Member, _ body: (Any) -> Void) {
    if let object: AnyObject = object(of: member) { field.withValue(in: object, body) }
  }

  // MARK: - Delivering

  func close(_ set: PendingSet) {
    lock.withLock {
      guard client != nil else { return }
      queue.close(set)
      // Another thread may be in the middle of moving an object.
      if !coverage.cutOff.isEmpty, !isForHistory, !queue.hasOpenSetThatCutLinks {
        set.departed = coverage.removeUnreachable()
      }
    }
  }

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    // The sets that other threads add meanwhile bring on a call of their own.
    lock.withLock { queue.takeReady(into: &delivering) }
    if delivering.count > 1 { delivering.reverse() }
    while let set: PendingSet = delivering.popLast() {
      if set.causes == nil, set.pause == nil, scheduler.provenance.pause == nil {
        deliver(set, isInLoop: false)
      } else {
        let outer: LoopDetector = scheduler.causes
        scheduler.causes = set.causes ?? outer
        scheduler.answering(Provenance(pause: set.pause)) { deliver(set, isInLoop: set.causes?.isRunaway == true) }
        scheduler.causes = outer
      }
    }
  }

  @inline(__always)
  private func deliver(_ set: PendingSet, isInLoop: Bool) {
    switch subscription.isActive ? client : nil {
    case .observer(let handler) where !isInLoop: handler(Page(entries: set.entries, journal: self))
    case .history(let recorder): recorder.endSet(isInLoop: isInLoop)
    default: break
    }
    set.spend()
  }

  // MARK: - Paths

  /// The keys and indexes that lead from the root to an object, or nil if nothing does.
  func path(to object: AnyObject) -> [String]? {
    guard let route = lock.withLock({ coverage.route(to: ObjectIdentifier(object)) }) else { return nil }
    var path: [String] = []
    for (link, target) in route {
      guard let steps: [ValueStep] = position(of: target, in: link) else { return nil }
      path.append(link.field.name)
      for step in steps {
        switch step {
        case .index(let index): path.append(String(index))
        case .key(let key): path.append(String(describing: key))
        }
      }
    }
    return path
  }

  private func position(of target: Coverage.Member, in link: Coverage.Link) -> [ValueStep]? {
    var steps: [ValueStep]? = lock.withLock { link.positions?[target.id] }
    guard steps == nil else { return steps }
    withValue(of: link.field, in: link.owner) { value in
      let positions = Positions(in: value)
      steps = positions[target.id]
      lock.withLock { link.positions = link.targets.hasSeveral ? positions : nil }
    }
    return steps
  }
}
