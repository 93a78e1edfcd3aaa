import Foundation
import KVOKit
import Testing

@Suite(.serialized)
struct UndoOfTransferTests {
  /// Undoes, redoes and rolls back a transfer, while another thread keeps calling `look`.
  private func goBackAndForth(in counter: Counter, look: @escaping @Sendable () -> Void) {
    let finished: Log<Bool> = Log()
    runTogether(threads: 2) { side in
      guard side == 0 else {
        while finished.count == 0 { look() }
        return
      }
      func transfer() { withLocks(counter, \.$count, counter, \.$other) { ($0, $1) = ($0 - 1, $1 + 1) } }
      let history = UndoHistory(of: counter)
      history.perform("Transfer", transfer)
      for _ in 0..<100 {
        history.undo()
        history.redo()
        try? history.perform("Refused") {
          transfer()
          throw Failure()
        }
      }
      finished.add(true)
    }
    #expect(counter.count == -1 && counter.other == 1)
  }

  @Test func noThreadSeesHalfATransferTakenBack() {
    let (counter, halves) = (Counter(), Log<Int>())
    goBackAndForth(in: counter) {
      withLocks(counter, \.$count, counter, \.$other) { if $0 + $1 != 0 { halves.add($0) } }
    }
    #expect(halves.count == 0)
  }

  @Test(arguments: [false, true])
  func undoDoesNotDeadlockWithNestedLocks(isCountOuter: Bool) {
    let counter = Counter()
    let history = UndoHistory(of: counter)
    history.perform("Both") { (counter.count, counter.other) = (1, 1) }
    let (finished, stopped) = (Log<Bool>(), Log<Bool>())
    Thread.detachNewThread {
      while finished.count == 0 {
        counter.withLock(isCountOuter ? \.$count : \.$other) { _ in _ = isCountOuter ? counter.other : counter.count }
      }
      stopped.add(true)
    }
    for _ in 0..<100 {
      history.undo()
      history.redo()
    }
    finished.add(true)
    while stopped.count == 0 { sched_yield() }
    #expect(counter.count == 1 && counter.other == 1)
  }

  @Test func undoInsideAMutationDoesNotWaitForIt() {
    let counter = Counter()
    let history = UndoHistory(of: counter)
    history.perform("Both") { (counter.count, counter.other) = (1, 1) }
    func undo(during _: inout Int, _: inout Int) { history.undo() }
    let diagnostics = Diagnostics.capture { undo(during: &counter.count, &counter.other) }
    #expect(diagnostics.map(\.kind) == [.lostUpdate, .lostUpdate])
  }

  @Test func editsThatAreUndoneTogetherStayEdits() {
    let counter = Counter()
    counter.items = [1, 2]
    let history = UndoHistory(of: counter)
    history.perform("Add") {
      counter.mutableArrayValue(for: \.items).append(3)
      counter.count = 3
    }
    let kinds: Log<ChangeKind> = Log()
    let observation = counter.observe(\.items) { kinds.add($1.kind) }
    history.undo()
    #expect(counter.items == [1, 2] && counter.count == 0)
    history.redo()
    #expect(counter.items == [1, 2, 3] && counter.count == 3 && kinds.entries == [.removal, .insertion])
    observation.invalidate()
  }
}
