/// Stands between other subscriptions and the user's handler, when several feed one handler or a queue comes between.
///
/// Ending the relay ends those that feed it. Unchecked for the reason that ``Subscription`` gives.
package final class Relay<Event>: Subscription, @unchecked Sendable {
  private var handler: ((Event) -> Void)?
  /// Nil once the relay has ended.
  private let feeds: Locked<[Subscription]?> = Locked([])

  package init(_ request: Request, handler: @escaping (Event) -> Void) {
    self.handler = handler
    super.init(request)
  }

  /// The request for a subscription that feeds this relay.
  package var feedRequest: Request {
    var feedRequest: Request = request
    feedRequest.group = id
    return feedRequest
  }

  package override var isActive: Bool {
    feeds.withLock { $0 }?.contains(where: \.isActive) ?? false
  }

  package func addFeed(_ feed: Subscription) {
    if feeds.withLock({ $0?.append(feed) == nil }) { feed.end() }
  }

  package func send(_ event: Event) {
    callHandler(on: .current) { handler?(event) }
  }

  override func detach() {
    for feed in feeds.replace(with: nil) ?? [] { feed.end() }
  }

  override func releaseHandler() {
    handler = nil
  }
}

extension Sentinel {
  /// Ends a relay once all the feeds that keep this sentinel have ended, as they do when their object dies.
  package convenience init(ending subscription: Subscription) {
    self.init { subscription.end() }
  }
}
