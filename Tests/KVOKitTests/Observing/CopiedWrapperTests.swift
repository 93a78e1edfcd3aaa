import KVOKit
import Testing

private final class Form: KeyValueObservable {
  @Observed var title = "kept"
  @Observed var draft = ""
  @ObservedManually var step = 0
  @ObservedWeak var author: Person?
  @ObservedAtomic var views = 0
  @Observed var lines: [Int] = []
  @Computed({ (form: Form) in form.title.count }) var length: Int

  init() {}

  init(copying other: Form) {
    (_title, _step, _author, _lines, _length) = (other._title, other._step, other._author, other._lines, other._length)
  }

  var titleStorage: Observed<String> { _title }

  func startDraft() { _draft = _title }
  func shareViews(of other: Form) { _views = other._views }
}

private final class Label: KeyValueObservable {
  var padding = (0, 0, 0)
  @Observed var text: String

  init(_ storage: Observed<String>) {
    _text = storage
  }
}

struct CopiedWrapperTests {
  @Test func aCopyWithinOneObjectIsAPropertyOfItsOwn() {
    let form = Form()
    let title = Transcript(form, \.title)
    form.startDraft()
    let draft = Transcript(form, \.draft)
    form.draft = "typed"
    #expect([form.title, form.draft] == ["kept", "typed"])
    #expect(title.take() == [] && draft.take() == ["kept→typed"])
  }

  @Test func aCopyingInitialiserCopiesNoObservers() {
    let (original, author) = (Form(), Person())
    let heard = [
      Transcript(original, \.title), Transcript(original, \.step), Transcript(original, \.author),
      Transcript(original, \.lines), Transcript(original, \.length),
    ]
    let copy = Form(copying: original)
    #expect(copy.observationInfo.observerCount == 0)
    copy.title += "!"
    copy.withChange(of: \.step) { copy.step = 1 }
    copy.author = author
    copy.mutableArrayValue(for: \.lines).append(1)
    #expect(heard.flatMap { $0.take() } == [])
    #expect((copy.title, copy.step, copy.lines, copy.length) == ("kept!", 1, [1], 5) && copy.author === author)
    #expect((original.title, original.step, original.lines, original.length) == ("kept", 0, [], 4))
  }

  @Test func aCopyInAnotherClassIsStoredInItsOwnPlace() {
    let form = Form()
    let title = Transcript(form, \.title)
    let label = Label(form.titleStorage)
    label.text = "other"
    form.title = "new"
    #expect(label.text == "other" && label.padding == (0, 0, 0))
    #expect(title.take() == ["kept→new"])
  }

  @Test func aCopiedAtomicWrapperIsReportedAndThenSeparate() {
    let (original, copy) = (Form(), Form())
    original.views = 3
    let views = Transcript(original, \.views)
    copy.shareViews(of: original)
    let diagnostics = Diagnostics.capture { copy.withLock(\.$views) { $0 += 1 } }
    #expect(diagnostics.map(\.kind) == [.copiedWrapper])
    #expect(diagnostics.first?.message.hasPrefix("Form.views") == true)
    #expect((original.views, copy.views) == (3, 4) && views.take() == [])
  }

  @Test(.disabled(if: _isDebugAssertConfiguration(), "An unoptimised setter retains the node, so there it is harmless"))
  func replacingAWrapperFromItsOwnObserverTraps() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let form = Form()
      let observation = form.observe(\.draft) { form, _ in form.startDraft() }
      form.draft = "typed"
      observation.invalidate()
    }
    #expect(standardError(of: result).contains("The wrapper of Form.draft was replaced"))
  }
}
