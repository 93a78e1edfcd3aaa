import KVOKit
import Testing

private final class Row: KeyValueObservable {
  @Observed var height: Int = 0
  @Observed var size: (width: Int, height: Int) = (0, 0)
  @ObservedAtomic var atomicHeight: Int = 0
  @Observed var rows: [Row] = []
}

/// Many writes that meet in one network of bindings. Work is measured by the number of stores.
struct BindingGrowthTests {
  enum Shape: CaseIterable {
    case chain, star, tree, oneWayChain
  }

  enum Order: CaseIterable {
    case forwards, backwards, shuffled, everyThird, everyFiftieth
  }

  private let table: Row = Row()
  private let count: Int = 200

  private func bindRows(as shape: Shape) -> [KeyValueObservation] {
    table.rows = (0..<count).map { _ in Row() }
    return (1..<count).map { index in
      let (source, target) = (
        table.rows[shape == .star ? 0 : shape == .tree ? index / 2 : index - 1], table.rows[index]
      )
      return shape == .oneWayChain
        ? source.bind(\.height, to: target, \.height) : source.bindBothWays(\.height, to: target, \.height)
    }
  }

  private func stores(in body: () -> Void) -> Int {
    var stores: Int = 0
    let observation = table.observeDeeply { stores += $0.count }
    body()
    observation.invalidate()
    return stores
  }

  @Test(arguments: Shape.allCases, Order.allCases)
  func aBatchStoresEachPropertyOnlyAFewTimes(shape: Shape, order: Order) {
    var random = SeededGenerator(state: 1)
    let bindings: [KeyValueObservation] = bindRows(as: shape)
    var indexes: [Int] =
      switch order {
      case .forwards: Array(0..<count)
      case .backwards: (0..<count).reversed()
      case .shuffled: (0..<count).shuffled(using: &random)
      case .everyThird: Array(stride(from: 0, to: count, by: 3))
      case .everyFiftieth: Array(stride(from: 0, to: count, by: 50))
      }
    // A property that no binding reads from is not watched, so any value that is on its way replaces what it is given.
    if shape == .oneWayChain { indexes.removeAll { $0 == count - 1 } }
    var expected: [Int] = table.rows.map(\.height)
    for index in indexes {
      for reached in (shape == .oneWayChain ? index : 0)..<count { expected[reached] = index + 1 }
    }
    let stores: Int = stores { withBatchedChanges { for index in indexes { table.rows[index].height = index + 1 } } }
    #expect(table.rows.map(\.height) == expected && stores <= 5 * count)
    checkInvariants(table.rows)
    extendLifetime(bindings)
  }

  @Test(arguments: [false, true]) func aBatchOverAtomicPropertiesStoresEachOnlyAFewTimes(isShuffled: Bool) {
    var random = SeededGenerator(state: 1)
    table.rows = (0..<count).map { _ in Row() }
    let bindings = zip(table.rows, table.rows.dropFirst()).map {
      $0.bindBothWays(\.atomicHeight, to: $1, \.atomicHeight)
    }
    let rows: [Row] = isShuffled ? table.rows.shuffled(using: &random) : table.rows
    let stores: Int = stores {
      withBatchedChanges { for (index, row) in rows.enumerated() { row.atomicHeight = index + 1 } }
    }
    #expect(table.rows.allSatisfy { $0.atomicHeight == count })
    #expect(stores <= 5 * count)
    extendLifetime(bindings)
  }

  @Test(.disabled(if: isFallback)) func aBatchOverFieldsOfStructsStoresEachOnlyAFewTimes() {
    table.rows = (0..<count).map { _ in Row() }
    let bindings = zip(table.rows, table.rows.dropFirst()).map { $0.bindBothWays(\.size.height, to: $1, \.size.height) }
    let stores: Int = stores {
      withBatchedChanges {
        for (index, row) in table.rows.enumerated() { row.size.height = index + 1 }
        for row in table.rows.reversed() { row.size.width = 1 }
      }
    }
    #expect(table.rows.allSatisfy { $0.size == (1, count) })
    #expect(stores <= 6 * count)
    extendLifetime(bindings)
  }

  @Test(arguments: Shape.allCases) func undoAndRedoStoreEachPropertyOnce(shape: Shape) {
    let (bindings, history) = (bindRows(as: shape), UndoHistory(of: table))
    table.rows[0].height = 20
    #expect(stores(in: history.undo) == count && table.rows.allSatisfy { $0.height == 0 })
    #expect(stores(in: history.redo) == count && table.rows.allSatisfy { $0.height == 20 })
    extendLifetime(bindings)
  }

  @Test func theWriteThatWinsIsCarriedWithItsOwnOrigin() {
    let bindings: [KeyValueObservation] = bindRows(as: .chain)
    var origins: [String?] = []
    let observation = table.observeDeeply { changes in
      origins += changes.filter { $0.change.newValue as? Int == -1 }.map { $0.origin as? String }
    }
    withBatchedChanges(origin: "loser") {
      for index in 0..<count - 1 { table.rows[index].height = index + 1 }
      withBatchedChanges(origin: "winner") { table.rows[count - 1].height = -1 }
    }
    #expect(origins == Array(repeating: "winner", count: count))
    extendLifetime((bindings, observation))
  }
}
