import Foundation
import KVOKitArchiving
import Testing

private func copy<Root: Archivable>(of root: Root, _ archiver: Archiver = .drawings) throws -> Root {
  try archiver.unarchive(Root.self, from: archiver.archive(root))
}

final class Box<Value>: Archivable {
  @Observed var value: Value?
  init() {}
  init(_ value: Value) { self.value = value }
}

final class Chain: Archivable {
  @Observed var next: Chain?
  init() {}

  /// Releasing a long chain at once would need a deep stack.
  func dismantle() -> Int {
    var (count, link) = (0, Optional(self))
    while let current = link { (count, link) = (count + 1, current.next.take()) }
    return count
  }
}

struct ArchiveTests {
  @Test func aCopyHasTheSameShape() throws {
    let original = sampleDrawing()
    original.scratch = 5
    let drawing = try copy(of: original)
    try checkIsSample(drawing)
    #expect(drawing.shapes.map(\.id) == original.shapes.map(\.id))
    #expect(drawing.shapes[0] !== original.shapes[0] && drawing.scratch == 0)
    #expect(try Archiver.drawings.archive(drawing) == Archiver.drawings.archive(original))
  }

  @Test func aStrongCycleComesBack() throws {
    let ring = make(Chain.self) { $0.next = Chain() }
    ring.next?.next = ring
    let loaded = try copy(of: ring)
    #expect(loaded.next !== loaded && loaded.next?.next === loaded)
    (ring.next, loaded.next) = (nil, nil)
  }

  @Test func aLongChainNeedsNoDeepStack() async throws {
    let (length, unreached) = try await onSmallStack {
      let head = Chain()
      for _ in 1..<5_000 { head.next = make { $0.next = head.next } }
      let data = try Archiver().archive(head)
      _ = head.dismantle()
      // With another root nothing refers to the chain, so the loader has to release it.
      let plain = data.text.replacing("\"$id\":0", with: "\"$id\":-1")
        .replacing("\"objects\":[", with: #""objects" : [{"$class": "Chain", "$id": 0},"#)
      return (
        try Archiver().unarchive(Chain.self, from: data).dismantle(),
        try Archiver().unarchive(Chain.self, from: Data(plain)).dismantle()
      )
    }
    #expect(length == 5_000 && unreached == 1)
  }

  @Test func everyDoubleAndStringSurvives() throws {
    var random = SeededGenerator(state: 1)
    let special: [Double] = [0, -0.0, .infinity, -.infinity, .leastNonzeroMagnitude, .greatestFiniteMagnitude, 1e23]
    let numbers = special + (0..<2_000).map { _ in Double(bitPattern: random.next()) }.filter { !$0.isNaN }
    #expect(try copy(of: Box(numbers)).value?.map(\.bitPattern) == numbers.map(\.bitPattern))
    #expect(try copy(of: Box(Double.nan)).value?.isNaN == true)
    let floats: [Float] = [-0.0, .leastNonzeroMagnitude, .greatestFiniteMagnitude, .infinity]
    #expect(try copy(of: Box(floats)).value?.map(\.bitPattern) == floats.map(\.bitPattern))
    let texts = ["", "NaN", "a\0b", "\u{FEFF}x", "e\u{301}", "\n\r\t\\\"\u{2028}\u{7F}", "👩‍👩‍👧"]
    #expect(try copy(of: Box(texts)).value?.map { Array($0.utf8) } == texts.map { Array($0.utf8) })
    #expect(try copy(of: Box([Int.min, .max])).value == [.min, .max])
  }

  @Test func aWeakLinkOutOfTheDocumentIsLeftOut() throws {
    struct Bookmark: Codable { weak var shape: Shape? }
    final class Page: Archivable {
      @Observed var shape = Shape()
      @Observed var bookmarks: [Bookmark] = []
      @ObservedWeak var delegate: AnyObject?
      @ObservedWeak var listener: (any KeyValueObservable)?
      init() {}
    }
    let (page, outsider) = (Page(), Shape())
    (page.bookmarks, page.delegate, page.listener) = (
      [.init(shape: outsider), .init(shape: page.shape)], outsider, page
    )
    let loaded = try copy(of: page)
    #expect(loaded.bookmarks[0].shape == nil && loaded.bookmarks[1].shape === loaded.shape)
    #expect(loaded.delegate == nil && loaded.listener === loaded)
  }

  @Test func ignoredPropertiesAreNeitherSavedNorFollowed() throws {
    final class Service {}
    final class Page: Archivable {
      let service = Service()
      let created = Date()
      @Observed var action: () -> Void = {}
      @Observed var count = 1
      init() {}
    }
    let data = try Archiver().archive(Page(), ignoring: [\Page.service, \Page.action, \Page.created])
    #expect(
      data.text.filter { !$0.isWhitespace }
        == #"{"format":1,"objects":[{"$class":"Page","$id":0,"count":1}],"version":1}"#)
    #expect(try Archiver().unarchive(Page.self, from: data).count == 1)
  }

  @Test func whatInitSetsUpKeepsWorking() throws {
    final class Page: Archivable {
      nonisolated(unsafe) static let sharedStyle = Style()
      @Observed var early: Style?
      @Observed var title = ""
      @Observed var revision = 0
      @Computed({ (page: Page) in page.style.width * 2 }) var doubled: Int
      let style = Style()
      let shared = Page.sharedStyle
      var observation: KeyValueObservation?

      init() {
        observation = observe(\.title) { page, _ in page.revision += 1 }
        _ = doubled
      }
    }
    let page = make(Page.self) { ($0.early, $0.title, $0.style.width) = ($0.style, "A", 4) }
    let data = try Archiver().archive(page)
    Page.sharedStyle.width = 9
    let loaded = try Archiver().unarchive(Page.self, from: data)
    #expect(loaded.doubled == 8 && loaded.early === loaded.style && loaded.revision == 1)
    #expect(loaded.shared.width == 1 && Page.sharedStyle.width == 9)
  }

  @Test func archivingCountsAsReading() throws {
    let drawing = sampleDrawing()
    var saved: [Data] = []
    let effect = trackEffect { saved += (try? Archiver.drawings.archive(drawing)).map { [$0] } ?? [] }
    drawing.shapes[1].name = "Moon"
    #expect(saved.map { $0.text.contains("Moon") } == [false, true])
    extendLifetime(effect)
  }

  // MARK: - A model that changes

  @Test func keysMayBeMissingUnknownOrRenamed() throws {
    class Note: Archivable {
      class var archiveName: String { "Memo" }
      class var formerKeys: [String: String] { ["caption": "title"] }
      @Observed var title = ""
      @Observed var added: Int? = 5
      @Observed var others: [Note] = []
      required init() {}
    }
    final class Task: Note {
      override class var formerKeys: [String: String] { ["done": "isDone"] }
      @Observed var isDone = false
    }
    let old = """
      {"format": 1, "version": 1, "objects": [
        {"$class": "Memo", "$id": 0, "caption": "A", "others": [2], "attachment": 1},
        {"$class": "Attachment", "$id": 1},
        {"$class": "Task", "$id": 2, "caption": "B", "done": true}]}
      """
    let note = try Archiver(subclasses: [Task.self], version: 2).unarchive(Note.self, from: Data(old))
    #expect(note.title == "A" && note.added == 5 && note.others[0].title == "B")
    #expect((note.others[0] as? Task)?.isDone == true)
  }

  @Test func aHigherVersionIsRefused() throws {
    let data = try Archiver(version: 3).archive(Style())
    #expect(failure { try Archiver(version: 2).unarchive(Style.self, from: data) }?.kind == .newerVersion)
  }

  // MARK: - Nothing is lost silently

  private func refusal(of root: some Archivable) -> String {
    failure { try Archiver().archive(root) }.map { "\($0.kind) \($0.className ?? "-") \($0.key ?? "-")" } ?? "none"
  }

  @Test func whatCannotBeSavedNamesItsClassAndProperty() {
    final class Plain: Codable {}
    final class Synthesised: KeyValueObservable, Codable { @Observed var next: Synthesised? }
    final class ByHand: Archivable {
      init() {}
      func encode(to encoder: any Encoder) throws { try "x".encode(to: encoder) }
    }
    struct Pin: Codable { unowned var shape: Shape }
    final class Misspelt: Archivable {
      static var formerKeys: [String: String] { ["old": "titel"] }
      @Observed var title = ""
      init() {}
    }
    let outsider = Shape()
    #expect(refusal(of: make(Drawing.self) { $0.shapes = [Circle()] }) == "unknownClass Drawing shapes")
    #expect(refusal(of: Box<Any>(1)) == "notArchivable Box<Any> value")
    #expect(refusal(of: Box((1, 2))) == "notArchivable Box<(Int, Int)> value")
    #expect(refusal(of: Box(Plain())) == "notArchivable Box<Plain> value")
    #expect(refusal(of: Box([Synthesised()])) == "notArchivable Box<Array<Synthesised>> value")
    #expect(refusal(of: Box(ByHand())) == "notArchivable Box<ByHand> value")
    #expect(refusal(of: Box(Pin(shape: outsider))) == "notArchivable Box<Pin> value")
    #expect(refusal(of: Misspelt()) == "notArchivable Misspelt titel")
    extendLifetime(outsider)
  }

  @Test func twoClassesCannotShareAName() {
    enum Other { final class Style: Archivable { init() {} } }
    let error = failure { try Archiver(subclasses: [Other.Style.self]).archive(Style()) }
    #expect(error?.kind == .unknownClass && error?.description.contains("archiveName") == true)
  }

  @Test func aFileMakesOnlyKnownClasses() throws {
    let data = try Archiver.drawings.archive(sampleDrawing())
    let error = failure { try Archiver(subclasses: [Group.self]).unarchive(Drawing.self, from: data) }
    #expect(error?.kind == .unknownClass && error?.description.contains("\"Circle\"") == true)
    #expect(failure { try Archiver().unarchive(Style.self, from: data) }?.kind == .wrongType)
  }

  @MainActor @Test func aClassMayBelongToTheMainActor() throws {
    let screen = Screen()
    screen.screens = [Screen()]
    let link = try Link(screen)
    screen.screens[0].title = "Home"
    try link.sync()
    #expect(link.copy.screens.map(\.title) == ["Home"])
  }
}

@MainActor
private final class Screen: @MainActor Archivable {
  @Observed var title = ""
  @Observed var screens: [Screen] = []
  init() {}
}

func checkIsSample(_ drawing: Drawing) throws {
  let (group, sun) = (try #require(drawing.shapes.first as? Group), try #require(drawing.shapes.last as? Circle))
  #expect(drawing.title == "Été / \"1\"" && drawing.note == nil && drawing.style.width == 3 && drawing.views == 7)
  #expect(drawing.tags == ["a", "b"] && drawing.numbers == [0.1, -.infinity] && drawing.shapeCount == 2)
  #expect(sun.name == "Sun" && sun.radius == 2.5 && sun.parent === group && group.children.first === sun)
  #expect(drawing.layers.first?.shapes.first === sun && drawing.named["sky"] === group && drawing.focus === sun)
  #expect(drawing.locked.contains(sun) && drawing.locked.first === sun)
  if case .pattern(let shape, let scale) = drawing.fill {
    #expect(shape === sun && scale == 0.5)
  } else {
    Issue.record()
  }
}
