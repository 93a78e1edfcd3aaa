/// Hears every store to the wrapped properties of an object, or of all the objects that it leads to.
///
/// The life of a change set: a store reaches `inputDidStore`, which adds it to the ``PendingSet`` of the thread's ``Turn``
/// and lets the ``Coverage`` take in the objects that it adds. When the turn ends, `close` stops covering the objects
/// that have left, and `react` calls the handler.
///
/// Its lock is taken after that of an atomic property, and before the graph's. No user code runs under it.
final class Journal: Reaction, @unchecked Sendable {
  enum Client {
    case observer((_ changeSet: [JournalEntry], Journal) -> Void)
    /// An undo history must be able to cut a change set short, so it is given each store at once, under the lock. It is
    /// told of the end of a set before any observer is, and whether that set is part of a feedback loop.
    case history(append: (RestorableChange) -> Void, endSet: (_ isInLoop: Bool) -> Void)
  }

  let lock: BriefLock = BriefLock()
  let coverage: Coverage
  let turnOrder: Subscription.ID
  @exclusivity(unchecked) private var queue: ChangeSetQueue = ChangeSetQueue()
  /// Nil once the journal has ended.
  @exclusivity(unchecked) private var client: Client?

  static func start(
    on root: AnyObject, followingLinks: Bool, ignoring ignored: [AnyKeyPath], _ request: Request, for client: Client
  ) -> Subscription {
    let coverage = Coverage(of: root, followsLinks: followingLinks, ignoring: ignored)
    let journal = Journal(coverage, root: WeakHandle(root), request, for: client)
    if WrappedField.all(of: root).isEmpty { Diagnostics.reportNotObservable("\(type(of: root))", at: request.site) }
    journal.finish(exchange(&coverage.chores, with: []))
    return journal.subscription
  }

  private init(_ coverage: Coverage, root: WeakHandle, _ request: Request, for client: Client) {
    (self.coverage, self.client) = (coverage, client)
    turnOrder = if case .history = client { 0 } else { Subscription.nextID() }
    super.init(request, root: root, needs: .stores)
  }

  func object(of member: Coverage.Member) -> AnyObject? {
    member.object ?? subscription.root?.object
  }

  override func isObserver(of object: AnyObject) -> Bool {
    lock.withLock { coverage.members[ObjectIdentifier(object)]?.isCovered == true }
  }

  override func didEnd() {
    extendLifetime(lock.withLock { (client.take(), queue.removeAll(), coverage.removeAll(from: self)) })
  }

  // MARK: - Hearing

  override func inputDidStore(_ store: Store, on scheduler: Scheduler) {
    // A root that writes in its `deinit` must not be kept.
    guard subscription.isActive else { return }
    let turn: Turn = scheduler.turn
    let chores: [Coverage.Chore] = lock.withLock {
      let offset = Int(store.property.home.load(ordering: .relaxed) &- UInt(bitPattern: ObjectIdentifier(store.owner)))
      guard let member: Coverage.Member = coverage.members[ObjectIdentifier(store.owner)],
        let field: WrappedField = member.fields.first(where: { $0.offset == offset })
      else { return [] }
      let set: PendingSet = queue.set(for: PropertyID(owner: member.id, offset: offset), in: turn, of: self)
      record(store, to: field, of: member, in: set, on: scheduler)
      guard field.isLink else { return [] }

      let hasCut: Bool =
        store.wholeChange.map { coverage.follow(whole: $0.newValue, of: field, in: member, for: self) }
        ?? coverage.follow(store.change, of: field, in: member, for: self)
      if hasCut { set.hasCutLinks = true }
      return exchange(&coverage.chores, with: [])
    }
    if !chores.isEmpty { scheduler.followUp { self.finish(chores) } }
  }

  private func record(
    _ store: Store, to field: WrappedField, of member: Coverage.Member, in set: PendingSet, on scheduler: Scheduler
  ) {
    let isByHandler: Bool = scheduler.depth > 0
    if isByHandler, set.causes == nil {
      set.causes = scheduler.causes.followed(by: store.property)
      if set.causes?.isRunaway == true { scheduler.stopLoop(through: self, rewriting: store.property) }
    }
    if case .history(let append, _) = client {
      let property = PropertyReference(to: field, of: member, in: self, takesEdits: store.wholeChange == nil)
      return append(
        RestorableChange(property: property, change: store.wholeChange ?? store.change, isCovered: member.isCovered))
    }
    if !isByHandler { set.origin = scheduler.origin }
    let origin: (any Sendable)? = scheduler.origin ?? set.origin
    store.change.forEachStep {
      set.entries.append(JournalEntry(owner: store.owner, field: field, change: $0, origin: origin))
    }
  }

  // MARK: - What cannot be done under the lock

  private func finish(_ chores: [Coverage.Chore]) {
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
        let fields: [WrappedField] = lock.withLock { coverage.chosenFields(of: object) } ?? chooseFields(of: object)
        locked { coverage.cover(member, as: object, fields: fields, for: self) }
      case .readAtomicLink(let member, let field):
        withValue(of: field, in: member) { value in
          locked { coverage.follow(whole: value, of: field, in: member, for: self) }
        }
      }
    }
  }

  /// No other thread can write the property while `body` runs.
  private func withValue(of field: WrappedField, in member: Coverage.Member, _ body: (Any) -> Void) {
    guard let object: AnyObject = object(of: member) else { return }
    let property: Property = field.property(of: object)
    property.excludingWrites { body(property.erasedValue) }
    extendLifetime(object)
  }

  private func chooseFields(of object: AnyObject) -> [WrappedField] {
    let all: [WrappedField] = WrappedField.all(of: object)
    let ignored: [WrappedField] = coverage.ignored.filter { $0.applies(to: object) }.compactMap { keyPath in
      if let field: WrappedField = all.first(where: { $0.isNamed(by: keyPath, in: object) }) { return field }
      Diagnostics.report(
        .notObservable, at: subscription.request.site,
        """
        A path to \(type(of: keyPath).valueType) in `ignoring:` is not a wrapped, stored property of \
        \(type(of: keyPath).rootType), so nothing is ignored for it. Name each property from the class that has it.
        """)
      return nil
    }
    return all.filter { field in !ignored.contains { $0 === field } }
  }

  // MARK: - Delivering

  func close(_ set: PendingSet) {
    lock.withLock {
      guard client != nil else { return }
      queue.close(set)
      // Another thread may be in the middle of moving an object.
      if !coverage.cutOff.isEmpty, !queue.hasOpenSetThatCutLinks {
        set.departed = coverage.removeUnreachable(from: self)
      }
    }
  }

  override func react(isDropped: Bool, on scheduler: Scheduler) {
    let outerCauses: LoopDetector = scheduler.causes
    defer { scheduler.causes = outerCauses }
    // The sets that other threads add meanwhile bring on a call of their own.
    var (next, left): (PendingSet?, Int) = lock.withLock { (queue.popReady(), queue.readyCount) }
    while let set: PendingSet = next, subscription.isActive {
      scheduler.causes = set.causes ?? LoopDetector()
      switch client {
      case .observer(let handler) where !scheduler.causes.isRunaway: handler(set.entries, self)
      case .history(_, let endSet): endSet(scheduler.causes.isRunaway)
      default: break
      }
      next = left > 0 ? lock.withLock { queue.popReady() } : nil
      left -= 1
    }
  }

  // MARK: - Paths

  /// The keys and indexes that lead from the root to an object, or nil if nothing does.
  func path(to object: AnyObject) -> [String]? {
    guard let route = lock.withLock({ coverage.route(to: ObjectIdentifier(object)) }) else { return nil }
    var path: [String] = []
    for (link, target) in route {
      guard let steps: [ContainerStep] = position(of: target, in: link) else { return nil }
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

  private func position(of target: Coverage.Member, in link: Coverage.Link) -> [ContainerStep]? {
    var steps: [ContainerStep]? = lock.withLock { link.positions?[target.id] }
    guard steps == nil else { return steps }
    withValue(of: link.field, in: link.owner) { value in
      let positions = Positions(in: value)
      steps = positions[target.id]
      lock.withLock { link.positions = link.targets.hasSeveral ? positions : nil }
    }
    return steps
  }
}
