import KVOKit

final class Account: KeyValueObservable {
  @Observed var balance: Int

  init(balance: Int) {
    self.balance = balance
  }
}

final class Customer: KeyValueObservable {
  @Observed var account: Account?
  @Observed var ticketsHeld: Int = 0

  var summary: String { "\(ticketsHeld) held, \(account?.balance ?? 0) € left" }
}

/// Several windows sell from one box office, so its stock is atomic.
final class BoxOffice: SharedObservable, @unchecked Sendable {
  static let price: Int = 20

  @ObservedAtomic private(set) var tickets: Int

  var isSoldOut: Bool { tickets == 0 }

  init(tickets: Int) {
    self.tickets = tickets
  }

  /// Returns false if no ticket is left.
  func sell() -> Bool {
    withLock(\.$tickets) { tickets in
      guard tickets > 0 else { return false }
      tickets -= 1
      return true
    }
  }

  func refund() {
    withLock(\.$tickets) { $0 += 1 }
  }
}
