#if Macros
  import KVOKitMacros
  import KVOKitObservation
  import Synchronization
  import Testing

  @propertyWrapper
  private struct Doubled {
    var wrappedValue: Int { didSet { wrappedValue *= 2 } }
  }

  @KeyValueObservable
  open class Box<Content> {
    public var content: Content
    public private(set) var former: [Content] = [] { didSet { former = former.suffix(1) } }
    open var label = "" { didSet { label = label.lowercased() } }

    public init(_ content: Content) {
      self.content = content
    }

    func retire() { former.append(content) }
  }

  @KeyValueObservable
  private final class Crate: Box<Int> {
    var weight = 0
  }

  private protocol Delegate: AnyObject {}
  private final class Target: Delegate {}
  private typealias Link = Target?

  private enum Outer {
    nonisolated(unsafe) static let target = Target()
    static let evaluations = Atomic(0)

    static func count() -> Int { evaluations.add(1, ordering: .relaxed).newValue }

    @KeyValueObservable
    final class Assorted {
      static let shared = 0
      let left = 1, right = 2
      @Unobserved var x = 0, y = 0
      @Unobserved lazy var late = left + right
      @Doubled var doubled = 1
      weak var delegate: (any Delegate)?
      weak var forced: Target!
      weak var aliased: Link = Outer.target
      weak var inferred = Outer.target { didSet { x += 1 } }
      var `default` = 0 { didSet { `default` = abs(`default`) } }
      var _hidden = 0
      var sum: Int { `default` + _hidden }
      #if DEBUG || !DEBUG
        var conditional = 0 { didSet { conditional += 1 } }
      #else
        var absent: Missing { didSet {} }
      #endif
    }

    @KeyValueObservable
    final class Counted {
      var inferred = Outer.count() { didSet {} }
      var typed: Int = Outer.count() { didSet {} }
      var plain = Outer.count()
    }
  }

  @MainActor @KeyValueObservable
  private final class Screen {
    var title = "" { didSet { title = trimmed(title) } }
    weak var parent: Screen?
    var count = 0

    func trimmed(_ text: String) -> String { String(text.prefix(3)) }
  }

  @KeyValueObservable
  private final class Bridged: ObservationTrackable {
    var plain = 0
    var level = 0 { didSet { level = min(level, 10) } }
    weak var link: Bridged?
  }

  private protocol Entity: KeyValueObservable {}

  @KeyValueObservable
  private final class Record: Entity, ObservationTrackable {
    var plain = 0
  }

  struct DeclarationTests {
    @Test func aGenericClassAndItsSubclassAreObserved() {
      let (crate, recorder) = (Crate(1), Recorder())
      recorder.watch(crate, \.content)
      recorder.watch(crate, \.former)
      recorder.watch(crate, \.label)
      recorder.watch(crate, \.weight)
      crate.retire()
      crate.content = 2
      crate.retire()
      (crate.label, crate.weight) = ("A", 3)
      #expect(recorder.take() == ["[]→[1]", "1→2", "[1]→[2]", "→a", "0→3"])
    }

    @Test func whatIsNotAPlainVariableStaysAsItIs() {
      let model = Outer.Assorted()
      let history = UndoHistory(of: model)
      (model.y, model.doubled, model.late) = (1, 2, model.late + 1)
      #expect(model.doubled == 4 && model.late == 4 && !history.canUndo)
    }

    @Test func everyFormOfAWeakPropertyIsWeakAndObserved() {
      let model = Outer.Assorted()
      #expect(model.aliased === Outer.target && model.inferred === Outer.target)
      var count = 0
      let observation = model.observe(keyPaths: [\.delegate, \.forced, \.aliased, \.inferred]) { _, _, _ in count += 1 }
      do {
        let target = Target()
        (model.delegate, model.forced, model.aliased, model.inferred) = (target, target, target, target)
      }
      #expect(count == 4 && model.x == 1)
      #expect(model.delegate == nil && model.forced == nil && model.aliased == nil && model.inferred == nil)
      observation.invalidate()
    }

    @Test func unusualNamesAndConditionalPropertiesAreObserved() {
      let (model, recorder) = (Outer.Assorted(), Recorder())
      recorder.watch(model, \.sum)
      recorder.watch(model, \.conditional)
      (model.default, model._hidden, model.conditional) = (-2, 1, 5)
      #expect(recorder.take() == ["0→2", "2→3", "0→6"])
    }

    @Test func anInitialValueIsEvaluatedOnce() {
      let model = Outer.Counted()
      #expect(model.inferred == 1 && model.typed == 2 && model.plain == 3 && Outer.count() == 4)
    }

    @MainActor @Test func aMainActorClassIsObserved() {
      let (screen, parent, recorder) = (Screen(), Screen(), Recorder())
      screen.parent = parent
      recorder.watch(screen, \.parent!.title)
      recorder.watch(screen, \.count)
      (parent.title, screen.count) = ("Settings", 1)
      #expect(recorder.take() == ["→Set", "0→1"])
      extendLifetime(parent)
    }

    @Test func observationSeesEveryKindOfProperty() {
      let model = Bridged()
      let changes = Mutex(0)
      func track(_ read: () -> Any?) {
        _ = withObservationTracking(read) { changes.withLock { $0 += 1 } }
      }
      let record = Record()
      track { record.plain }
      track { model.plain }
      track { model.level }
      track { model.link }
      (record.plain, model.plain, model.level, model.link) = (1, 1, 99, model)
      #expect(changes.withLock { $0 } == 4 && model.level == 10)
    }
  }
#endif
