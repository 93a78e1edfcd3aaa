import KVOKit
import Testing

/// Once a key path has been seen to name a stored property, KVOKit no longer reads it to find that property. And a debug
/// build reaches a wrapper by its offset. Neither shortcut may show.
struct KnownPropertyTests {
  private let errors: [any PartialKeyPath<ExitTest.Result> & Sendable] = [\.standardErrorContent]

  @Test func aSubclassThatOverridesAKnownPropertyIsHeardThroughItsGetter() {
    var heard: [Int] = []
    for shelf in [KnownShelf(), DoublingShelf(), KnownShelf(), DoublingShelf()] {
      let observation = shelf.observe(\.count) { heard.append($1.newValue ?? 0) }
      shelf.count = 5
      observation.invalidate()
    }
    #expect(heard == [5, 10, 5, 10])
  }

  @Test func eachObjectAndPropertyHasItsOwnObservers() {
    let shelves = [KnownShelf(), KnownShelf(), KnownShelf()]
    var heard: [String] = []
    let observations = shelves.enumerated().flatMap { index, shelf in
      [
        shelf.observe(\.count) { _, _ in heard.append("count \(index)") },
        shelf.observe(\.items) { heard.append("\($1.newValue ?? []) \(index)") },
      ]
    }
    shelves[2].count = 1
    shelves[1].items = [1]
    #expect(heard == ["count 2", "[1] 1"])
    extendLifetime(observations)
  }

  @Test func observingDuringAMutationInPlaceTraps() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      let shelf = KnownShelf()
      KnownShelf().observe(\.items) { _, _ in }.invalidate()
      hold(&shelf.items) { shelf.observe(\.items) { _, _ in }.invalidate() }
    }
    #expect(standardError(of: result).contains("Simultaneous accesses"))
  }

  @Test func editingDuringAMutationInPlaceTraps() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      let shelf = KnownShelf()
      let items = shelf.mutableArrayValue(for: \.items)
      items.append(1)
      hold(&shelf.items) { items.append(2) }
    }
    #expect(standardError(of: result).contains("Simultaneous accesses"))
  }

  @Test(.enabled(if: _isDebugAssertConfiguration())) func readingANumberDuringItsMutationTrapsInADebugBuild() async {
    let result = await #expect(processExitsWith: .failure, observing: errors) {
      let shelf = KnownShelf()
      hold(&shelf.count) { print(shelf.count) }
    }
    #expect(standardError(of: result).contains("Simultaneous accesses"))
  }
}

class KnownShelf: KeyValueObservable {
  @Observed var count: Int = 0
  @Observed var items: [Int] = []
}

private final class DoublingShelf: KnownShelf {
  override var count: Int {
    get { 2 * super.count }
    set { super.count = newValue }
  }
}

@inline(never) @_optimize(none)
private func hold<Value>(_ value: inout Value, during body: () -> Void) {
  body()
}
