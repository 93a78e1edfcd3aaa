import KVOKit
import Testing

private final class Owner {}

/// Its `==` compares only the id.
private struct Entry: Equatable {
  var id: Int = 0
  var amount: Int = 2
  var category: String = ""

  static func == (lhs: Entry, rhs: Entry) -> Bool { lhs.id == rhs.id }
}

/// Not `Equatable`.
private struct Level<Extra> {
  var number: Int
  var extra: Extra
}

private final class Cell<Value>: KeyValueObservable {
  @Observed var value: Value

  init(_ value: Value) {
    self.value = value
  }
}

private final class Ledger: KeyValueObservable {
  @Observed var entry: Entry = Entry()
  @Observed var entries: [Entry] = [Entry(id: 0), Entry(id: 1)]
  @Observed var cells: [Cell<Int>] = [Cell(2)]
  @Observed var raw: Int = 0
  let owner: Owner = Owner()

  var amount: Int? {
    get { entries.first?.amount }
    set { entries[0].amount = newValue ?? 0 }
  }
  var clamped: Level<Int> {
    get { Level(number: raw, extra: 0) }
    set { raw = min(newValue.number, 10) }
  }
  var clampedWithOwner: Level<Owner> {
    get { Level(number: raw, extra: owner) }
    set { raw = min(newValue.number, 10) }
  }
  var withNewOwner: Level<Owner> {
    get { Level(number: entry.amount, extra: Owner()) }
    set { entry.amount = newValue.number }
  }
  var action: () -> Int { { [raw] in raw + self.entry.id } }
  var withSelf: Level<Ledger> { Level(number: raw, extra: self) }
}

private func parse(_ text: String) throws -> Int {
  guard let number = Int(text) else { throw Failure() }
  return number
}

/// Bindings of a value that is only a part of what is stored, or is computed from it.
struct BindingPartsTests {
  @Test(arguments: ["-", "+2", "007"])
  func aWriteThatLeavesTheBoundValueAloneKeepsWhatWasTyped(text: String) {
    let (ledger, fields) = (Ledger(), (0..<4).map { _ in Cell("") })
    let paths: [ReferenceWritableKeyPath<Ledger, Int>] = [\.entry.amount, \.entries[1].amount, \.cells[0].value]
    let bindings =
      zip(paths, fields).map { ledger.bindBothWays($0, to: $1, \.value, transform: { "\($0)" }, reverse: parse) } + [
        ledger.bindBothWays(\.amount, to: fields[3], \.value, transform: { "\($0 ?? 0)" }, reverse: { try parse($0) })
      ]
    for field in fields { field.value = text }
    ledger.entry.category = "Food"
    ledger.entries.append(Entry(id: 2))
    ledger.cells.append(Cell(0))
    #expect(fields.map(\.value) == [text, text, text, text])
    (ledger.entry.amount, ledger.entries[1].amount, ledger.cells[0], ledger.amount) = (3, 4, Cell(5), 6)
    #expect(fields.map(\.value) == ["3", "4", "5", "6"])
    checkInvariants([ledger])
    extendLifetime(bindings)
  }

  @Test(.disabled(if: isFallback)) func assigningTheObservedPropertyItselfIsAlwaysCopied() {
    let (ledger, field) = (Ledger(), Cell(""))
    let binding = ledger.bindBothWays(\.cells[0].value, to: field, \.value, transform: { "\($0)" }, reverse: parse)
    field.value = "-"
    ledger.cells[0].value = 2
    #expect(field.value == "2")
    field.value = "-"
    ledger.cells[0] = Cell(2)
    #expect(field.value == "2")
    binding.invalidate()
  }

  @Test func aChangeThatEqualityLeavesOutIsCopiedAndAnUnchangedValueIsNot() {
    let (ledger, copy) = (Ledger(), Cell(Entry()))
    let binding = ledger.bind(\.entries[0], to: copy, \.value)
    let heard = Transcript(copy, \.value.amount)
    ledger.entries[1].amount = 8
    ledger.entries[0].amount = 9
    #expect(heard.take() == ["2→9"])
    binding.invalidate()
  }

  @Test(.disabled(if: isFallback)) func aWriteToASiblingFieldDoesNotMakeAnEarlierWriteTheLatest() {
    let (account, cell) = (Account(), Cell(0))
    let binding = account.bindBothWays(\.limits.daily, to: cell, \.value)
    withBatchedChanges { (account.limits.daily, cell.value, account.limits.monthly) = (1, 2, 9) }
    #expect([account.limits.daily, cell.value, account.limits.monthly] == [2, 2, 9])
    withBatchedChanges { (account.limits.monthly, cell.value, account.limits.daily) = (8, 3, 4) }
    #expect([account.limits.daily, cell.value, account.limits.monthly] == [4, 4, 8])
    binding.invalidate()
    #expect(account.observationInfo.observerCount == 0)
  }

  @Test func aSubscriptIsNotReadInTheMiddleOfABatch() {
    let (ledger, cell) = (Ledger(), Cell(0))
    let binding = ledger.bindBothWays(\.entries[1].amount, to: cell, \.value)
    withBatchedChanges {
      ledger.entries = []
      ledger.entries = [Entry(), Entry(amount: 7)]
    }
    #expect(cell.value == 7)
    binding.invalidate()
  }

  @Test func aSettersCorrectionIsCarriedBackWithoutEquatable() {
    let (ledger, other) = (Ledger(), Ledger())
    let (plain, owned) = (Cell(ledger.clamped), Cell(other.clampedWithOwner))
    let bindings = [
      plain.bindBothWays(\.value, to: ledger, \.clamped), owned.bindBothWays(\.value, to: other, \.clampedWithOwner),
    ]
    (plain.value.number, owned.value.number) = (99, 99)
    #expect([plain.value.number, ledger.raw, owned.value.number, other.raw] == [10, 10, 10, 10])
    extendLifetime(bindings)
  }

  @Test func anObjectThatAGetterMakesAnewIsNeitherACorrectionNorALaterWrite() {
    let (ledger, field) = (Ledger(), Cell(""))
    let binding = ledger.bindBothWays(
      \.withNewOwner, to: field, \.value, transform: { "\($0.number)" },
      reverse: { Level(number: try parse($0), extra: Owner()) })
    field.value = "007"
    #expect(field.value == "007" && ledger.entry.amount == 7)
    withBatchedChanges { (field.value, ledger.entry.category) = ("8", "Food") }
    #expect(field.value == "8" && ledger.entry.amount == 8)
    binding.invalidate()
  }

  @Test func aComputedValueThatHoldsItsSourceIsNotRetained() {
    var ledger: Ledger? = Ledger()
    let cell = Cell(0)
    let binding = [
      ledger?.bind(\.withSelf, to: cell, \.value) { $0.number }, ledger?.bind(\.action, to: cell, \.value) { $0() },
    ]
    ledger?.raw = 1
    weak let dead = ledger.take()
    #expect(dead == nil && cell.value == 1)
    extendLifetime(binding)
  }

  @Test(.disabled(if: isFallback)) func aFieldThatIsAnObjectIsComparedByIdentity() {
    let (model, field) = (Cell(Level(number: 0, extra: Owner())), Cell(""))
    let binding = model.bindBothWays(
      \.value.extra, to: field, \.value, transform: { _ in "owner" }, reverse: { _ in throw Failure() })
    field.value = "ow"
    model.value.number = 1
    #expect(field.value == "ow")
    model.value.extra = Owner()
    #expect(field.value == "owner")
    binding.invalidate()
  }

  @Test(.disabled(if: isFallback)) func aRingThatNamesOneObservedPropertyInTwoWaysIsAFeedbackLoop() {
    let (outer, other) = (Cell(Cell(0)), Cell(0))
    var bindings = [outer.bind(\.value.value, to: other, \.value)]
    let diagnostics = Diagnostics.capture { bindings.append(other.bind(\.value, to: outer.value, \.value)) }
    #expect(diagnostics.map(\.kind) == [.runawayLoop])
    extendLifetime(bindings)
  }

  @Test func aRingThroughOtherKeyPathsSettlesOnceTheValueStopsChanging() {
    let (one, other) = (Ledger(), Ledger())
    let bindings = [
      one.bind(\.clamped.number, to: other, \.raw), other.bind(\.clamped.number, to: one, \.raw),
    ]
    #expect(Diagnostics.capture { one.raw = 1 } == [] && [one.raw, other.raw] == [1, 1])
    extendLifetime(bindings)
  }
}
