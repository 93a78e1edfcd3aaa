#if Macros
  import Foundation
  import KVOKit
  import Testing

  private func model(_ twin: Int) -> any Card.Type { twin == 0 ? MacroCard.self : WrappedCard.self }

  /// Each test runs on a class with the macro, and on its twin with wrappers.
  struct TwinTests {
    @Test(arguments: 0..<2) func writesAndMutationsNotify(twin: Int) {
      func run<Model: Card>(_: Model.Type) {
        let (card, paths, recorder) = (Model(), Model.paths, Recorder())
        recorder.watch(card, paths.title, [.old, .new, .prior])
        recorder.watch(card, paths.level)
        recorder.watch(card, paths.views)
        card[keyPath: paths.title] = "a"
        card[keyPath: paths.level] += 3
        card[keyPath: paths.views] = 5
        #expect(recorder.take() == ["prior →_", "→a", "0→3", "0→5"])
      }
      run(model(twin))
    }

    @Test(arguments: 0..<2) func aProxyEditStaysAnEditAndRunsDidSet(twin: Int) {
      func run<Model: Card>(_: Model.Type) {
        let (card, paths, recorder) = (Model(), Model.paths, Recorder())
        recorder.watch(card, paths.tags)
        recorder.watch(card, paths.score)
        card.mutableArrayValue(for: paths.tags).append(7)
        #expect(recorder.take() == ["insertion _→[7]", "0→1"])
        #expect(card[keyPath: paths.tagWrites] == 1)
      }
      run(model(twin))
    }

    @Test(arguments: 0..<2) func aProxyEditDoesNotCopyTheArray(twin: Int) {
      func run<Model: Card>(_: Model.Type) {
        let (card, paths, recorder) = (Model(), Model.paths, Recorder())
        card[keyPath: paths.tags] = Array(0..<100)
        recorder.watch(card, paths.tags)
        let address = { card[keyPath: paths.tags].withUnsafeBytes { UInt(bitPattern: $0.baseAddress) } }
        let before = address()
        card.mutableArrayValue(for: paths.tags).removeLast()
        #expect(address() == before && recorder.take() == ["removal [99]→_"])
      }
      run(model(twin))
    }

    @Test(arguments: 0..<2) func aWeakLinkIsFollowedButNotKept(twin: Int) {
      func run<Model: Card>(_: Model.Type) {
        let (card, paths, recorder) = (Model(), Model.paths, Recorder())
        recorder.watch(card, paths.parentTitle, [.new])
        do {
          let parent = Model()
          card[keyPath: paths.parent] = parent
          parent[keyPath: paths.title] = "p"
        }
        #expect(recorder.take() == [#"_→Optional("")"#, #"_→Optional("p")"#])
        #expect(card[keyPath: paths.parent] == nil)
      }
      run(model(twin))
    }

    @Test(arguments: 0..<2) func undoCoversTheObservedProperties(twin: Int) {
      func run<Model: Card>(_: Model.Type) {
        let (card, child, paths) = (Model(), Model(), Model.paths)
        card[keyPath: paths.child] = child
        let history = UndoHistory(of: card)
        withBatchedChanges {
          (child[keyPath: paths.level], child[keyPath: paths.parent], card[keyPath: paths.scratch]) = (4, card, 1)
        }
        history.undo()
        #expect(child[keyPath: paths.level] == 0 && child[keyPath: paths.parent] == nil)
        #expect(card[keyPath: paths.scratch] == 1 && !history.canUndo)
      }
      run(model(twin))
    }

    @Test(arguments: 0..<2) func theCodableFormIsThatOfPlainProperties(twin: Int) throws {
      func run<Model: Card>(_: Model.Type) throws {
        let text = #"{"level":99,"scratch":3,"tagWrites":0,"tags":[1],"title":"t","views":2}"#
        let card = try Model.decoded(from: text)
        #expect(try json(card) == text)
        #expect(card[keyPath: Model.paths.score] == 100)
      }
      try run(model(twin))
    }

    @Test func theTwinsAreOfOneSize() {
      func fields(_ card: Any) -> [String] {
        Mirror(reflecting: card).children.map { "\($0.label ?? ""): \(type(of: $0.value))" }.sorted()
      }
      #expect(fields(MacroCard()).map { $0.replacing("Macro", with: "Wrapped") } == fields(WrappedCard()))
    }

    @Test(arguments: 0..<UInt64(ProcessInfo.processInfo.environment["KVOKIT_THOROUGH"] == nil ? 10 : 100))
    func randomWritesGiveTheSameHistory(seed: UInt64) throws {
      let wrapped = try history(of: WrappedCard.self, seed: seed, batchingObservedWrites: true)
      #expect(try history(of: MacroCard.self, seed: seed, batchingObservedWrites: false) == wrapped)
      #expect(wrapped.count > 100)
    }

    /// All that observers hear, and each state of the document.
    private func history<Model: Card>(of _: Model.Type, seed: UInt64, batchingObservedWrites: Bool) throws -> [String] {
      var state = seed
      func random(below limit: Int) -> Int {
        state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
        return Int(state >> 33) % limit
      }
      let (root, others, outsider, paths, recorder) = (Model(), [Model(), Model()], Model(), Model.paths, Recorder())
      recorder.watch(root, paths.level, as: "level ")
      recorder.watch(root, paths.tags, as: "tags ")
      recorder.watch(root, paths.tagWrites, as: "writes ")
      recorder.watch(root, paths.score, as: "score ")
      recorder.watch(root, paths.childLevel, as: "child ")
      recorder.watch(root, paths.parentTitle, as: "parent ")
      let undo = UndoHistory(of: root)

      func write() {
        let (card, number) = (([root] + others)[random(below: 3)], random(below: 15))
        func observed(_ body: () -> Void) { batchingObservedWrites ? withBatchedChanges(body) : body() }
        switch random(below: 7) {
        case 0: observed { card[keyPath: paths.level] = number }
        case 1: observed { card[keyPath: paths.level] += number }
        case 2: observed { card[keyPath: paths.tags].append(number) }
        case 3: root[keyPath: paths.child] = number < 3 ? nil : others[number % 2]
        case 4: root[keyPath: paths.parent] = number < 5 ? nil : outsider
        case 5: outsider[keyPath: paths.title] = "\(number)"
        default: card[keyPath: paths.title] += "x"
        }
      }
      return try (0..<80).flatMap { _ in
        switch random(below: 8) {
        case 0: undo.undo()
        case 1: undo.redo()
        case 2: withBatchedChanges { for _ in 0..<3 { write() } }
        default: write()
        }
        return try recorder.take() + [json(root)]
      }
    }
  }
#endif
