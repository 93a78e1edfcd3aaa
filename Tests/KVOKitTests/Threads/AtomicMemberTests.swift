import KVOKit
import Testing

private struct Record: Equatable {
  var bound = 0
  var tally = 0
  var items: [Int] = []
}

private final class Holder: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var record: Record = Record()
}

/// Writing one member of an atomic struct must keep what another thread does to the rest.
@Suite(.serialized)
struct AtomicMemberTests {
  private func tally(of holder: Holder, during write: @escaping @Sendable (Int) -> Void) -> Int {
    runTogether(threads: 2) { side in
      for round in 1...(side == 0 ? 1_000 : 10_000) {
        if side == 0 { write(round) } else { holder.record.tally += 1 }
      }
    }
    return holder.record.tally
  }

  @Test(arguments: [false, true])
  func aBindingLosesNothing(hasOutgoing: Bool) {
    let (source, holder, end) = (Counter(), Holder(), Counter())
    var bindings = [source.bind(\.count, to: holder, \.record.bound)]
    if hasOutgoing { bindings.append(holder.bind(\.record.bound, to: end, \.count)) }
    #expect(tally(of: holder) { source.count = $0 } == 10_000)
    source.count = -1
    #expect(holder.record.bound == -1 && end.count == (hasOutgoing ? -1 : 0))
    extendLifetime(bindings)
  }

  @Test func aProxyLosesNothing() {
    let holder = Holder()
    #expect(tally(of: holder) { holder.mutableArrayValue(for: \.record.items).append($0) } == 10_000)
    #expect(holder.record.items == Array(1...1_000))
  }
}
