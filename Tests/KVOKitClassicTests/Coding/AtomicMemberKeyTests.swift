import Dispatch
import KVOKitClassic
import Testing

private final class Holder: SharedObservable, KeyValueCoding, @unchecked Sendable {
  struct Record {
    var level = 0
    var tally = 0
    var names: [String: Int] = [:]
  }

  @ObservedAtomic var record: Record = Record()

  static var keys: [KVCKey] { [KVCKey("level", \Holder.record.level), KVCKey("names", \Holder.record.names)] }
}

struct AtomicMemberKeyTests {
  @Test func settingAMemberKeepsAnotherThreadsWritesToTheRest() {
    let holder = Holder()
    DispatchQueue.concurrentPerform(iterations: 2) { side in
      guard side == 0 else {
        for _ in 0..<10_000 { holder.record.tally += 1 }
        return
      }
      #expect(throws: Never.self) {
        for round in 1...300 {
          try holder.setValue(round, forKeyPath: "level")
          try holder.setValue(Int16(round), forKeyPath: "level")
          try holder.setValue(round, forKeyPath: "names.a")
        }
      }
    }
    #expect(holder.record.tally == 10_000 && holder.record.level == 300 && holder.record.names == ["a": 300])
  }
}
