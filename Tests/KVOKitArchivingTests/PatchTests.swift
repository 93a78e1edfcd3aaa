import Foundation
import KVOKitArchiving
import Testing

struct PatchTests {
  private let drawing = sampleDrawing()

  @Test func oneChangeSetMakesOnePatchAndOneBatch() throws {
    let link = try Link(drawing)
    let sun = link.copy.shapes[1]
    var sets: [[String]] = []
    let observation = link.copy.observeDeeply { sets.append($0.map(\.key)) }
    withBatchedChanges { (drawing.title, drawing.shapes[1].name, drawing.title) = ("A", "Moon", "B") }
    drawing.views += 1
    #expect(try link.sync().count == 2)
    #expect(sets == [["title", "name"], ["views"]])
    #expect(link.copy.shapes[1] === sun && sun.name == "Moon" && link.copy.title == "B" && link.copy.views == 8)
    extendLifetime(observation)
  }

  @Test func aPatchIsAsSmallAsTheChange() throws {
    drawing.numbers = (0..<2_000).map(Double.init)
    drawing.tags = Set((0..<2_000).map(String.init))
    drawing.named = Dictionary(uniqueKeysWithValues: drawing.tags.map { ($0, drawing.shapes[0]) })
    (drawing.title, drawing.note) = (String(repeating: "é", count: 2_000), String(repeating: "x", count: 2_000))
    let link = try Link(drawing)
    drawing.numbers.append(1)
    drawing.numbers[700] = -1
    drawing.numbers.remove(at: 5)
    drawing.mutableArrayValue(for: \.numbers).insert(3, at: 9)
    drawing.tags.insert("new")
    drawing.named["7"] = nil
    drawing.title.replaceSubrange(drawing.title.startIndex...drawing.title.startIndex, with: "è")
    drawing.note?.append("y")
    #expect(try link.sync().map { $0.count <= 100 } == Array(repeating: true, count: 8))
    #expect(link.copy.numbers == drawing.numbers && link.copy.tags == drawing.tags && link.copy.named == drawing.named)
    #expect(link.copy.title == drawing.title && link.copy.note == drawing.note)
  }

  @Test func aReplicaNotifiesWithEdits() throws {
    drawing.numbers = [1, 2, 3]
    let link = try Link(drawing)
    var heard: [String] = []
    let observations = [
      link.copy.observe(\.numbers, options: [.old, .new]) { _, change in
        heard.append(
          "\(change.kind) \(Array(change.indexes?.ranges.joined() ?? RangeSet<Int>().ranges.joined())) \(change.oldValue ?? []) \(change.newValue ?? [])"
        )
      },
      link.copy.observe(\.tags, options: .new) { _, change in heard.append("\(change.kind) \(change.newValue ?? [])") },
    ]
    drawing.numbers.append(4)
    drawing.numbers = [2, 3, 4, 5]
    drawing.tags.insert("c")
    try link.sync()
    #expect(heard == ["insertion [3] [] [4.0]", "removal [0] [1.0] []", "insertion [3] [] [5.0]", "insertion [\"c\"]"])
    extendLifetime(observations)
  }

  @Test func aMovedObjectStaysTheSameOne() throws {
    let group = make(Group.self) { $0.children = [Shape()] }
    drawing.shapes = [group]
    let link = try Link(drawing)
    let moved = (link.copy.shapes[0] as? Group)?.children[0]
    withBatchedChanges { drawing.shapes.append(group.children.removeLast()) }
    try link.sync()
    #expect(link.copy.shapes[1] === moved)
  }

  @Test func aWeakLinkComesAndGoesWithItsTarget() throws {
    let shape = Shape()
    drawing.focus = shape
    let link = try Link(drawing)
    #expect(link.copy.focus == nil)
    drawing.shapes.append(shape)
    try link.sync()
    let kept = try #require(link.copy.focus)
    #expect(kept === link.copy.shapes.last)
    drawing.shapes.removeLast()
    try link.sync()
    #expect(link.copy.focus == nil)
    extendLifetime(kept)
  }

  @Test func aWeakLinkInsideAConstantComesAndGoesWithItsTarget() throws {
    struct Pin: Codable { weak var shape: Shape? }
    final class Board: Archivable {
      let pin: Pin
      @Observed var shapes: [Shape] = []
      init() { pin = Pin() }
      init(_ shape: Shape) { (pin, shapes) = (Pin(shape: shape), [shape]) }
    }
    let shape = Shape()
    let board = Board(shape)
    let link = try Link(board)
    let kept = link.copy.shapes[0]
    board.shapes = []
    try link.sync()
    #expect(link.copy.pin.shape == nil)
    board.shapes = [shape]
    try link.sync()
    #expect(link.copy.pin.shape === link.copy.shapes[0] && link.copy.pin.shape !== kept)
  }

  @Test func aPatchThatDoesNotComeNextChangesNothing() throws {
    let (link, other) = (try Link(drawing), try Link(drawing))
    drawing.title = "1"
    drawing.title = "2"
    let patches = try link.take()
    #expect(failure { try link.replica.apply(patches[1]) }?.kind == .outOfOrder)
    #expect(failure { try link.replica.apply(other.take()[0]) }?.kind == .otherFeed)
    try checkIsSample(link.copy)
    try link.replica.apply(patches[0])
    #expect(failure { try link.replica.apply(patches[0]) }?.kind == .repeated)
    try link.replica.apply(patches[1])
    #expect(link.copy.title == "2")
    let plain = try Archiver.drawings.archive(drawing)
    #expect(failure { try Archiver.drawings.replica(of: Drawing.self, from: plain) }?.kind == .otherFeed)
  }

  @Test func aReplicaThatWasWrittenToRefusesPatches() throws {
    let link = try Link(drawing, ignoring: [\Shape.isSelected])
    let outsider = Group()
    link.copy.shapes[0].isSelected = true
    link.copy.shapes[0].parent = outsider
    link.copy.views = 7
    drawing.shapes[1].isSelected = true
    drawing.title = "1"
    #expect(try link.sync().count == 1)

    drawing.title = "2"
    withBatchedChanges {
      link.copy.shapes[1].name = "Mine"
      let error = failure { try link.sync() }
      #expect(error?.kind == .replicaWasWritten && error?.className == "Circle" && error?.key == "name")
    }
    #expect(link.copy.title == "1")
    extendLifetime(outsider)
  }

  @Test func aChangeThatCannotBeSentIsSentOnceItCan() throws {
    final class Unlisted: Shape {}
    let link = try Link(drawing)
    withBatchedChanges { (drawing.title, drawing.shapes) = ("1", [Shape(), Unlisted()]) }
    drawing.numbers.append(2)
    #expect(
      exchange(&link.results, with: []).map { result in failure { try result.get() }?.key } == ["shapes", "shapes"])
    #expect(failure { try link.feed.archive() }?.kind == .unknownClass)
    drawing.shapes.removeLast()
    try link.sync()
    #expect(try Archiver.drawings.archive(link.copy).text == Archiver.drawings.archive(drawing).text)
  }

  @Test func whatTheHandlerWritesIsAStepOfItsOwn() throws {
    let feed = try Archiver.drawings.patches(of: drawing) { [unowned drawing] _ in
      if drawing.title == "1", drawing.note == nil { drawing.note = "Sent" }
    }
    let history = UndoHistory(of: drawing)
    drawing.title = "1"
    feed.invalidate()
    history.undo()
    #expect(drawing.title == "1" && drawing.note == nil)
    #expect(failure { try feed.archive() }?.kind == .feedEnded)
  }

  @Test func aFeedKeepsNeitherItsRootNorWhatThatHeld() throws {
    var root: Drawing? = sampleDrawing()
    let link = try Link(#require(root))
    weak let sun = root?.shapes[1]
    root = nil
    #expect(sun == nil && failure { try link.feed.archive() }?.kind == .feedEnded)
  }

  @Test func aLongRunKeepsNothingThatHasLeft() throws {
    final class Seen { weak var object: AnyObject? }
    let link = try Link(drawing)
    var seen: [Seen] = []
    for _ in 0..<100 {
      let ring = make(Group.self) { $0.children = [Circle(), $0] }
      (drawing.focus, drawing.shapes) = (ring, [ring])
      try link.sync()
      for object in [ring, ring.children[0], link.copy.shapes[0], (link.copy.shapes[0] as? Group)?.children[0]] {
        seen.append(Seen())
        seen.last?.object = object
      }
      drawing.shapes = []
      ring.children = []
    }
    try link.sync()
    #expect(seen.count { $0.object != nil } == 0)
    #expect(try link.feed.archive().text.ranges(of: "$id").count == 4)
  }

  @MainActor @Test func anotherThreadsWriteIsSentFromTheFeedsActor() async throws {
    let counter = Counter()
    let (patches, continuation) = AsyncStream.makeStream(of: Data.self)
    let feed = try follow(counter) { result in
      MainActor.assertIsolated()
      if let patch = try? result.get() { continuation.yield(patch) }
    }
    let replica = try Archiver().replica(of: Counter.self, from: feed.archive())
    await Task.detached { for number in 0..<50 { counter.numbers.append(number) } }.value
    for await patch in patches {
      try replica.apply(patch)
      if replica.root.numbers.count >= 50 { break }
    }
    #expect(replica.root.numbers == Array(0..<50))
    extendLifetime(feed)
  }

  @MainActor private func follow(_ root: some Archivable, _ handler: @escaping (Result<Data, ArchiveError>) -> Void)
    throws -> PatchFeed
  {
    try Archiver().patches(of: root, handler: handler)
  }

  @Test func threadsMayShareADocumentOfAtomicProperties() throws {
    final class Patches: @unchecked Sendable { var all: [Data] = [] }
    let (counter, patches) = (Counter(), Patches())
    let feed = try Archiver().patches(of: counter) { patches.all += (try? $0.get()).map { [$0] } ?? [] }
    let replica = try Archiver().replica(of: Counter.self, from: feed.archive())
    let finished = DispatchGroup()
    for _ in 0..<3 {
      finished.enter()
      Thread.detachNewThread {
        for number in 0..<100 { counter.numbers.append(number) }
        finished.leave()
      }
    }
    for _ in 0..<10 { _ = try feed.archive() }
    finished.wait()
    counter.numbers.append(-1)
    for patch in patches.all { try replica.apply(patch) }
    #expect(replica.root.numbers == counter.numbers && counter.numbers.count == 301)
  }
}

private final class Counter: Archivable, SharedObservable, @unchecked Sendable {
  @ObservedAtomic var numbers: [Int] = []
  init() {}
}
