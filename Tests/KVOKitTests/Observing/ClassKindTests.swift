import KVOKit
import Testing

private class Base: KeyValueObservable {
  @Observed var value: Int = 0
  @Observed var other: Int = 0
  @Observed final var sealed: Int = 0
  @Observed private(set) var guarded: Int = 0

  func bump() { guarded += 1 }
}

private class Plain: Base {}

private class Doubling: Base {
  override var value: Int {
    get { super.value * 2 }
    set { super.value = newValue }
  }
}

private final class Summing: Doubling {
  override var value: Int {
    get { super.value > 10 ? other : super.value }
    set { super.value = newValue }
  }
}

private class Box<Content>: KeyValueObservable {
  @Observed var content: Content

  init(_ content: Content) {
    self.content = content
  }
}

private final class LabelledBox<Content>: Box<Content> {}

private protocol Named: AnyObject {
  var name: String { get }
}

extension Person: Named {}

struct ClassKindTests {
  /// The fallback cannot tell whether a subclass overrides a getter, so it reads every inherited property again.
  private func isDirectUnlessInFallback(_ object: some KeyValueObservable) -> Bool {
    let description: String = object.observationInfo.description
    return description.contains("direct") != isFallback && description.contains("derived") == isFallback
  }

  @Test(arguments: [0, 1, 2])
  func inheritedPropertiesGetDirectDelivery(property: Int) {
    let object = Plain()
    let paths: [KeyPath<Plain, Int>] = [\.value, \.sealed, \.guarded]
    let transcript = Transcript(object, paths[property])
    (object.value, object.sealed) = (1, 1)
    object.bump()
    #expect(transcript.take() == ["0→1"])
    #expect(isDirectUnlessInFallback(object))
  }

  @Test func anOverridingGetterIsHonouredThroughEitherType() {
    let object = Doubling()
    let transcripts = [Transcript(object, \Doubling.value), Transcript(object as Base, \Base.value)]
    object.value = 2
    #expect(transcripts.map { $0.take() } == [["0→4"], ["0→4"]])
  }

  @Test func overridingOneGetterLeavesTheOthersDirect() {
    let object = Doubling()
    let transcript = Transcript(object, \.other)
    object.other = 1
    #expect(transcript.take() == ["0→1"])
    #expect(isDirectUnlessInFallback(object))
  }

  @Test func anOverridingGetterMayGainDependencies() {
    let object = Summing()
    let transcript = Transcript(object as Base, \.value)
    object.value = 6
    object.other = 7
    #expect(transcript.take() == ["0→0", "0→7"])
  }

  @Test func anOverrideThatForwardsToAnotherInstanceIsHonoured() {
    class List: KeyValueObservable {
      @Observed var items: [Int] = []
      @Observed var next: List?
    }
    final class Positives: List {
      let inner: List = List()
      override var items: [Int] {
        get { inner.items.filter { $0 > 0 } }
        set { inner.items = [-1] + newValue }
      }
    }
    let (parent, list) = (List(), Positives())
    (parent.next, list.items) = (list, [5])
    let transcripts = [Transcript(list as List, \.items), Transcript(parent, \.next?.items)]
    list.inner.mutableArrayValue(for: \.items).append(6)
    (list as List).mutableArrayValue(for: \.items).remove(at: 0)
    let expected: [String] = ["[5]→[5, 6]", "[5, 6]→[6]"]
    #expect(transcripts.map { $0.take() } == [expected, expected])
  }

  @Test func genericClassesAreObservable() {
    func observe<Content>(_ box: LabelledBox<Content>) -> Transcript { Transcript(box, \.content) }
    let box: LabelledBox<String> = LabelledBox("a")
    let transcript: Transcript = observe(box)
    box.content += "b"
    #expect(transcript.take() == ["a→ab"])
    #expect(isDirectUnlessInFallback(box))
  }

  @MainActor @Test func mainActorClassesUsePlainHandlers() {
    @MainActor final class Screen: KeyValueObservable {
      @Observed var title: String = ""
      var shown: [String] = []
    }
    let screen = Screen()
    let observation = screen.observe(\.title) { screen, _ in screen.shown.append(screen.title) }
    screen.title = "Inbox"
    #expect(screen.shown == ["Inbox"])
    observation.invalidate()
  }

  @Test func aWeakPropertyMayHaveAProtocolType() {
    final class Host: KeyValueObservable {
      @ObservedWeak var delegate: (any Named)?
    }
    let host = Host()
    let transcript = Transcript(host, \.delegate?.name)
    var ada: Person? = Person("Ada")
    host.delegate = ada
    ada?.name = "Bea"
    ada = nil
    #expect(host.delegate == nil)
    #expect(transcript.take() == ["nil→Ada", "Ada→Bea"])
  }

  @Test func aWeakPropertyReportsAValueThatIsNoObjectAndKeepsIt() {
    final class Host: KeyValueObservable {
      @ObservedWeak var content: Any?
    }
    let host = Host()
    #expect(Diagnostics.capture { host.content = 5 }.map(\.kind) == [.notAnObject])
    #expect(host.content as? Int == 5)
  }
}
