import KVOKit
import Testing

class Topic: KeyValueObservable, HashedTopic {
  @Observed var title = ""
  @Observed var count = 0
  @Observed var isHovered = false
  @Observed var next: Topic?
  @Observed var children: [Topic] = []
  @Observed var numbers: [Int] = []
  @ObservedWeak var friend: Topic?
  @ObservedManually var drafts: [Topic] = []
  @Computed({ (topic: Topic) in topic.title.count }) var length: Int
  var plain: Topic?
  var loudTitle: String { title.uppercased() }

  init(_ title: String = "") {
    self.title = title
  }
}

protocol HashedTopic: AnyObject, Hashable {}

extension HashedTopic {
  static func == (lhs: Self, rhs: Self) -> Bool { lhs === rhs }
  func hash(into hasher: inout Hasher) { hasher.combine(ObjectIdentifier(self)) }
}

extension Topic: CustomStringConvertible {
  var description: String { title }
}

/// Logs each change set as text, such as `children/0/title a→b`.
final class SetTranscript {
  private let log = Log<[String]>()
  private(set) var observation: KeyValueObservation?

  init(_ root: some KeyValueObservable, ignoring ignored: [AnyKeyPath] = []) {
    observation = root.observeDeeply(ignoring: ignored) { [log] changes in
      log.add(
        changes.map { record in
          let place = ((changes.path(to: record.object) ?? ["gone"]) + [record.key]).joined(separator: "/")
          return "\(place) \(record.change.text)" + (record.origin.map { " from \($0)" } ?? "")
        })
    }
  }

  func take() -> [[String]] { log.take() }
}

@Suite struct ChangeSetTests {
  @Test func ownPropertiesAreCoveredButNotTheObjectsInThem() {
    final class Secretive: Topic {
      @Observed private var secret = 0
      @ObservedAtomic var visits = 0
      func whisper() { secret += 1 }
    }
    let (topic, child, log) = (Secretive(), Topic("child"), Log<String>())
    let observation = topic.observeProperties { for record in $0 { log.add("\(record.key) \(record.change.text)") } }
    topic.title = "a"
    topic.whisper()
    topic.visits = 2
    topic.friend = child
    topic.next = child
    child.count = 1
    #expect(topic.length == 1)
    #expect(log.take() == ["title →a", "secret 0→1", "visits 0→2", "friend nil→child", "next nil→child"])
    observation.invalidate()
    topic.title = "b"
    #expect(log.take() == [] && topic.observationInfo.observerCount == 0)
  }

  @Test func aBatchHidesNothing() {
    let root = Topic()
    let sets = SetTranscript(root)
    withBatchedChanges {
      let numbers = root.mutableArrayValue(for: \.numbers)
      root.count = 1
      root.count += 1
      numbers.append(contentsOf: [7, 8])
      root.numbers.append(9)
      numbers.move(from: 0, to: 2)
    }
    #expect(
      sets.take() == [
        [
          "count 0→1", "count 1→2", "numbers insertion [0, 1] _→[7, 8]", "numbers [7, 8]→[7, 8, 9]",
          "numbers removal [0] [7]→_", "numbers insertion [2] _→[7]",
        ]
      ])
  }

  @Test func aSetHoldsWhatHandlersWriteAndComesAfterThem() {
    let (root, log) = (Topic(), Log<String>())
    let deep = root.observeDeeply { changes in
      log.add(changes.map(\.key).joined(separator: " "))
      if changes.count > 1 { root.isHovered = true }
    }
    let direct = root.observe(\.count, options: .prior) { root, change in
      if change.isPrior { root.title = "prior" } else { root.numbers = [1] }
      log.add("handler")
    }
    for write in [{ root.count = 1 }, { root.count += 1 }] {
      write()
      #expect(log.take() == ["handler", "handler", "title count numbers", "isHovered"])
    }
    extendLifetime((deep, direct))
  }

  @Test func writesInsideAMutationAreInItsSetWhereverItResumes() async {
    func mutate(_ count: inout Int, _ root: Topic) async {
      root.title = "a"
      await Task.yield()
      root.title = "b"
      count = 1
    }
    let root = Topic()
    let sets = SetTranscript(root)
    await mutate(&root.count, root)
    #expect(sets.take() == [["title →a", "title a→b", "count 0→1"]])
  }

  @Test func anObjectIsCoveredFromItsArrivalUntilTheEndOfTheSetInWhichItLeaves() {
    let (root, child, grandchild) = (Topic(), Topic("c"), Topic("g"))
    child.next = grandchild
    let sets = SetTranscript(root)
    withBatchedChanges {
      grandchild.count = 1
      root.next = child
      grandchild.count = 2
      root.next = nil
      grandchild.count = 3
    }
    grandchild.count = 4
    #expect(sets.take() == [["next nil→c", "gone/count 1→2", "next c→nil", "gone/count 2→3"]])
    #expect(grandchild.observationInfo.observerCount == 0)
  }

  @Test(arguments: [false, true]) func anObjectMayArriveInTheMiddleOfItsOwnMutation(isObserved: Bool) {
    let (root, newcomer, leaving, coming) = (Topic(), Topic(), Topic("leaving"), Topic("coming"))
    newcomer.children = [leaving]
    let direct = isObserved ? newcomer.observe(\.children) { _, _ in } : nil
    let sets = SetTranscript(root)
    func replace(_ children: inout [Topic]) {
      root.next = newcomer
      children = [coming]
    }
    replace(&newcomer.children)
    _ = sets.take()
    (leaving.count, coming.count) = (1, 2)
    #expect(sets.take() == [["next/children/0/count 0→2"]])
    extendLifetime(direct)
  }

  @Test func aCycleThatIsCutOffLeavesAndASharedObjectStays() {
    let (root, one, other, shared) = (Topic(), Topic("one"), Topic("other"), Topic("shared"))
    (one.next, other.next, other.children) = (other, one, [shared, root])
    root.next = one
    let sets = SetTranscript(root)
    root.children = [shared, shared]
    root.next = nil
    root.mutableArrayValue(for: \.children).removeLast()
    _ = sets.take()
    for topic in [one, other, shared] { topic.count = 1 }
    #expect(sets.take() == [["children/0/count 0→1"]])
    other.next = nil
  }

  @Test func onlyAnnouncedChangesOfAManualPropertyCount() {
    let (root, silent, announced) = (Topic(), Topic("s"), Topic("a"))
    let sets = SetTranscript(root)
    root.drafts = [silent]
    silent.count = 1
    root.willChange(.insertion, valuesAt: RangeSet(1..<2), for: \.drafts)
    root.drafts.append(announced)
    root.didChange(.insertion, valuesAt: RangeSet(1..<2), for: \.drafts)
    silent.count = 2
    root.withChange(of: \.drafts) { root.drafts = [] }
    announced.count = 1
    #expect(sets.take() == [["drafts insertion [1] _→[a]"], ["drafts/0/count 1→2"], ["drafts [s, a]→[]"]])
  }

  @Test func ignoredPropertiesAreNeitherRecordedNorFollowed() {
    final class Special: Topic {
      @Observed var mood = 0
    }
    let (root, special, hidden) = (Topic(), Special("s"), Topic())
    root.next = hidden
    let sets = SetTranscript(root, ignoring: [\Topic.isHovered, \Topic.next, \Special.mood, \Special.count])
    withBatchedChanges {
      root.children = [special]
      (root.isHovered, hidden.count, special.isHovered, special.mood, special.count) = (true, 1, true, 1, 1)
      (special.title, root.count) = ("t", 1)
    }
    #expect(sets.take() == [["children []→[t]", "children/0/title s→t", "count 0→1"]])
  }

  @Test func mistakesAreReported() {
    final class Bare: KeyValueObservable {}
    let diagnostics = Diagnostics.capture {
      _ = Bare().observeProperties { _ in }
      _ = Topic().observeDeeply(ignoring: [\Topic.plain]) { _ in }
    }
    #expect(diagnostics.map(\.kind) == [.notObservable, .notObservable])
    #expect(diagnostics[0].message.hasPrefix("Bare") && diagnostics[1].message.contains("ignoring:"))
  }

  @Test func aRecordGivesItsTypedChangeForItsOwnPropertyOnly() {
    final class Watchful: Topic {
      @Observed var subtitle = ""
      @Observed var maybe: Int??
      override var title: String { didSet {} }
    }
    let (topic, log) = (Watchful(), Log<ChangeRecord>())
    let observation = topic.observeProperties { for record in $0 { log.add(record) } }
    (topic.title, topic.subtitle, topic.maybe) = ("a", "b", .some(nil))
    let records = log.take()
    #expect(records.map { $0[\Topic.title]?.newValue } == ["a", nil, nil])
    #expect(records.map { $0[\Watchful.title]?.newValue } == ["a", nil, nil])
    #expect(records.map { $0[\Watchful.subtitle]?.oldValue } == [nil, "", nil])
    #expect(records[2][\Watchful.maybe]?.oldValue == .some(.none))
    #expect(records[2][\Watchful.maybe]?.newValue == .some(.some(.none)))
    #expect(RuntimeMode.current == .fallback || records[0][\Topic.loudTitle] == nil)
    #expect(records[0].description == "Watchful.title: setting  → a")
    extendLifetime(observation)
  }

  @Test func originsComeFromTheInnermostBatchAndPassToHandlers() {
    let root = Topic()
    let sets = SetTranscript(root)
    let observation = root.observe(\.count) { root, _ in root.isHovered = true }
    withBatchedChanges(origin: "outer") {
      root.title = "a"
      withBatchedChanges(origin: "inner") { withBatchedChanges { root.count = 1 } }
    }
    root.count = 2
    #expect(
      sets.take() == [
        ["title →a from outer", "count 0→1 from inner", "isHovered false→true from inner"],
        ["count 1→2", "isHovered true→true"],
      ])
    extendLifetime(observation)
  }

  @Test func anOriginThatIsNilIsNone() {
    let root = Topic()
    let sets = SetTranscript(root)
    withBatchedChanges(origin: String?.none) { root.count = 1 }
    withBatchedChanges(origin: "outer") { withBatchedChanges(origin: String?.none) { root.count = 2 } }
    #expect(sets.take() == [["count 0→1"], ["count 1→2 from outer"]])
  }

  @Test func aSetDescribesItselfByItsRecords() {
    let (root, texts) = (Topic(), Log<String>())
    let observation = root.observeProperties { changes in
      for text in ["\(changes)", "[\(changes[0]), \(changes[1])]"] { texts.add(text) }
    }
    withBatchedChanges { (root.count, root.title) = (1, "a") }
    let both = texts.take()
    #expect(both.count == 2 && both[0] == both[1])
    extendLifetime(observation)
  }

  @Test func aPathIsCurrentEvenAfterTheHandlerHasMovedThings() {
    let (root, first, second) = (Topic(), Topic(), Topic())
    root.children = [first, second]
    let log = Log<[String]?>()
    let observation = root.observeDeeply { changes in
      guard changes[0].key == "count" else { return }
      log.add(changes.path(to: second))
      root.children = [first]
      log.add(changes.path(to: second))
      first.next = second
      log.add(changes.path(to: second))
    }
    second.count = 1
    #expect(log.take() == [["children", "1"], nil, ["children", "0", "next"]])
    extendLifetime(observation)
  }

  @Test func aHandlerThatAlwaysWritesIsStoppedButALongChainIsNot() {
    let root = Topic()
    var observation = root.observeProperties { _ in root.count += 1 }
    let diagnostics = Diagnostics.capture { root.title = "go" }
    #expect(diagnostics.map(\.kind) == [.runawayLoop] && diagnostics[0].message.contains("Topic.count"))
    #expect((1_000...1_100).contains(root.count))

    observation.invalidate()
    let topics = (0..<3_000).map { _ in Topic() }
    root.children = topics
    var rest = topics[...]
    observation = root.observeDeeply { _ in rest.popFirst()?.count = 1 }
    #expect(Diagnostics.capture { root.title = "again" }.isEmpty && rest.isEmpty)
  }

  @Test func theRootIsNotKeptAndItsDeathEndsEverything() {
    final class Mortal: Topic {
      deinit { count = -1 }
    }
    let (census, child, log) = (Census(), Topic(), Log<Int>())
    var root: Topic? = Mortal()
    root?.next = child
    let observation = root?.observeDeeply { [member = census.member()] changes in
      member.keep()
      log.add(changes.count)
    }
    root = nil
    child.count = 1
    #expect(observation?.isActive == false && census.living == 0 && log.count == 0)
    #expect(child.observationInfo.observerCount == 0)
  }

  @Test func aLongListNeedsNoDeepStack() async {
    final class Cell: KeyValueObservable {
      @Observed var next: Cell?
    }
    await onSmallStack {
      let last = isThorough ? 50_000 : 8_000
      let cells = (0...last).map { _ in Cell() }
      for (cell, next) in zip(cells, cells.dropFirst()) { cell.next = next }
      let (root, log) = (cells[0], Log<Int?>())
      let observation = root.observeDeeply { log.add($0.path(to: cells[last])?.count) }
      let history = UndoHistory(of: root)
      root.next = nil
      history.undo()
      cells[1].next = cells[3]
      #expect(log.take() == [nil, last, last - 1])
      observation.invalidate()
      // Swift itself would release the list recursively.
      withBatchedChanges { for cell in cells { cell.next = nil } }
      history.removeAllActions()
    }
  }
}
