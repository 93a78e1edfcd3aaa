#if Macros
  import KVOKitMacros
  import Testing

  @KeyValueObservable
  private class Note {
    var level = 0 { didSet { level = min(level, 10) } }
    var title = "" { didSet { revision += 1 } }
    var body = "" { willSet { revision += 1 } }
    var recent: [Int] = [] { didSet { if recent.count > 2 { recent.removeFirst() } } }
    weak var next: Note? { didSet { if next === self { next = oldValue } } }
    var revision = 0
  }

  @KeyValueObservable
  private final class Shout: Note {
    override var title: String { didSet { title = title.uppercased() } }
  }

  @KeyValueObservable
  private final class SelfWatching {
    let recorder = Recorder()
    var level = 0 { didSet { level = 0 } }

    init() {
      recorder.watch(self, \.level)
      level = 5
    }
  }

  @KeyValueObservable
  private final class Lists {
    var assigned = [2] { didSet { self.assigned = assigned.sorted() } }
    var sorted = [2] { didSet { sorted.sort() } }
    var swapped = [2] { didSet { _ = swapped.partition { $0 > 1 } } }
    var passed = [2] { didSet { order(&passed) } }
    var read = [2] { didSet { if read != [] { total = read.reduce(0, +) } } }
    var total = 0

    private func order(_ list: inout [Int]) { list.sort() }
  }

  struct DidSetTests {
    @Test func observersHearOnlyTheResult() {
      let (note, recorder) = (Note(), Recorder())
      note.level = 99
      #expect(note.level == 10)
      note.level = 1
      recorder.watch(note, \.level)
      note.level = 99
      note.level -= 3
      note.level *= 2
      #expect(recorder.take() == ["1→10", "10→7", "7→10"])
    }

    @Test func aHandlerSeesWhatTheObserversDerived() {
      let note = Note()
      var seen: [Int] = []
      let observation = note.observe(keyPaths: [\.title, \.body]) { note, _, _ in seen.append(note.revision) }
      note.title = "Tea"
      note.body = "Green"
      #expect(seen == [1, 2])
      observation.invalidate()
    }

    @Test func aWriteAndItsObserversAreOneUndoStep() {
      let note = Note()
      let history = UndoHistory(of: note)
      note.level = 99
      history.undo()
      #expect(note.level == 0 && !history.canUndo)
      note.title = "Tea"
      history.undo()
      #expect(note.title == "" && note.revision == 0 && !history.canUndo)
      history.redo()
      #expect(note.title == "Tea" && note.revision == 1)
    }

    @Test func aProxyEditThatDidSetCorrectsIsOneStep() {
      let (note, recorder) = (Note(), Recorder())
      note.recent = [1, 2]
      let history = UndoHistory(of: note)
      var seen: [[Int]] = []
      let observation = note.onChange(of: \.recent) { _, new in seen.append(new) }
      recorder.watch(note, \.recent)
      note.mutableArrayValue(for: \.recent).append(3)
      #expect(seen == [[2, 3]])
      #expect(recorder.take() == ["[1, 2]→[2, 3]"])
      history.undo()
      #expect(note.recent == [1, 2] && !history.canUndo)
      observation.invalidate()
    }

    @Test func aProxyEditStaysOneUnlessDidSetWritesTheCollection() {
      let (lists, recorder) = (Lists(), Recorder())
      for keyPath in [\Lists.assigned, \.sorted, \.swapped, \.passed, \.read] {
        recorder.watch(lists, keyPath)
        lists.mutableArrayValue(for: keyPath).append(1)
      }
      #expect(recorder.take() == Array(repeating: "[2]→[1, 2]", count: 4) + ["insertion _→[1]"])
      #expect(lists.total == 3)
    }

    @Test func aWeakPropertyMayRefuseAValue() {
      let (note, other) = (Note(), Note())
      note.next = other
      note.next = note
      #expect(note.next === other)
    }

    @Test func theObserverOfAnOverrideIsPartOfTheWriteToo() {
      let (note, recorder): (Note, Recorder) = (Shout(), Recorder())
      let history = UndoHistory(of: note)
      recorder.watch(note, \.title)
      note.title = "tea"
      #expect(recorder.take() == ["→TEA"])
      history.undo()
      #expect(note.title == "" && note.revision == 0)
    }

    @Test func anInitialiserSkipsDidSetButNotifies() {
      let model = SelfWatching()
      #expect(model.level == 5 && model.recorder.take() == ["0→5"])
    }

    @Test func whatADidSetReadsIsNoInputOfTheEffectThatWrote() {
      let (source, note) = (Note(), Note())
      let effect = trackEffect { note.level = source.revision }
      note.level = 4
      #expect(note.level == 4)
      source.revision = 12
      #expect(note.level == 10)
      effect.invalidate()
    }

    @Test func aBindingEndsOnTheCorrectedValue() {
      let (source, note) = (Note(), Note())
      let binding = source.bindBothWays(\.revision, to: note, \.level)
      source.revision = 99
      #expect(note.level == 10 && source.revision == 10)
      binding.invalidate()
    }
  }
#endif
