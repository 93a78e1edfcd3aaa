import KVOKit
import Testing

struct AnnouncedEditTests {
  @Test func anIndexedBracketIsAnEditWithAPriorNotification() {
    let (parent, order) = (Order(), Order())
    (parent.next, order.log) = (order, [1, 2, 3])
    let options: ObservingOptions = [.prior, .old, .new]
    let transcripts = [Transcript(order, \.log, options), Transcript(parent, \.next?.log, options)]
    func announce(_ kind: ChangeKind, _ range: Range<Int>, _ edit: () -> Void) {
      order.willChange(kind, valuesAt: RangeSet(range), for: \.log)
      edit()
      order.didChange(kind, valuesAt: RangeSet(range), for: \.log)
    }
    announce(.insertion, 3..<5) { for element in 4...5 { order.log.append(element) } }
    announce(.removal, 0..<1) { order.log.removeFirst() }
    announce(.replacement, 1..<2) { order.log[1] = 9 }
    let expected: [String] = [
      "prior insertion [3, 4] _→_", "insertion [3, 4] _→[4, 5]", "prior removal [0] [1]→_", "removal [0] [1]→_",
      "prior replacement [1] [3]→_", "replacement [1] [3]→[9]",
    ]
    let settings: [String] = [
      "prior [1, 2, 3]→_", "[1, 2, 3]→[1, 2, 3, 4, 5]", "prior [1, 2, 3, 4, 5]→_", "[1, 2, 3, 4, 5]→[2, 3, 4, 5]",
      "prior [2, 3, 4, 5]→_", "[2, 3, 4, 5]→[2, 9, 4, 5]",
    ]
    #expect(transcripts.map { $0.take() } == [expected, isFallback ? settings : expected])
  }

  @Test func aSetBracketHoldsOnlyWhatComesAndGoes() {
    let order = Order()
    order.tags = [1, 2]
    let transcript = Transcript(order, \.tags, [.prior, .old, .new])
    order.willChangeValue(for: \.tags, withSetMutation: .set, using: [2, 3])
    order.tags = [2, 3]
    order.didChangeValue(for: \.tags, withSetMutation: .set, using: [2, 3])
    #expect(transcript.take() == ["prior replacement {1}→_", "replacement {1}→{3}"])
  }

  @Test(arguments: [true, false])
  func aComputedCollectionGetsTheEditThatIsAnnouncedForIt(callsAccessValue: Bool) {
    final class Front: KeyValueObservable {
      @Observed var storage: [Int] = []
      var callsAccessValue: Bool = false
      var items: [Int] {
        if callsAccessValue { accessValue(for: \.items) }
        return storage
      }
    }
    let front = Front()
    front.callsAccessValue = callsAccessValue
    let transcript = Transcript(front, \.items)
    for index in 0..<2 {
      front.willChange(.insertion, valuesAt: RangeSet(index..<index + 1), for: \.items)
      front.storage.append(7)
      front.didChange(.insertion, valuesAt: RangeSet(index..<index + 1), for: \.items)
    }
    front.storage = []
    let edits: [String] =
      isFallback && !callsAccessValue ? ["[]→[7]", "[7]→[7, 7]"] : ["insertion [0] _→[7]", "insertion [1] _→[7]"]
    #expect(transcript.take() == edits + ["[7, 7]→[]"])
  }

  @Test(arguments: [0..<2, 5..<6, -1..<0, 0..<Int.max])
  func anEditThatIsNotAsAnnouncedIsReportedAndSentWhole(range: Range<Int>) {
    let order = Order([1])
    let transcript = Transcript(order, \.items)
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      order.willChange(.insertion, valuesAt: RangeSet(range), for: \.items)
      order.items.append(2)
      order.didChange(.insertion, valuesAt: RangeSet(range), for: \.items)
    }
    #expect(diagnostics.map(\.kind) == [.unbalancedChange])
    #expect(transcript.take() == ["[1]→[1, 2]"])
  }

  @Test func nestedEditsAreOneSetting() {
    let order = Order([1])
    let transcript = Transcript(order, \.items)
    order.willChange(.insertion, valuesAt: RangeSet(1..<2), for: \.items)
    order.items.append(2)
    order.mutableArrayValue(for: \.items)[0] = 0
    order.didChange(.insertion, valuesAt: RangeSet(1..<2), for: \.items)
    #expect(transcript.take() == ["[1]→[0, 2]"])
  }
}
