import Foundation
import KVOKit

/// Checks that each change starts where the one before it ended.
///
/// Unchecked, and without a lock, because an observer of an atomic property is called one call at a time.
final class Auditor: @unchecked Sendable {
  private(set) var sold: Int = 0
  private(set) var refunded: Int = 0
  private(set) var notifications: Int = 0
  private(set) var gaps: Int = 0
  private var last: Int?

  func hear(_ change: KeyValueChange<Int>) {
    defer { last = change.newValue }
    guard let old: Int = change.oldValue, let new: Int = change.newValue else { return }
    notifications += 1
    if old != last { gaps += 1 }
    if new < old { sold += old - new } else { refunded += new - old }
  }
}

/// Sells out through several windows at once, each of which refunds every tenth sale. Returns whether the books balance.
func runRush(windows: Int, tickets: Int) -> Bool {
  let office = BoxOffice(tickets: tickets)
  let auditor = Auditor()
  let observation: KeyValueObservation = office.observe(\.tickets, options: [.initial, .old, .new]) { auditor.hear($1) }

  let closingTime = DispatchGroup()
  for _ in 0..<windows {
    closingTime.enter()
    Thread.detachNewThread {
      var sales: Int = 0
      while office.sell() {
        sales += 1
        if sales.isMultiple(of: 10) { office.refund() }
      }
      closingTime.leave()
    }
  }
  closingTime.wait()
  observation.invalidate()

  print("tickets sold: \(auditor.sold - auditor.refunded) (\(auditor.sold) sales, \(auditor.refunded) refunds)")
  print("notifications heard: \(auditor.notifications)")
  print("gaps found: \(auditor.gaps)")
  return auditor.gaps == 0 && auditor.sold - auditor.refunded == tickets
}
