import KVOKit
import Testing

private class Shape: KeyValueObservable {
  @Observed var width = 1.0
  @Observed var height = 1.0
  @Observed var owner: Person?
  @ObservedManually var scale = 1.0
  var offset = 0.0
  @Computed({ (shape: Shape) in shape.width * shape.height * shape.scale + shape.offset }) var area: Double
  @Computed(\Shape.owner) var cachedOwner: Person?
  @Computed({ (shape: Shape) in [shape.owner] }) var owners: [Person?]
  @Computed({ (shape: Shape) in shape.offset }) var unobservable: Double
}

private final class Box: Shape {
  @Observed var depth = 2.0
  @Computed({ (box: Box) in box.area * box.depth }) var volume: Double
}

private final class Stack<Element>: KeyValueObservable {
  @Observed var elements: [Element] = []
  @Computed({ (stack: Stack) in stack.elements.last }) var top: Element?
}

@MainActor private final class Screen: KeyValueObservable {
  @Observed var count = 0
  @Computed({ (screen: Screen) in "\(screen.count) items" }) var title: String
}

private final class Loop: KeyValueObservable {
  @Observed var isClosed = false
  @Observed var start = 1
  @Computed({ (loop: Loop) in loop.isClosed ? loop.second : loop.start }) var first: Int
  @Computed({ (loop: Loop) in loop.first + 1 }) var second: Int
}

private final class Tally: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var left = 0
  @ObservedAtomic var right = 0
  @Computed({ (tally: Tally) in [tally.left, tally.right] }) var both: [Int]
  @Computed({ (tally: Tally) in tally.both.reduce(0, +) }) var total: Int
}

struct ComputedTests {
  @Test func aReadIsCurrentInABatchInABracketAndInEveryHandler() {
    let shape = Shape()
    var seen: [Double] = []
    let observation = shape.observe(\.width, options: .prior) { shape, _ in seen.append(shape.area) }
    let area = Transcript(shape, \.area)
    shape.width = 2
    withBatchedChanges {
      shape.width = 3
      seen.append(shape.area)
      shape.withChange(of: \.scale) {
        shape.scale = 2
        seen.append(shape.area)
      }
    }
    #expect(seen == [1, 2, 2, 3, 6, 6])
    #expect(area.take() == ["1.0→2.0", "2.0→6.0"])
    observation.invalidate()
  }

  @Test func anEffectWaitsForABracketBehindAValueThatNobodyHasReadSince() {
    final class Span: KeyValueObservable {
      @Observed var label = ""
      @Observed var ends = [0, 1]
      @Computed({ (range: Span) in range.ends[1] - range.ends[0] }) var length: Int
      @Computed({ (range: Span) in "\(range.length)" }) var text: String
    }
    let (range, runs) = (Span(), Log<String>())
    let effect = trackEffect { runs.add(range.label + range.text) }
    range.withChange(of: \.ends) {
      range.ends[0] = 10
      range.label = "length "
      range.ends[1] = 12
    }
    #expect(runs.take() == ["1", "length 2"])
    extendLifetime(effect)
  }

  @Test func anotherInputMayBeWrittenInsideTheBracketOfAnAnnouncedOne() {
    final class Dial: KeyValueObservable {
      var raw = 0
      var level: Int {
        accessValue(for: \.level)
        return raw
      }
      @Observed var offset = 0
      @Computed({ (dial: Dial) in dial.level + dial.offset }) var total: Int
      @Computed({ (dial: Dial) in dial.total * 2 }) var double: Int
    }
    let dial = Dial()
    let (totals, doubles, runs) = (Transcript(dial, \.total), Transcript(dial, \.double), Log<Int>())
    let effect = trackEffect { runs.add(dial.total) }
    var lateEffect: KeyValueObservation?
    dial.withChange(of: \.level) {
      (dial.raw, dial.offset) = (1, 1)
      lateEffect = trackEffect { runs.add(-dial.double) }
      dial.raw = 2
    }
    #expect(totals.take() == ["0→3"] && doubles.take() == ["0→6"])
    #expect(runs.take() == [0, -4, 3, -6])
    extendLifetime((effect, lateEffect))
  }

  @Test func anEqualResultIsNoChange() {
    let (shape, ada) = (Shape(), Person())
    shape.owner = ada
    let (area, owner, owners) = (
      Transcript(shape, \.area), Transcript(shape, \.cachedOwner), Transcript(shape, \.owners)
    )
    withBatchedChanges { (shape.width, shape.height) = (2, 0.5) }
    shape.owner = ada
    #expect(area.take() == [] && owner.take() == [])
    #expect(owners.take().count == 1, "An array of objects cannot be compared")
    shape.width = .nan
    shape.height = 3
    shape.owner = Person()
    #expect(area.take() == ["1.0→nan"] && owner.take().count == 1)
  }

  @Test func aValueThatIsBackWhereItWasByTheEndOfABatchIsNoChange() {
    let box = Box()
    let (area, volume) = (Transcript(box, \.area), Transcript(box, \.volume, [.new]))
    withBatchedChanges {
      box.width = 5
      #expect(box.volume == 10)
      box.width = 1
    }
    #expect(area.take() == [] && volume.take() == [])
  }

  @Test(arguments: [false, true])
  func norIsOneWhoseInputABatchDoesNotMerge(isAtomic: Bool) {
    final class Gauge: KeyValueObservable {
      @ObservedAtomic var atomic = 0
      @ObservedManually var manual = 0
      @Observed var offset = 0
      @Computed({ (gauge: Gauge) in gauge.atomic + gauge.manual + gauge.offset }) var level: Int
      @Computed({ (gauge: Gauge) in gauge.level * 2 }) var doubled: Int
    }
    let gauge = Gauge()
    let transcripts = [Transcript(gauge, \.level), Transcript(gauge, \.doubled)]
    withBatchedChanges {
      gauge.atomic = 1
      #expect(gauge.doubled == 2)
    }
    #expect(transcripts.map { $0.take() } == [["0→1"], ["0→2"]])
    for _ in 0..<2 {
      withBatchedChanges {
        for level in [2, 3] {
          if isAtomic { gauge.atomic += 1 } else { gauge.manual += 1 }
          #expect(gauge.doubled == 2 * level)
        }
        gauge.offset -= 2
      }
      #expect(transcripts.map { $0.take() } == [[], []])
    }
    checkInvariants([gauge])
  }

  @Test func norIsOneThatWasFirstReadInAnEarlierBatch() {
    let box = Box()
    withBatchedChanges {
      #expect(box.volume == 2)
      box.width = 3
    }
    let volume = Transcript(box, \.volume)
    withBatchedChanges {
      box.width = 5
      #expect(box.volume == 10)
      box.width = 3
    }
    #expect(volume.take() == [])
  }

  @Test(arguments: [false, true], 0..<4)
  func aResultThatWasReplacedInTheMiddleOfAChangeDoesNotOutliveIt(isObserved: Bool, change: Int) {
    final class Shelf: KeyValueObservable {
      @Observed var plain: Census.Member?
      @ObservedAtomic var atomic: Census.Member?
      @Computed({ (shelf: Shelf) in shelf.plain ?? shelf.atomic }) var item: Census.Member?
    }
    let (shelf, census) = (Shelf(), Census())
    if change == 0 { shelf.atomic = census.member() } else { shelf.plain = census.member() }
    let observer = isObserved ? shelf.observe(\.item, options: []) { _, _ in } : nil
    #expect(shelf.item != nil)
    func clearAndRead() {
      if change == 0 { shelf.atomic = nil } else if change < 3 { shelf.plain = nil }
      #expect(shelf.item == nil)
    }
    if change == 3 { shelf.plain = nil }
    if change == 2 { shelf.withChange(of: \.plain, clearAndRead) } else { withBatchedChanges(clearAndRead) }
    #expect(census.living == 0)
    extendLifetime((shelf, observer))
  }

  @Test func norIsOneThatIsBackByTheEndOfAnotherInputsBracket() {
    let shape = Shape()
    let holder = FormulaCell { Int(shape.area) }
    let transcripts = [
      Transcript(shape, \.area), Transcript(shape, \.area, .old), Transcript(shape, \.area.magnitude),
      Transcript(holder, \.value),
    ]
    var effects: [Double] = []
    let effect = trackEffect { effects.append(shape.area) }
    shape.withChange(of: \.width) {
      shape.height = 2
      shape.height = 1
    }
    #expect(transcripts.allSatisfy { $0.take().isEmpty } && effects == [1])
    shape.withChange(of: \.width) { shape.height = 3 }
    #expect(transcripts.flatMap { $0.take() } == ["1.0→3.0", "1.0→_", "1.0→3.0", "1→3"] && effects == [1, 3])
    effect.invalidate()
  }

  @MainActor @Test func itWorksInSubclassesGenericClassesAndOnTheMainActor() {
    let (box, stack, screen) = (Box(), Stack<Int>(), Screen())
    let heard = [Transcript(box, \.volume), Transcript(stack, \.top), Transcript(screen, \.title)]
    box.width = 3
    stack.elements = [1]
    stack.elements = [0, 1]
    screen.count = 2
    #expect(heard.map { $0.take() } == [["2.0→6.0"], ["nil→1"], ["0 items→2 items"]])
  }

  @Test func announcingItRunsTheFormulaAgain() {
    let box = Box()
    let volume = Transcript(box, \.volume)
    box.withChange(of: \.area) { box.offset = 1 }
    #expect(volume.take() == ["2.0→4.0"])
  }

  @Test func itsInputsNeitherKeepItNorCountItUntilItIsObserved() {
    let source = FormulaCell()
    var reader: FormulaCell? = FormulaCell { source.stored }
    weak let weakReader = reader
    _ = reader?.value
    #expect(source.observationInfo.observerCount == 0)
    let transcript = Transcript(reader!, \.value)
    #expect(source.observationInfo.observerCount == 1)
    reader = nil
    source.stored = 1
    #expect(weakReader == nil && transcript.observation?.isActive == false)
    #expect(source.observationInfo.observerCount == 0)
  }

  @Test func inspectionShowsItAndWhatItReads() {
    let shape = Shape()
    let area = Transcript(shape, \.area)
    #expect(shape.observationInfo.description.contains("  area: cached\n    derived [.old, .new]"))
    #expect(shape.observationInfo.description.contains("  width: observed path\n    through a cached value"))
    let mermaid = ObservationGraph(of: [shape]).mermaid
    #expect(mermaid.contains("property0_0 ==> property0_4") && mermaid.contains("property0_4 -.-> observation0"))
    #expect(!mermaid.contains("property0_0 -.->"))
    extendLifetime(area)
  }

  @Test func theGraphLinksCachedValuesAcrossObjectsAndInASubclass() {
    let (box, source) = (Box(), FormulaCell())
    let reader = FormulaCell { Int(box.volume) + source.stored }
    let effect = trackEffect { _ = reader.value }
    #expect(box.observationInfo.description.contains("  volume: cached\n    through a cached value"))
    #expect([box.observationInfo.observerCount, source.observationInfo.observerCount] == [1, 1])
    let lines = ObservationGraph(of: [box, reader]).mermaid.split(separator: "\n").map { $0.drop { $0 == " " } }
    func node(_ name: String) -> Substring { lines.first { $0.hasSuffix("[\"\(name)\"]") }?.prefix { $0 != "[" } ?? "" }
    for (input, cache) in [("width", "area"), ("area", "volume"), ("depth", "volume"), ("volume", "value")] {
      let arrow: Substring = "\(node(input)) ==> \(node(cache))"
      #expect(lines.contains(arrow))
    }
    #expect(lines.filter { $0.contains("-.->") } == ["\(node("value")) -.-> observation0"])
    effect.invalidate()
  }

  @Test func aFormulaThatReadsNothingObservableIsReported() {
    let diagnostics = Diagnostics.capture { _ = (Shape().unobservable, Shape().unobservable) }
    #expect(diagnostics.map(\.kind) == [.notObservable])
    #expect(diagnostics.first?.message.hasPrefix("Shape.unobservable") == true)
  }

  @Test func aCycleIsReportedAndRecoveredFrom() {
    let loop = Loop()
    let second = Transcript(loop, \.second)
    let diagnostics = Diagnostics.capture { loop.isClosed = true }
    #expect(Set(diagnostics.map(\.kind)) == [.dependencyCycle])
    #expect(diagnostics.first?.message.contains("Loop.second → Loop.first → Loop.second") == true)
    let recovery = Diagnostics.capture {
      loop.isClosed = false
      loop.start = 10
    }
    #expect(recovery == [] && (loop.first, loop.second) == (10, 11))
    #expect(second.take().last?.hasSuffix("→11") == true)
  }

  /// In a process of its own, since the handler is global.
  @Test func whatTheHandlerOfADiagnosticReadsIsNoInput() async {
    await #expect(processExitsWith: .success) {
      let (counter, shape, loop) = (Counter(), Shape(), Loop())
      Diagnostics.handler = { _ in counter.other = counter.count + 1 }
      let transcripts = (Transcript(shape, \.unobservable), Transcript(loop, \.second))
      loop.isClosed = true
      #expect(counter.other == 1 && counter.observationInfo.observerCount == 0)
      extendLifetime(transcripts)
    }
  }

  @Test func aCycleThroughNestedFormulasIsNamedInOrderWithoutItsReader() {
    final class Ring: KeyValueObservable {
      @Observed var start = 0
      @Computed({ (ring: Ring) in ring.start + ring.a }) var reader: Int
      @Computed({ (ring: Ring) in ring.b }) var a: Int
      @Computed({ (ring: Ring) in ring.start + ring.c }) var b: Int
      @Computed({ (ring: Ring) in ring.d }) var c: Int
      @Computed({ (ring: Ring) in ring.start == 0 ? 0 : ring.a }) var d: Int
    }
    let ring = Ring()
    #expect(ring.reader == 0)
    ring.start = 1
    let message = Diagnostics.capture { _ = ring.reader }.first?.message ?? ""
    #expect(message.contains(": Ring.a → Ring.b → Ring.c → Ring.d → Ring.a."))
  }

  @Test func aReaderOfACycleWhoseObjectHasDiedRunsAgain() {
    final class Reader: KeyValueObservable {
      var loop: Loop? = Loop()
      @Observed var offset = 0
      @Computed({ (reader: Reader) in reader.offset + (reader.loop == nil ? -1 : 0 * reader.loop!.first) }) var value:
        Int
    }
    let reader = Reader()
    #expect(reader.value == 0)
    reader.loop?.isClosed = true
    #expect(Diagnostics.capture { _ = reader.value }.first?.kind == .dependencyCycle)
    reader.loop = nil
    #expect(reader.value == -1)
    checkInvariants([reader])
  }

  @Test func aCycleWithNoEarlierValueTraps() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let loop = Loop()
      loop.isClosed = true
      _ = loop.first
    }
    #expect(standardError(of: result).contains("Loop.first → Loop.second → Loop.first"))
  }

  @Test func threadsThatReadAtOnceRunEachFormulaOnce() {
    let source = FormulaCell()
    let first = FormulaCell { source.stored + 1 }
    let second = FormulaCell { first.value + 1 }
    for round in 1...50 {
      source.stored = round
      runTogether(threads: 3) { [cells = Smuggled(value: [first, second])] thread in
        #expect(cells.value[thread % 2].value == round + 1 + thread % 2)
      }
    }
    #expect((first.evaluations, second.evaluations) == (50, 50))
  }

  @Test func overAtomicInputsEachThreadReadsItsOwnWritesAndObserversEndOnTheLast() {
    let (tally, heard, effects) = (Tally(), Log<KeyValueChange<Int>>(), Log<Int>())
    let observations = [
      tally.observe(\.total, options: [.old, .new]) { heard.add($1) }, trackEffect { effects.add(tally.total) },
    ]
    runTogether(threads: 4) { thread in
      for round in 1...500 {
        tally.withLock(thread.isMultiple(of: 2) ? \.$left : \.$right) { $0 += 1 }
        #expect(tally.both[thread % 2] >= round && tally.total >= round)
      }
    }
    let changes = heard.entries
    #expect(changes.map(\.oldValue) == [0] + changes.dropLast().map(\.newValue))
    #expect(changes.last?.newValue == 2_000 && effects.entries.last == 2_000)
    extendLifetime(observations)
  }
}
