import KVOKit
import Testing

private final class Tally: KeyValueObservable {
  @Observed var count = 0
  @Observed var items: [Int] = []
  @Computed({ (tally: Tally) in 2 * tally.count }) var doubled: Int
}

@inline(never) @_optimize(none)
private func mutate<Value>(_ value: inout Value, _ body: (inout Value) throws -> Void) throws {
  try body(&value)
}

/// Swift does not inline an accessor for a mutation that may throw, just as for one from another module.
struct MutationInPlaceTests {
  @Test func aMutationThatThrowsIsHeardAndEndsItsAccess() {
    let tally = Tally()
    let items = Transcript(tally, \.items)
    #expect(throws: Failure.self) {
      try mutate(&tally.items) {
        $0.append(1)
        throw Failure()
      }
    }
    tally.items.append(2)
    #expect(items.take() == ["[]→[1]", "[1]→[1, 2]"])
  }

  @Test func mutatingAnOverriddenPropertyDoesNotHideItsGetterFromObservers() throws {
    class Base: KeyValueObservable {
      @Observed var count = 0
    }
    final class Doubling: Base {
      override var count: Int {
        get { 2 * super.count }
        set { try? mutate(&super.count) { $0 = newValue } }
      }
    }
    let doubling = Doubling()
    doubling.count = 1
    let count = Transcript(doubling, \.count)
    doubling.count = 2
    #expect(count.take() == ["2→4"])
  }

  @Test func anArrayIsNotCopied() throws {
    let tally = Tally()
    tally.items = Array(0..<100)
    let storage = tally.items.withUnsafeBufferPointer { $0.baseAddress }
    try mutate(&tally.items) { $0[0] = 7 }
    #expect(tally.items[0] == 7 && tally.items.withUnsafeBufferPointer { $0.baseAddress } == storage)
  }

  @Test func readingAnArrayThatIsBeingMutatedTrapsInAnyBuild() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let tally = Tally()
      try mutate(&tally.items) { _ in print(tally.items) }
    }
    #expect(standardError(of: result).contains("Simultaneous accesses"))
  }

  @Test(.enabled(if: !_isDebugAssertConfiguration()))
  func aValueThatIsCachedDuringTheMutationOfANumberIsNotLeftStale() throws {
    let tally = Tally()
    try mutate(&tally.count) { count in
      count = 1
      _ = tally.doubled
      count = 2
    }
    #expect(tally.doubled == 4)
  }
}
