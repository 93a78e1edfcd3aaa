import Foundation
import Harness
import KVOKit

private let sizes: [Int] = [10_000, 100_000]

/// Deep observation and undo, in documents of two sizes.
func changeSetWorkloads() -> [Workload] {
  let floor = Contestant("floor") { stopwatch in
    let model: Floor = opaque(Floor())
    model.handlers.withLock { $0.append { _, _ in tally(1) } }
    stopwatch.loop { model.a = $0 }
  }
  let reading = Contestant("the same, and reading the typed record") {
    write(in: Document(size: sizes[0])) { tally($0[0][\Topic.count] == nil ? 0 : 1) }
  }
  return [
    Workload(
      "change sets: a write under observeDeeply", checksum: { $0 },
      [floor] + atBothSizes(first: .atMost(10, of: "floor")) { write(in: $0) { tally($0.count) } } + [reading]),
    Workload("change sets: a proxy append and removal", checksum: { 2 * $0 }, atBothSizes(appendAndRemove)),
    Workload("change sets: undo and redo of an append", checksum: { $0 }, atBothSizes(undoAndRedo)),
    Workload(
      "change sets: attach and detach, for each object", checksum: { $0 },
      sizes.map { size in
        Contestant(name(size), size == sizes[0] ? nil : .atMost(2.5, of: name(sizes[0])), iterations: size) {
          let document = Document(size: size)
          return { stopwatch in
            stopwatch.time {
              let observation: KeyValueObservation = document.root.observeDeeply { tally($0.count * size) }
              document.leaf.count = 1
              observation.invalidate()
            }
          }
        }
      }),
  ] + undoWorkloads()
}

func changeSetFigures() -> [Figure] {
  undoFigures()
    + sizes.map { size in
      Figure("bytes for each property under observeDeeply, \(name(size))", atMost: 256) {
        let document = Document(size: size)
        var observation: KeyValueObservation?
        let use: heap_use = heapUse { observation = document.root.observeDeeply { _ in } }
        extendLifetime((document, observation))
        return (Double(use.live_bytes) / Double(size * Topic.propertyCount)).rounded()
      }
    }
}

private final class Topic: KeyValueObservable {
  static let propertyCount: Int = 3

  @Observed var title: String = ""
  @Observed var count: Int = 0
  @Observed var children: [Topic] = []
}

/// A tree in which each topic has ten children.
private struct Document {
  let root: Topic
  let leaf: Topic

  init(size: Int) {
    let topics: [Topic] = (0..<size).map { _ in Topic() }
    for index in 1..<size { topics[(index - 1) / 10].children.append(topics[index]) }
    (root, leaf) = (topics[0], topics[size - 1])
  }
}

private func name(_ size: Int) -> String {
  "\(size.formatted()) objects"
}

private func atBothSizes(first: Contestant.Target? = nil, _ prepare: @escaping (Document) -> (Stopwatch) -> Void)
  -> [Contestant]
{
  sizes.map { size in
    Contestant(name(size), size == sizes[0] ? first : .atMost(1.5, of: name(sizes[0]))) {
      prepare(Document(size: size))
    }
  }
}

private func write(in document: Document, handler: @escaping (ChangeSet) -> Void) -> (Stopwatch) -> Void {
  let (observation, leaf): (KeyValueObservation, Topic) = (
    document.root.observeDeeply(changeHandler: handler), opaque(document.leaf)
  )
  return { stopwatch in
    stopwatch.loop { leaf.count = $0 }
    extendLifetime((document, observation))
  }
}

private func appendAndRemove(in document: Document) -> (Stopwatch) -> Void {
  let observation: KeyValueObservation = document.root.observeDeeply { tally($0.count) }
  let (children, topic): (ArrayProxy<Topic, Topic>, Topic) = (document.leaf.mutableArrayValue(for: \.children), Topic())
  return { stopwatch in
    stopwatch.loop { _ in
      children.append(topic)
      children.removeLast()
    }
    extendLifetime((document, observation))
  }
}

private func undoAndRedo(in document: Document) -> (Stopwatch) -> Void {
  let history = UndoHistory(of: document.root)
  document.leaf.mutableArrayValue(for: \.children).append(Topic())
  return { stopwatch in
    stopwatch.loop { _ in
      history.undo()
      tally(-document.leaf.children.count)
      history.redo()
      tally(document.leaf.children.count)
    }
  }
}
