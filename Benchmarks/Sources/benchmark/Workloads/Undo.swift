import Foundation
import Harness
import KVOKit

/// Recording steps and taking them back.
func undoWorkloads() -> [Workload] {
  [
    Workload(
      "undo: a write that makes a step",
      [
        Contestant("a number") { stopwatch in record(stopwatch) { $0.number = $1 } },
        Contestant("a string") { stopwatch in record(stopwatch) { $0.text = $1.isMultiple(of: 2) ? "even" : "odd" } },
      ]),
    Workload(
      "undo: a plain append to 10,000 objects", checksum: { $0 },
      [
        Contestant("copying the array", iterations: 200) { stopwatch in
          var items: [Item] = makeItems(10_000)
          stopwatch.loop { _ in
            let old: [Item] = items
            items.append(Item())
            tally(items.count - old.count)
            extendLifetime(old)
          }
        },
        Contestant("KVOKit", .atMost(2, of: "copying the array"), iterations: 200) { stopwatch in
          let root: Item = makeRoot(10_000)
          let history = UndoHistory(of: root)
          stopwatch.loop { _ in root.items.append(Item()) }
          while history.canUndo {
            history.undo()
            stopwatch.record(adding: 1)
          }
        },
      ]),
    growth("undo: starting a history, for each object") { root, stopwatch in
      var history: UndoHistory?
      stopwatch.time { history = UndoHistory(of: root) }
      root.items.last?.number = 1
      stopwatch.record(adding: history?.canUndo == true ? root.items.count : 0)
    },
    growth("undo: a step of bound properties, for each") { root, stopwatch in
      let bindings: [KeyValueObservation] = root.items.map { item in
        item.bindBothWays(\.number, to: item, \.text, transform: { "\($0)" }, reverse: { Int($0) ?? 0 })
      }
      let history = UndoHistory(of: root)
      history.perform("Set") { for item in root.items { item.number = 1 } }
      stopwatch.time(history.undo)
      stopwatch.record(adding: root.items.count { $0.text == "0" })
      extendLifetime(bindings)
    },
    growth("undo: a write to a chain of bindings, for each") { root, stopwatch in
      let bindings: [KeyValueObservation] = zip(root.items, root.items.dropFirst()).map {
        $0.bindBothWays(\.number, to: $1, \.number)
      }
      let history = UndoHistory(of: root)
      root.items[0].number = 1
      stopwatch.time(history.undo)
      stopwatch.record(adding: root.items.count { $0.number == 0 })
      extendLifetime(bindings)
    },
    growth("undo: a proxy's append in perform, under observeDifferences") { root, stopwatch in
      let (history, items) = (UndoHistory(of: root), root.mutableArrayValue(for: \.items))
      let list: KeyValueObservation = root.observeDifferences(of: \.items, by: ===) { tally($0.count) }
      stopwatch.loop { _ in history.perform("Add") { items.append(Item()) } }
      list.invalidate()
    },
    growth("undo: a deletion after someone else's insertion, for each object") { root, stopwatch in
      let history = UndoHistory(of: root)
      root.items = []
      history.withoutRecording { root.items.append(Item()) }
      stopwatch.time(history.undo)
      stopwatch.record(adding: root.items.count - 1)
    },
  ]
}

func undoFigures() -> [Figure] {
  let writes: [(name: String, write: (Item, Int) -> Void)] = [
    ("an append to an array of 20,000", { $0.numbers.append($1) }),
    ("an append to a string of 160,000", { item, _ in item.text += "a" }),
    ("a write to a dictionary of 20,000", { $0.table[$1] = -1 }),
  ]
  return writes.map { name, write in
    Figure("bytes for each undo step: \(name)", atMost: 4_000) {
      let (item, steps): (Item, Int) = (Item(), 1_000)
      (item.numbers, item.text) = (Array(0..<20_000), String(repeating: "a", count: 160_000))
      item.table = Dictionary(uniqueKeysWithValues: item.numbers.map { ($0, $0) })
      let history = UndoHistory(of: item)
      let use: heap_use = heapUse { for step in 0..<steps { write(item, step) } }
      extendLifetime((item, history))
      return (Double(use.live_bytes) / Double(steps)).rounded()
    }
  }
}

private final class Item: KeyValueObservable {
  @Observed var number: Int = 0
  @Observed var text: String = ""
  @Observed var items: [Item] = []
  @Observed var numbers: [Int] = []
  @Observed var table: [Int: Int] = [:]
}

private func makeItems(_ count: Int) -> [Item] {
  (0..<count).map { _ in Item() }
}

private func makeRoot(_ count: Int) -> Item {
  let root = Item()
  root.items = makeItems(count)
  return root
}

private func record(_ stopwatch: Stopwatch, _ write: (Item, Int) -> Void) {
  let item: Item = opaque(Item())
  let history = UndoHistory(of: item)
  history.levelsOfUndo = 100
  stopwatch.loop {
    write(item, $0)
    tally(history.canUndo ? $0 : 0)
  }
}

/// Work whose cost for each object must not grow with the document.
private func growth(_ name: String, _ sample: @escaping (Item, Stopwatch) -> Void) -> Workload {
  let small: String = "1,000 objects"
  return Workload(
    name, checksum: { $0 },
    [
      Contestant(small, iterations: 1_000) { sample(makeRoot(1_000), $0) },
      Contestant("10,000 objects", .atMost(2.5, of: small), iterations: 10_000) { sample(makeRoot(10_000), $0) },
    ])
}
