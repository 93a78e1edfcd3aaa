import Foundation
import KVOKit
import Testing

private final class Note: KeyValueObservable, Encodable {
  @Observed var stars: Int = 0
  @Observed var views: Int = 0
  @Observed var notes: [Note] = []

  var json: String { String(decoding: (try? JSONEncoder().encode(self)) ?? Data(), as: UTF8.self) }
}

/// A journal prepares nothing for a property until that is first written or observed. None of this may show.
struct UntouchedPropertyTests {
  private let root: Note = Note()
  private let note: Note = Note()

  init() {
    root.notes = [note]
  }

  private func log(of root: Note, ignoring: [AnyKeyPath] = []) -> (heard: Log<String>, token: KeyValueObservation) {
    let heard: Log<String> = Log()
    return (heard, root.observeDeeply(ignoring: ignoring) { for record in $0 { heard.add(record.change.text) } })
  }

  @Test(arguments: 0..<3) func eachOfSeveralJournalsHearsWhatItCovers(ending: Int) {
    let logs = [log(of: root), log(of: root, ignoring: [\Note.views]), log(of: root)]
    logs[ending].token.invalidate()
    note.stars = 1
    note.views += 2
    var expected: [[String]] = [["0→1", "0→2"], ["0→1"], ["0→1", "0→2"]]
    expected[ending] = []
    #expect(logs.map(\.heard.entries) == expected)
    checkInvariants([root, note])
  }

  @Test(arguments: [false, true]) func aPathThatEncodesAndAJournalBothHearAWrite(journalIsFirst: Bool) {
    var journal = journalIsFirst ? log(of: root) : nil
    var calls: Int = 0
    let observation = note.observe(\.json) { _, _ in calls += 1 }
    journal = journal ?? log(of: root)
    note.stars = 1
    #expect(calls == 1 && journal?.heard.entries == ["0→1"])
    observation.invalidate()
  }

  @Test func anObjectThatJoinsInTheMiddleOfAMutationIsHeardAtItsEnd() {
    let (late, journal) = (Note(), log(of: root))
    func join(_ stars: inout Int) {
      root.notes.append(late)
      stars = 5
    }
    join(&late.stars)
    #expect(journal.heard.count == 2 && journal.heard.entries.last?.hasSuffix("→5") == true)
  }

  @Test func inspectionSeesTheJournalUntilItEnds() {
    let other = Note()
    root.notes.append(other)
    let journal = log(of: root)
    #expect(note.observationInfo.observerCount > 0)
    journal.token.invalidate()
    other.stars = 1
    #expect(other.observationInfo.description.contains("stars: unobserved path"))
  }

  @Test func observersAndJournalsMayStartOnSeveralThreadsAtOnce() {
    root.notes = (0..<200).map { _ in Note() }
    let (shared, tokens, heard) = (Smuggled(value: root), Log<KeyValueObservation>(), Log<Int>())
    runTogether(threads: 4) { thread in
      if thread < 2 { return tokens.add(shared.value.observeDeeply { heard.add($0.count) }) }
      for note in shared.value.notes { tokens.add(note.observe(\.stars) { _, _ in }) }
    }
    withBatchedChanges { for note in root.notes { note.stars = 1 } }
    #expect(heard.entries == [200, 200])
    extendLifetime(tokens)
  }
}
