import KVOKit
import Testing

private class List: KeyValueObservable, @unchecked Sendable {
  @Observed var items: [Int] = []
  @ObservedManually var heat = 0
  @ObservedAtomic var shared: [Int] = []
}

private final class Positives: List, @unchecked Sendable {
  let inner = List()

  override var items: [Int] {
    get { inner.items.filter { $0 > 0 } }
    set { inner.items = [-1] + newValue }
  }
  override var heat: Int {
    get { inner.heat }
    set { inner.heat = newValue }
  }
  override var shared: [Int] {
    get { inner.shared }
    set { inner.shared = newValue }
  }
}

private final class Parent: KeyValueObservable {
  @Observed var wrapped: List
  @Observed var lists: [List]
  let constant: List
  var computed: List { constant }

  init(_ list: List) {
    (wrapped, lists, constant) = (list, [list], list)
  }
}

/// An overriding getter may read the same property of another object, whose edits are then not those of the path.
struct ForwardingOverrideTests {
  private let paths: [ReferenceWritableKeyPath<Parent, [Int]>] = [
    \.wrapped.items, \.constant.items, \.lists[0].items, \.computed.items,
  ]

  @Test(arguments: 0..<4)
  func noObserverGetsTheEditOfAnotherObject(index: Int) {
    let list = Positives()
    list.items = [5]
    let parent = Parent(list)
    let transcript = Transcript(parent, paths[index])
    list.inner.mutableArrayValue(for: \.items).append(-7)
    parent.mutableArrayValue(for: paths[index]).remove(at: 0)
    #expect(transcript.take() == ["[5]→[5]", "[5]→[]"] && list.inner.items == [-1])
  }

  @Test(.disabled(if: isFallback), arguments: 0..<2)
  func anEditStaysAnEditBehindWrappedAndConstantLinks(index: Int) {
    let parent = Parent(List())
    let transcript = Transcript(parent, paths[index])
    parent.mutableArrayValue(for: paths[index]).append(1)
    #expect(transcript.take() == ["insertion [0] _→[1]"])
  }

  @Test func whereThereIsNoTellingAnAnnouncementIsHeardAndAnAtomicEditIsOneStep() {
    let parent = Smuggled(value: Parent(List()))
    let heat = Transcript(parent.value.constant, \.heat)
    parent.value.withChange(of: \.lists[0].heat) { parent.value.constant.heat = 1 }
    runTogether(threads: 2) { _ in
      for number in 0..<300 { parent.value.mutableArrayValue(for: \.lists[0].shared).append(number) }
    }
    #expect(heat.take() == ["0→1"] && parent.value.constant.shared.count == 600)
  }
}
