import KVOKit
import Testing

private final class Link: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var sent = 0
  @ObservedAtomic var acknowledged = 0
  @ObservedAtomic var other = 0
  @ObservedAtomic var order: Smuggled<Order> = Smuggled(value: Order())
  @Computed(\Link.inFlight) var cachedInFlight: Int

  var inFlight: Int { sent - acknowledged + other * 0 }
}

struct AtomicPathTests {
  @Test(arguments: [false, true]) func aPathOverSeveralReportsOnlyValuesThatItHad(isCached: Bool) {
    let (link, heard) = (Link(), Log<Int>())
    let observation = link.observe(isCached ? \.cachedInFlight : \.inFlight) { heard.add($1.newValue!) }
    runTogether(threads: 2) { thread in
      for round in 1...5_000 {
        if thread == 0 { (link.sent, link.acknowledged) = (round, round) } else { link.other = round }
      }
    }
    link.sent += 7
    #expect(Set(heard.entries.dropLast()).isSubset(of: [0, 1]))
    #expect(heard.entries.last == 7)
    observation.invalidate()
  }

  @Test(arguments: [[.new], [.old, .new], [.old, .new, .prior]] as [ObservingOptions])
  func whatALockedValueLeadsToCanBeWrittenUnderTheLock(options: ObservingOptions) {
    let link = Link()
    let (items, count) = (Transcript(link, \.order.value.items, options), Transcript(link, \.order.value.log, options))
    link.withLock(\.$order) { order in
      order.value.mutableArrayValue(for: \.items).append(1)
      order.value.items.append(2)
      order.value.withChange(of: \.log) { order.value.log.append(3) }
    }
    #expect(items.take().last?.hasSuffix("→[1, 2]") == true)
    #expect(count.take().last?.hasSuffix("→[3]") == true)
  }
}
