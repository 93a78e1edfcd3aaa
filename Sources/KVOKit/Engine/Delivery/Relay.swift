/// Stands for other subscriptions, its feeds, and ends them when it ends, even those that are added afterwards.
package class SubscriptionGroup: Subscription, @unchecked Sendable {
  /// Nil once the group has ended.
  private let feeds: Locked<[Subscription]?> = Locked([])

  package init(_ request: Request) {
    super.init(request)
  }

  /// The request for a subscription that feeds this group.
  package final var feedRequest: Request {
    var feedRequest: Request = request
    feedRequest.group = id
    return feedRequest
  }

  package final override var isActive: Bool {
    feeds.withLock { $0 }?.contains(where: \.isActive) ?? false
  }

  package final func addFeed(_ feed: Subscription) {
    if feeds.withLock({ $0?.append(feed) == nil }) { feed.end() }
  }

  final override func detach() {
    for feed in feeds.replace(with: nil) ?? [] { feed.end() }
  }
}

/// A group with the user's handler, for when several subscriptions feed one handler or a queue comes between.
///
/// Unchecked for the reason that ``Subscription`` gives.
package final class Relay<Event>: SubscriptionGroup, @unchecked Sendable {
  private var handler: ((Event) -> Void)?

  package init(_ request: Request, handler: @escaping (Event) -> Void) {
    self.handler = handler
    super.init(request)
  }

  package func send(_ event: Event) {
    callHandler(on: .current) { handler?(event) }
  }

  override func releaseHandler() {
    handler = nil
  }
}

extension DeinitAction {
  /// Ends a subscription once every feed that keeps this action has ended, as feeds do when their object dies.
  package convenience init(ending subscription: Subscription) {
    self.init { subscription.end() }
  }
}
