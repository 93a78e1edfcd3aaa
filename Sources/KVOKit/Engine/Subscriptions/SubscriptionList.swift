import Synchronization

/// Subscriptions in the order of their registration, safe on any thread.
///
/// Those that end stay in place until they are the majority, so ending takes constant time in any order. Unchecked
/// because `lock` guards the mutable state.
@usableFromInline
class SubscriptionList: @unchecked Sendable {
  /// Changes whenever a snapshot goes out of date.
  @usableFromInline let revision: Atomic<UInt> = Atomic(0)

  private let lock: Lock = Lock()
  @exclusivity(unchecked) private var members: ContiguousArray<Subscription> = []
  @exclusivity(unchecked) private var liveCount: Int = 0
  @exclusivity(unchecked) private var isSorted: Bool = true
  @exclusivity(unchecked) private var isClosed: Bool = false

  final var count: Int { lock.withLock { liveCount } }

  /// The current members. Some may have ended.
  @usableFromInline
  final var snapshot: ContiguousArray<Subscription> {
    lock.withLock {
      if !isSorted { members.sort { $0.id < $1.id } }
      isSorted = true
      return members
    }
  }

  /// The subscription must call `remove` when it ends.
  final func add(_ subscription: Subscription) {
    let wasClosed: Bool = lock.withLock {
      if isClosed { return true }
      if let last: Subscription = members.last, last.id > subscription.id { isSorted = false }
      members.append(subscription)
      liveCount += 1
      advanceRevision()
      tally(subscription, by: 1)
      return false
    }
    if wasClosed { subscription.listDidClose() }
  }

  final func remove(_ subscription: Subscription) {
    lock.withLock {
      guard !isClosed else { return }
      liveCount -= 1
      tally(subscription, by: -1)
      guard members.count > 2 * liveCount else { return }
      advanceRevision()
      // These may be released under the lock: whoever ends a subscription keeps it until its handler is gone.
      if liveCount == 0, members.capacity <= 4 {
        while !members.isEmpty { members.removeLast() }
      } else {
        members = members.filter { !$0.hasEnded }
      }
    }
  }

  /// Tells every member, and any that is added later, that nothing more will come from this list.
  final func close() {
    let former: ContiguousArray<Subscription> = lock.withLock {
      (isClosed, liveCount) = (true, 0)
      advanceRevision()
      return exchange(&members, with: [])
    }
    for subscription in former { subscription.listDidClose() }
  }

  private func advanceRevision() {
    revision.store(revision.load(ordering: .relaxed) &+ 1, ordering: .relaxed)
  }

  /// Called under the lock as a member comes (+1) or goes (-1).
  func tally(_ subscription: Subscription, by delta: Int32) {}
}

/// A subscription that is a member of one list.
@usableFromInline
class ListedSubscription: Subscription, @unchecked Sendable {
  let list: SubscriptionList

  @usableFromInline
  init(_ request: Request, id: ID? = nil, in list: SubscriptionList) {
    self.list = list
    super.init(request, id: id ?? Self.nextID())
  }

  override func detach() {
    list.remove(self)
  }
}
