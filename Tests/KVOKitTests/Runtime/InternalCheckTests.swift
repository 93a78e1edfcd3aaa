import KVOKit
import Testing

/// The few tests of what only the package can see.
struct InternalCheckTests {
  @Test func theCheckerFindsWhatIsLeftClaimedOrOpen() {
    let account = Account()
    var faults: [String] = []
    let observation = account.observe(\.balance) { account, _ in
      faults += GraphChecker(around: [account], isBetweenTurns: true).faults
    }
    withBatchedChanges {
      account.balance = 1
      faults += GraphChecker(around: [account], isBetweenTurns: true).faults
    }
    for fault in ["balance) is open, but in no bracket", "balance) is still claimed", "thread is still in a hold"] {
      #expect(faults.contains { $0.contains(fault) }, "\(fault)")
    }
    checkInvariants([account])
    observation.invalidate()
  }

  @Test func aDyingObjectFindsItsOwnEntryButNotThatOfADeadObjectAtItsAddress() {
    final class Asker {
      var onDeinit: (Asker) -> Void = { _ in }
      deinit { onDeinit(self) }
    }
    let table = ObjectTable<OnlyKey, Int>()
    var found: [Int?] = []
    // The allocator hands the same few addresses out again and again.
    for number in 0..<100 {
      let asker = Asker()
      asker.onDeinit = { found.append(table.entry(for: OnlyKey(), of: $0)) }
      if number.isMultiple(of: 2) { table.update(OnlyKey(), of: asker) { $0 = number } }
    }
    #expect(found == (0..<100).map { $0.isMultiple(of: 2) ? $0 : nil })
  }
}
