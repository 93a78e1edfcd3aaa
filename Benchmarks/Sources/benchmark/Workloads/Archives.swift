import Foundation
import Harness
import KVOKitArchiving

private let (small, large): (Int, Int) = (10_000, 100_000)
private let plain: String = "plain Codable"

/// Saving, loading and patching a tree, beside Foundation's JSON coders on the same tree of plain objects.
func archiveWorkloads() -> [Workload] {
  [
    Workload(
      "archives: save, for each object", checksum: { $0 },
      [
        Contestant(plain, iterations: small) {
          let root: PlainTopic = tree(of: small)[0]
          return { stopwatch in
            var data = Data()
            stopwatch.time { data = orStop { try JSONEncoder().encode(root) } }
            stopwatch.record(adding: orStop { try JSONDecoder().decode(PlainTopic.self, from: data) }.size)
          }
        }
      ]
        + atBothSizes(limit: 2, countsObjects: true) { topics in
          { stopwatch in
            var data = Data()
            stopwatch.time { data = orStop { try Archiver().archive(topics[0]) } }
            stopwatch.record(adding: orStop { try Archiver().unarchive(Topic.self, from: data) }.size)
          }
        }),
    Workload(
      "archives: load, for each object", checksum: { $0 },
      [
        Contestant(plain, iterations: small) {
          let data: Data = orStop { try JSONEncoder().encode(tree(of: small)[0] as PlainTopic) }
          return load { try JSONDecoder().decode(PlainTopic.self, from: data) }
        }
      ]
        + atBothSizes(limit: 2, countsObjects: true) { topics in
          let data: Data = orStop { try Archiver().archive(topics[0]) }
          return load { try Archiver().unarchive(Topic.self, from: data) }
        }),
    Workload(
      "archives: write, make a patch and apply it",
      [
        Contestant(plain) { stopwatch in
          let (topic, encoder, decoder) = (tree(of: 1)[0] as PlainTopic, JSONEncoder(), JSONDecoder())
          stopwatch.loop { count in
            topic.count = count
            tally(orStop { try decoder.decode(PlainTopic.self, from: encoder.encode(topic)) }.count)
          }
        }
      ] + atBothSizes(limit: 10, countsObjects: false, patchLastTopic)),
  ]
}

func archiveFigures() -> [Figure] {
  [small, large].map { size in
    Figure("bytes in the patch of one write, \(name(size))", atMost: 100) {
      let topics: [Topic] = tree(of: size)
      var byteCount: Int = 0
      let feed: PatchFeed = orStop { try Archiver().patches(of: topics[0]) { byteCount = orStop($0.get).count } }
      topics[size - 1].title = "A new title"
      extendLifetime((feed, topics))
      return Double(byteCount)
    }
  }
}

private protocol Tree: AnyObject {
  init()
  var title: String { get set }
  var children: [Self] { get set }
}

extension Tree {
  fileprivate var size: Int { children.reduce(1) { $0 + $1.size } }
}

private final class Topic: Archivable, Tree {
  @Observed var title: String = ""
  @Observed var count: Int = 0
  @Observed var children: [Topic] = []
}

private final class PlainTopic: Codable, Tree {
  var title: String = ""
  var count: Int = 0
  var children: [PlainTopic] = []
}

/// All the topics of a tree in which each has ten children, the root first.
private func tree<Node: Tree>(of size: Int) -> [Node] {
  let nodes: [Node] = (0..<size).map { _ in Node() }
  for (index, node) in nodes.enumerated() {
    node.title = "Topic \(index)"
    if index > 0 { nodes[(index - 1) / 10].children.append(node) }
  }
  return nodes
}

private func name(_ size: Int) -> String {
  size == small ? "10,000 objects" : "100,000 objects"
}

private func atBothSizes(limit: Double, countsObjects: Bool, _ prepare: @escaping ([Topic]) -> (Stopwatch) -> Void)
  -> [Contestant]
{
  [(small, Contestant.Target.atMost(limit, of: plain)), (large, .atMost(1.5, of: name(small)))].map { size, target in
    Contestant(name(size), target, iterations: countsObjects ? size : nil, prepare: { prepare(tree(of: size)) })
  }
}

private func load<Node: Tree>(_ decode: @escaping () throws -> Node) -> (Stopwatch) -> Void {
  { stopwatch in
    var root: Node?
    stopwatch.time { root = orStop(decode) }
    stopwatch.record(adding: root?.size ?? 0)
  }
}

private func patchLastTopic(of topics: [Topic]) -> (Stopwatch) -> Void {
  var replica: Replica<Topic>?
  let feed: PatchFeed = orStop {
    try Archiver().patches(of: topics[0]) { patch in orStop { try replica?.apply(patch.get()) } }
  }
  let follower: Replica<Topic> = orStop { try Archiver().replica(of: Topic.self, from: feed.archive()) }
  replica = follower
  let way: [Int] = sequence(first: topics.count - 1) { $0 > 10 ? ($0 - 1) / 10 : nil }.reversed()
  let (last, copy): (Topic, Topic) = (
    topics[topics.count - 1], way.reduce(follower.root) { $0.children[($1 - 1) % 10] }
  )
  return { stopwatch in
    stopwatch.loop { count in
      last.count = count
      tally(copy.count)
    }
    extendLifetime((feed, topics))
  }
}

private func orStop<Result>(_ body: () throws -> Result) -> Result {
  do { return try body() } catch { fatalError("\(error)") }
}
