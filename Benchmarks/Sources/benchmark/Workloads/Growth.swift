import Foundation
import Harness
import KVOKitClassic

/// Jobs with many observers, keys or elements on one object, each at two sizes. The times are for one of the many.
func growthWorkloads() -> [Workload] {
  [
    growth("addObserver and removeObserver", from: 1_000, addAndRemoveObservers),
    growth("addObserver, and the observers die", from: 1_000, addObserversThatDie),
    growth("addObserver with many contexts", from: 1_000, addAndRemoveContexts),
    growth("a controller's keys", from: 1_000, observeKeysWithController),
    growth("bound keys", from: 1_000, bindKeys),
    growth("keys behind accessValue", from: 1_000, observeAnnouncedKeys),
    growth("a batch under a sum with an atomic factor", from: 1_000, writeBatchUnderSum),
    growth("a sum of cached values", from: 1_000, observeSumOfCaches),
    growth("a batch that writes a chain of bindings", from: 1_000) { writeBoundItems($0) { $0 - 1 } },
    growth("a batch that writes a star of bindings", from: 1_000) { writeBoundItems($0) { _ in 0 } },
    growth("unlinking a list under observeDeeply", from: 1_000, unlinkNodes),
    growth("closing brackets under a cached sum", from: 1_000, closeBracketsUnderSum),
  ]
}

/// Linear growth gives a ratio of 1 and quadratic 10. The allowance is for outgrowing the processor's caches.
private func growth(_ name: String, from count: Int, _ job: @escaping (Stopwatch) -> Void) -> Workload {
  Workload(
    "growth: \(name)", checksum: { $0 },
    [
      Contestant(count.formatted(), iterations: count, sample: job),
      Contestant((10 * count).formatted(), .atMost(2.5, of: count.formatted()), iterations: 10 * count, sample: job),
    ])
}

private final class Preferences: KVObject {
  @Observed var theme: Int = 0
  @Observed var entries: [Int: Int] = [:]

  override class var keys: [KVCKey] { [KVCKey("theme", \Preferences.theme)] }

  subscript(row: Int) -> Int {
    accessValue(for: \.[row])
    return row
  }

  func add(_ cell: TableCell, context: Int = 0) {
    do {
      try addObserver(cell, forKeyPath: "theme", options: .initial, context: .init(bitPattern: context))
    } catch {
      check(false, "\(error)")
    }
  }
}

private final class TableCell: KVObject {
  var value: Int?

  override func observeValue(
    forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?, context: UnsafeMutableRawPointer?
  ) {
    tally(1)
  }
}

private final class LineItem: KeyValueObservable {
  @Observed var price: Int = 1
  @Observed var cache: Int?

  var cachedPrice: Int {
    if cache == nil { cache = price }
    return cache ?? 0
  }
}

private final class Invoice: KeyValueObservable {
  @Observed var items: [LineItem]
  @ObservedAtomic var rate: Int = 1
  @Computed({ (invoice: Invoice) in invoice.items.reduce(0) { $0 + $1.price } }) var subtotal: Int

  var total: Int { rate * items.reduce(0) { $0 + $1.price } }
  var cachedTotal: Int { items.reduce(0) { $0 + $1.cachedPrice } }

  init(count: Int) {
    items = (0..<count).map { _ in LineItem() }
  }
}

private final class ListNode: KeyValueObservable {
  @Observed var next: ListNode?
  @Observed var previous: ListNode?
}

private func addAndRemoveObservers(_ stopwatch: Stopwatch) {
  let (preferences, cells) = (Preferences(), (0..<stopwatch.iterations).map { _ in TableCell() })
  stopwatch.time {
    for cell in cells { preferences.add(cell) }
    for cell in cells { preferences.removeObserver(cell, forKeyPath: "theme") }
  }
  stopwatch.record(adding: preferences.observationInfo.observerCount)
}

private func addObserversThatDie(_ stopwatch: Stopwatch) {
  let preferences = Preferences()
  var cells: [TableCell] = (0..<stopwatch.iterations).map { _ in TableCell() }
  stopwatch.time {
    for cell in cells { preferences.add(cell) }
    cells = []
    preferences.theme = 1
  }
  stopwatch.record(adding: preferences.observationInfo.observerCount)
}

private func addAndRemoveContexts(_ stopwatch: Stopwatch) {
  let (preferences, cell) = (Preferences(), TableCell())
  stopwatch.time {
    for context in 1...stopwatch.iterations { preferences.add(cell, context: context) }
    for context in 1...stopwatch.iterations {
      preferences.removeObserver(cell, forKeyPath: "theme", context: .init(bitPattern: context))
    }
  }
  stopwatch.record(adding: preferences.observationInfo.observerCount)
}

private func observeKeysWithController(_ stopwatch: Stopwatch) {
  let (preferences, cell) = (Preferences(), TableCell())
  stopwatch.time {
    for key in 0..<stopwatch.iterations {
      cell.kvoController.observe(preferences, keyPath: \.entries[key], options: .initial) { _, _, _ in tally(1) }
    }
    cell.kvoController.unobserveAll()
  }
}

private func bindKeys(_ stopwatch: Stopwatch) {
  let (preferences, cells) = (Preferences(), (0..<stopwatch.iterations).map { _ in TableCell() })
  preferences.entries = Dictionary(uniqueKeysWithValues: cells.indices.map { ($0, 1) })
  stopwatch.time { extendLifetime(cells.indices.map { preferences.bind(\.entries[$0], to: cells[$0], \.value) }) }
  stopwatch.record(adding: cells.count { $0.value == 1 })
}

private func observeAnnouncedKeys(_ stopwatch: Stopwatch) {
  let preferences = Preferences()
  stopwatch.time {
    extendLifetime(
      (0..<stopwatch.iterations).map { preferences.observe(\.[$0], options: .initial) { _, _ in tally(1) } })
  }
}

private func writeBatchUnderSum(_ stopwatch: Stopwatch) {
  let invoice = Invoice(count: stopwatch.iterations)
  let observation: KeyValueObservation = invoice.observe(\.total, options: .new) { tally(($1.newValue ?? 0) / 2) }
  stopwatch.time { withBatchedChanges { for item in invoice.items { item.price = 2 } } }
  observation.invalidate()
}

private func observeSumOfCaches(_ stopwatch: Stopwatch) {
  let invoice = Invoice(count: stopwatch.iterations)
  stopwatch.time { invoice.observe(\.cachedTotal, options: [.initial, .new]) { tally($1.newValue ?? 0) }.invalidate() }
}

/// - Parameter partner: The index of the earlier item that each is bound to.
private func writeBoundItems(_ stopwatch: Stopwatch, partner: (Int) -> Int) {
  let items: [LineItem] = Invoice(count: stopwatch.iterations).items
  let bindings: [KeyValueObservation] = items.indices.dropFirst().map {
    items[partner($0)].bindBothWays(\.price, to: items[$0], \.price)
  }
  stopwatch.time { withBatchedChanges { for (index, item) in items.enumerated() { item.price = index } } }
  stopwatch.record(adding: items.count { $0.price == items.count - 1 })
  extendLifetime(bindings)
}

private func unlinkNodes(_ stopwatch: Stopwatch) {
  let nodes: [ListNode] = (0...2 * stopwatch.iterations).map { _ in ListNode() }
  for (one, other) in zip(nodes, nodes.dropFirst()) { (one.next, other.previous) = (other, one) }
  let observation: KeyValueObservation = nodes[0].observeDeeply { tally($0.count / 2) }
  stopwatch.time {
    for index in stride(from: 1, to: nodes.count, by: 2) {
      withBatchedChanges { (nodes[index - 1].next, nodes[index + 1].previous) = (nodes[index + 1], nodes[index - 1]) }
    }
  }
  observation.invalidate()
  for node in nodes { (node.next, node.previous) = (nil, nil) }
}

private func closeBracketsUnderSum(_ stopwatch: Stopwatch) {
  let invoice = Invoice(count: stopwatch.iterations)
  let observation: KeyValueObservation = invoice.onChange(of: \.subtotal) { tally($1 - $0) }
  for item in invoice.items {
    item.willChangeValue(for: \.price)
    item.price += 1
  }
  stopwatch.time { for item in invoice.items { item.didChangeValue(for: \.price) } }
  observation.invalidate()
}
