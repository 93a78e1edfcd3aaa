import Foundation
import KVOKit
import Synchronization
import Testing

/// Which objects are part of a document.
@Suite struct CoverageTests {
  struct Lane {
    var name = "lane"
    var topics: [Topic]
  }

  indirect enum Tree<Leaf> {
    case none
    case text(String)
    case leaf(Leaf)
    case pair(left: Tree, right: Tree)
  }

  /// Its elements are in an object that is not observable, as those of a deque are.
  struct Ring: RandomAccessCollection {
    final class Storage {
      var topics: [Topic] = []
    }
    let storage = Storage()
    var owner: Topic?
    var startIndex: Int { 0 }
    var endIndex: Int { storage.topics.count }
    subscript(index: Int) -> Topic { storage.topics[index] }

    init(_ topics: [Topic], owner: Topic? = nil) { (storage.topics, self.owner) = (topics, owner) }
  }

  struct Loose {
    weak var weak: Topic?
    unowned let unowned: Topic
    unowned(unsafe) let unsafe: Topic
    var other: Topic?
  }

  struct WeakList: RandomAccessCollection {
    struct Box { weak var topic: Topic? }
    var boxes: [Box]
    var startIndex: Int { 0 }
    var endIndex: Int { boxes.count }
    subscript(index: Int) -> Topic? { boxes[index].topic }
  }

  struct Secretive: CustomReflectable {
    let topic: Topic
    var customMirror: Mirror { Mirror(self, children: []) }
  }

  final class Holder<Value>: KeyValueObservable {
    @Observed var value: Value
    init(_ value: Value) { self.value = value }
  }

  final class Constant<Value>: KeyValueObservable {
    @Observed var unused = 0
    let value: Value
    init(_ value: Value) { self.value = value }
  }

  /// The path to a topic in a value, which must be the same in a constant and in a property, from the start or assigned.
  func path<Value>(_ wrap: (Topic) -> Value) -> String? {
    let (first, second) = (Topic(), Topic())
    let (holder, constant) = (Holder(wrap(first)), Constant(wrap(first)))
    let (sets, constantSets) = (SetTranscript(holder), SetTranscript(constant))
    first.count = 1
    let found = sets.take()
    #expect(constantSets.take() == found)
    for (coming, going) in [(second, first), (first, second)] {
      going.count = 0
      coming.count = 0
      holder.value = wrap(coming)
      _ = sets.take()
      (going.count, coming.count) = (1, 1)
      #expect(sets.take() == found)
    }
    extendLifetime((holder, constant))
    return found.first?.first.map { String($0.dropLast("/count 0→1".count)) }
  }

  @Test func theWayMayPassThroughAnyValue() {
    #expect(path { $0 } == "value")
    #expect(path { [nil, [Topic(), $0]] as [[Topic]?] } == "value/1/1")
    #expect(path { ["a": [7: Set([$0])]] } == "value/a/7")
    #expect(path { $0 as Topic?? } == "value")
    #expect(path { $0 as AnyObject } == "value")
    #expect(path { [$0] as [any KeyValueObservable] } == "value/0")
    #expect(path { ["k": [1, $0] as [Any]] as Any } == "value/k/1")
    #expect(path { Set([AnyHashable($0)]) } == "value")
    #expect(path { [$0] as any Collection<Topic> } == "value/0")
    #expect(path { [$0: 1] } == "value")
    #expect(path { [Lane(topics: []), Lane(topics: [$0])] } == "value/1/topics/0")
    #expect(path { (1, topic: $0) } == "value/topic")
    #expect(path { ("a", $0) } == "value/1")
    #expect(
      path { Tree.pair(left: .text("a"), right: .pair(left: .none, right: .leaf($0))) }?.hasSuffix("leaf") == true)
    #expect(path { Result<Topic, Failure>.success($0) } == "value/success")
    #expect(path { Secretive(topic: $0) } == "value/topic")
  }

  @Test func andThroughCollectionsOfEveryKind() {
    #expect(path { [Topic(), $0][1...] } == "value/0")
    #expect(path { ContiguousArray([$0]) } == "value/0")
    #expect(path { [$0, Topic()].reversed() as ReversedCollection } == "value/1")
    #expect(path { AnyCollection([$0]) } == "value/0")
    #expect(path { ["a": $0].values } == "value/0")
    #expect(path { [Ring([Topic(), $0])] } == "value/0/1")
    #expect(path { Ring([], owner: $0) } == "value/owner")
    #expect(path { Slice(base: [$0, Topic()], bounds: 1..<2) } == nil)
  }

  @Test func weakAndPlainReferencesAreNotFollowed() {
    #expect(path { Loose(weak: $0, unowned: $0, unsafe: $0) } == nil)
    #expect(path { WeakList(boxes: [.init(topic: $0)]) } == nil)
    #expect(path { topic in { topic } } == nil)
    #expect(path { Ring([$0]).storage } == nil)
    #expect(path { _ in (Data([1]), URL(string: "a"), Date(), Tree<Int>.leaf(1), Int.self) } == nil)

    final class Odd: Topic {
      unowned let parent: Topic
      weak let observer: Topic?
      let counter = Atomic(0)
      let guarded = Mutex<AnyObject?>(nil)
      init(_ other: Topic) { (parent, observer) = (other, other) }
    }
    let other = Topic()
    let root = Odd(other)
    (root.friend, root.plain) = (other, other)
    let sets = SetTranscript(root)
    (other.count, root.count) = (1, 2)
    #expect(sets.take() == [["count 0→2"]])
  }

  @Test func aConstantCanBeIgnoredEvenIfAnotherHasItsValue() {
    final class Page: KeyValueObservable {
      let service: Topic
      let margins: Topic
      init(service: Topic, margins: Topic) { (self.service, self.margins) = (service, margins) }
    }
    let (shared, service, margins) = (Topic(), Topic(), Topic())
    for first in [Page(service: shared, margins: shared), Page(service: service, margins: Topic())] {
      let root = Holder([first, Page(service: service, margins: margins)])
      let sets = SetTranscript(root, ignoring: [\Page.service])
      (service.title, margins.title) = ("", "")
      #expect(sets.take() == [["value/1/margins/title →"]])
      extendLifetime(root)
    }
  }

  @Test func aRootMayHaveOnlyConstantsAndOneOfThemItsHistory() {
    final class Page: KeyValueObservable {
      let margins = Topic()
    }
    let page = Page()
    let diagnostics = Diagnostics.capture {
      let window = Constant((page, UndoHistory(of: page)))
      let sets = SetTranscript(window)
      page.margins.count = 35
      window.value.1.undo()
      #expect(sets.take() == [["value/0/margins/count 0→35"], ["value/0/margins/count 35→0"]])
    }
    #expect(diagnostics.isEmpty)
  }

  @Test func aDeepValueNeedsNoDeepStack() async {
    await onSmallStack {
      let topic = Topic()
      var trees: [Tree<Topic>] = [.leaf(topic)]
      for _ in 0..<5_000 { trees.append(.pair(left: trees[trees.count - 1], right: .none)) }
      do {
        let (root, log) = (Holder(trees[5_000]), Log<Int>())
        let observation = root.observeDeeply { log.add($0.count) }
        topic.count = 1
        #expect(log.take() == [1])
        extendLifetime((root, observation))
      }
      // Swift itself would release the tree recursively.
      while trees.popLast() != nil {}
    }
  }
}
