import KVOKit
import Testing

/// The deliberate traps, each with its message. `ArrayEditTests` has a removal out of range, and `AtomicTests` has a
/// read inside `withLock`.
struct TrapTests {
  private let errors: [any PartialKeyPath<ExitTest.Result> & Sendable] = [\.standardErrorContent]

  // MARK: - Indexes

  @Test func insertingPastTheEnd() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      Order([1]).mutableArrayValue(for: \.items).insert(2, at: 2)
    }
    #expect(standardError(of: result).contains("Array index is out of range"))
  }

  @Test func insertingAtIndexesPastTheEnd() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      Order([1]).mutableArrayValue(for: \.items).insert(contentsOf: [2, 3], at: RangeSet([0..<1, 3..<4]))
    }
    #expect(standardError(of: result).contains("Array index is out of range"))
  }

  @Test func insertingAtFewerIndexesThanElements() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      Order([1]).mutableArrayValue(for: \.items).insert(contentsOf: [2, 3], at: RangeSet(0..<1))
    }
    #expect(standardError(of: result).contains("The number of indexes differs from the number of elements"))
  }

  @Test func replacingPastTheEnd() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      Order([1]).mutableArrayValue(for: \.items)[1] = 2
    }
    #expect(standardError(of: result).contains("Index out of range"))
  }

  @Test func movingPastTheEnd() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      Order([1, 2]).mutableArrayValue(for: \.items).move(from: 0, to: 2)
    }
    #expect(standardError(of: result).contains("Index out of range"))
  }

  @Test func removingTheLastOfNone() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      Order().mutableArrayValue(for: \.items).removeLast()
    }
    #expect(standardError(of: result).contains("Index out of range"))
  }

  // MARK: - Using a property inside its own edit or lock

  @Test func writingToACollectionFromItsOwnEdit() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      let order = Order([1])
      order.mutableArrayValue(for: \.items).removeAll { _ in
        order.items = []
        return true
      }
    }
    #expect(standardError(of: result).contains("written to by the closure of an edit"))
  }

  @Test func readingAnAtomicCollectionInItsOwnEdit() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      let counter = Counter()
      counter.items = [1]
      counter.mutableArrayValue(for: \.items).removeAll { $0 == counter.items.count }
    }
    #expect(standardError(of: result).contains("inside its own withLock or edit"))
  }

  @Test func writingAnAtomicPropertyInItsOwnLock() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      let counter = Counter()
      counter.withLock(\.$count) { _ in counter.count = 1 }
    }
    #expect(standardError(of: result).contains("inside its own withLock or edit"))
  }

  @Test func assigningToTheHandleOfAnAtomicProperty() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      let counter = Counter()
      counter.$count = counter.$other
    }
    #expect(standardError(of: result).contains("Assign to the property itself"))
  }
}
