// error: mutation of captured var 'calls' in concurrently-executing code
// times: 3

import KVOKit

final class Office: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var tickets: Int = 0
  @ObservedAtomic var sold: Int = 0
}

func race(on office: Office) {
  var calls: Int = 0
  _ = trackEffect(on: .anyThread) { calls += office.tickets }
  _ = trackChanges(of: { office.tickets }, on: .anyThread, { _, _ in calls += 1 })
  _ = office.bind(\.tickets, to: office, \.sold, on: .anyThread) { tickets in
    calls += 1
    return tickets
  }
}
