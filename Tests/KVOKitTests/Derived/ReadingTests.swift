import Foundation
import KVOKit
import Testing

private class Base: KeyValueObservable {}

private final class Settings: Base, Encodable {
  final class Profile: KeyValueObservable, Encodable {
    @Observed var name = ""
  }

  @Observed var volume = 1
  @Observed var recent: [Int] = []
  @ObservedManually var progress = 0
  @ObservedAtomic var hits = 0
  @ObservedWeak var guest: Profile?
  @Observed var profile = Profile()

  var json: String {
    let encoder = JSONEncoder()
    encoder.outputFormatting = .sortedKeys
    return String(decoding: (try? encoder.encode(self)) ?? Data(), as: UTF8.self)
  }
}

/// What counts as a read, and what a read gives.
struct ReadingTests {
  private let settings = Settings()

  @Test(arguments: 0..<8)
  func encodingReadsEveryKindOfProperty(write: Int) {
    let guest = Settings.Profile()
    var saved: [String] = []
    let (autosave, cell) = (trackEffect { saved.append(settings.json) }, FormulaCell { settings.json.hashValue })
    _ = cell.value
    for round in 1...2 {
      switch write {
      case 0: settings.volume = 1 + round
      case 1: settings.volume += 1
      case 2: settings.mutableArrayValue(for: \.recent).append(1)
      case 3: settings.withChange(of: \.progress) { settings.progress = round }
      case 4: settings.hits += 1
      case 5: settings.guest = round == 1 ? guest : nil
      case 6: settings.profile.name += "a"
      default: withBatchedChanges { (settings.volume, settings.recent) = (5 + round, [round]) }
      }
      #expect(saved.count == 1 + round && saved.last == settings.json && cell.value == settings.json.hashValue)
      checkInvariants([settings, cell])
    }
    autosave.invalidate()
  }

  @Test func anEncodedPropertyIsHeardAfterSomethingElseHasObservedItAndOtherObjectsAreNot() {
    var runs = 0
    let autosave = trackEffect { runs += settings.json.isEmpty ? 0 : 1 }
    settings.observe(\.volume) { _, _ in }.invalidate()
    Settings().volume = 2
    #expect(runs == 1)
    settings.volume = 2
    #expect(runs == 2)
    autosave.invalidate()
  }

  @Test func aResultThatIsEqualToTheLastIsNoChangeButIsWhatAReadGives() {
    struct Row: Equatable {
      let id: Int, title: String
      static func == (lhs: Row, rhs: Row) -> Bool { lhs.id == rhs.id }
    }
    final class Table: KeyValueObservable {
      @Observed var title = "a"
      @Computed({ (table: Table) in Row(id: 1, title: table.title) }) var row: Row
    }
    let table = Table()
    let transcript = Transcript(table, \.row)
    table.title = "b"
    #expect(table.row.title == "b")
    withBatchedChanges {
      table.title = "c"
      #expect(table.row.title == "c")
      table.title = "d"
    }
    #expect(table.row.title == "d" && transcript.take() == [])
  }

  @Test func nothingThatIsReadWithoutTrackingIsAnInput() {
    let doubled = FormulaCell { settings.volume * 2 }
    var seen: [Int] = []
    let effect = trackEffect { seen.append(settings.recent.count + withoutTracking { doubled.value + settings.hits }) }
    (settings.volume, settings.hits) = (5, 100)
    settings.recent = [1]
    #expect(seen == [2, 111])
    #expect(throws: Failure.self) { try withoutTracking { () throws(Failure) in throw Failure() } }
    effect.invalidate()
  }

  @Test func aFormulaThatWritesItsInputWithoutTrackingRunsOnce() {
    let account = Account()
    var runs = 0
    let cell = FormulaCell {
      runs += 1
      let balance = account.balance
      withoutTracking { account.balance = balance + 1 }
      return balance
    }
    #expect(cell.value == 0 && cell.value == 0 && runs == 1)
  }
}
