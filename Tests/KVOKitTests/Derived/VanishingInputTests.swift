import KVOKit
import Testing

private final class Tally: KeyValueObservable {
  @Observed var open = 0
}

private final class File: KeyValueObservable {
  @Observed var name: String
  @Observed var size = 1
  @ObservedWeak var folder: Folder?
  var onDeinit: (File) -> Void = { _ in }

  init(_ name: String, onDeinit: @escaping (File) -> Void = { _ in }) {
    (self.name, self.onDeinit) = (name, onDeinit)
  }

  deinit { onDeinit(self) }
}

private final class Folder: KeyValueObservable {
  let tally = Tally()
  var runs = 0
  @Observed var files: [File] = []
  @Observed var folders: [Folder] = []
  @Observed var scale = 1
  @Arranged(\Folder.files, sortedBy: { folder, file in folder.counting(file.name) }) var visible: [File]
  @Aggregated(\Folder.visible, sumOf: \.size) var size: Int
  @Aggregated(\Folder.files, sumOf: { $0.size * ($0.folder?.scale ?? 0) }) var scaledSize: Int
  @Aggregated(\Folder.folders[0].files, sumOf: \.size) var sizeOfFirst: Int
  @Aggregated(\Folder.folders, sumOf: { (child: Folder) -> Int in child.scale + child.depth }) var depth: Int
  @Computed({ (folder: Folder) in "\(folder.tally.open) open, \(folder.visible.count) shown" }) var status: String

  private func counting(_ name: String) -> String {
    runs += 1
    return name
  }
}

/// An input may go away without a write, and take a `deinit` with it.
struct VanishingInputTests {
  private let folder = Folder()

  // MARK: - A deinit

  @Test func aDeinitMayReadItsOwnPropertiesAndTheValueThatLetItGo() {
    var heard: [String] = []
    folder.files = ["a", "b"].map { File($0) { [weak folder] in heard.append("\($0.name) \(folder?.size ?? -1)") } }
    _ = folder.visible
    let diagnostics = Diagnostics.capture {
      withBatchedChanges {
        folder.files.removeLast()
        #expect(folder.size == 1)
      }
    }
    #expect(heard == ["b 1"] && diagnostics == [])
  }

  @Test func whatADeinitWritesIsInTheReadThatCausedIt() {
    folder.files = (0..<2).map { _ in File("") { [tally = folder.tally] _ in tally.open -= 1 } }
    folder.tally.open = 2
    #expect(folder.status == "2 open, 2 shown")
    withBatchedChanges {
      folder.files = [folder.files[0]]
      #expect(folder.status == "1 open, 1 shown")
    }
    let status = Transcript(folder, \.status, [.new])
    folder.files = []
    #expect(status.take().last == "_→0 open, 0 shown")
  }

  @Test func whatTheDeinitOfAFormerResultReadsIsNoInput() {
    final class Opener: KeyValueObservable {
      let tally = Tally()
      @Observed var name = "a"
      @Computed({ (opener: Opener) in File(opener.name) { [tally = opener.tally] _ in _ = tally.open } }) var file: File
    }
    let opener = Opener()
    var runs = 0
    let effect = trackEffect { runs += opener.file.name.count }
    opener.name = "b"
    opener.tally.open = 1
    #expect(runs == 2)
    effect.invalidate()
  }

  // MARK: - Elements that have left

  @Test(arguments: [false, true])
  func anElementIsReleasedByTheEndOfTheTurnWithoutAClosureBeingRun(usesProxy: Bool) {
    folder.files = [File("a"), File("b")]
    weak let removed = folder.files[1]
    _ = folder.size
    folder.runs = 0
    withBatchedChanges {
      folder.files[1].name = "c"
      if usesProxy { folder.mutableArrayValue(for: \.files)[1] = File("d") } else { folder.files[1] = File("d") }
    }
    #expect(removed == nil && folder.runs == 0)
    #expect(folder.visible.map(\.name) == ["a", "d"] && folder.size == 2 && folder.runs == 1)
  }

  @Test func aSourceThatCanNoLongerBeReadIsNotRead() {
    folder.folders = [Folder()]
    folder.folders[0].files = [File("a")]
    weak let file = folder.folders[0].files[0]
    #expect(folder.sizeOfFirst == 1)
    folder.folders = []
    #expect(file == nil)
    folder.folders = [Folder()]
    #expect(folder.sizeOfFirst == 0)
  }

  @Test func elementsOfADictionaryKeepTheirOrderThroughManyWritesThatNobodyReads() {
    final class Index: KeyValueObservable {
      @Observed var files: [Int: File] = [:]
      @Arranged(\Index.files.values, where: { _, file in file.size > 0 }) var visible: [File]
    }
    let index = Index()
    for number in 0..<20 {
      index.files[number] = File("\(number)")
      _ = index.visible
    }
    for number in 20..<60 { index.files[number] = File("later") }
    #expect(index.visible.prefix(20).map(\.name) == (0..<20).map { "\($0)" } && index.visible.count == 60)
  }

  @Test func aSectionStaysTheSameObjectWhenItsOnlyElementIsReplacedUnread() {
    final class List: KeyValueObservable {
      @Observed var files = [File("a")]
      @Sectioned(\List.files, by: { _, file in file.size }) var sections: [LiveSection<Int, File>]
    }
    let list = List()
    let section = list.sections[0]
    weak let former = list.files[0]
    list.files = [File("b")]
    #expect(former == nil && list.sections == [section] && section.elements.map(\.name) == ["b"])
  }

  // MARK: - Weak targets and temporary objects

  @Test func aValueFollowsTheDeathOfAWeakTargetThroughOtherValues() {
    var owner: Folder? = Folder()
    folder.files = (0..<3).map { _ in File("") }
    for file in folder.files { file.folder = owner }
    let (exists, total) = (
      FormulaCell { [folder] in folder.files[0].folder == nil ? 0 : 1 }, FormulaCell { [folder] in folder.scaledSize }
    )
    let both = FormulaCell { 10 * exists.value + total.value }
    #expect(both.value == 13 && both.value == 13 && both.evaluations == 1)
    owner = nil
    #expect(both.value == 0 && both.value == 0 && both.evaluations == 2)
  }

  @Test func aTargetIsGoneInItsOwnDeinit() {
    final class Pointer: KeyValueObservable {
      @ObservedWeak var file: File?
      @Computed({ (pointer: Pointer) in pointer.file?.name ?? "none" }) var label: String
    }
    let pointer = Pointer()
    var seen: String?
    var file: File? = File("a") { _ in seen = pointer.label }
    pointer.file = file
    #expect(pointer.label == "a")
    file = nil
    #expect(seen == "none")
  }

  @Test func whatATemporaryObjectsCachedValueReadIsAnInputOfEveryKindOfReader() {
    let source = FormulaCell(1)
    func throughTemporary() -> Int { FormulaCell { FormulaCell { source.stored * 2 }.value }.value }
    let cell = FormulaCell(throughTemporary)
    var (effect, tracked): ([Int], [Int]) = ([], [])
    let observations = [
      trackEffect { effect.append(throughTemporary()) }, trackChanges(of: throughTemporary) { tracked.append($1) },
    ]
    #expect(cell.value == 2 && cell.value == 2 && cell.evaluations == 1)
    source.stored = 5
    source.stored = 6
    #expect(cell.value == 12 && effect == [2, 10, 12] && tracked == [10, 12])
    extendLifetime(observations)
  }

  // MARK: - Depth

  @Test func aBranchThatIsNotTakenIsNeverRunAtAnyDepth() async {
    await onSmallStack {
      let source = FormulaCell(7)
      let excluded = FormulaCell { 7 / source.stored }
      var cells = [FormulaCell { source.stored == 0 ? 0 : excluded.value }]
      for _ in 0..<2_000 {
        cells.append(FormulaCell { [unowned previous = cells[cells.count - 1]] in source.stored * 0 + previous.value })
      }
      // Not even the first read needs the chain to be read from the front.
      #expect(cells[2_000].value == 1)
      source.stored = 0
      #expect(cells[2_000].value == 0 && excluded.evaluations == 1)
    }
  }

  @Test func nestedAggregatesNeedNoDeepStack() async {
    await onSmallStack {
      var folders = (0..<1_000).map { _ in Folder() }
      for (parent, child) in zip(folders.dropFirst(), folders) { parent.folders = [child] }
      #expect(folders[999].depth == 999)
      folders[0].scale = 2
      #expect(folders[999].depth == 1_000)
      while folders.popLast() != nil {}
    }
  }

  @Test func appendsThatNobodyReadsDoNotCopyTheSourceAndWhatLeavesLaterIsReleased() {
    final class List: KeyValueObservable {
      @Observed var people = [Person("Ada")]
      @Mapped(\List.people, { _, person in person.age }) var ages: [Int]
    }
    let list = List()
    weak let first: Person? = list.people[0]
    #expect(list.ages.count == 1)
    var (address, moves) = (0, 0)
    for _ in 0..<500 {
      list.people.append(Person("Bea"))
      let present = list.people.withUnsafeBytes { Int(bitPattern: $0.baseAddress) }
      if exchange(&address, with: present) != present { moves += 1 }
    }
    #expect(moves < 20)
    list.people.removeFirst()
    #expect(first == nil && list.ages.count == 500)
  }
}
