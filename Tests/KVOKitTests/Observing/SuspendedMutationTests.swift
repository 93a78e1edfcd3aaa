import Foundation
import KVOKit
import Testing

private final class Loader: KeyValueObservable, @unchecked Sendable {
  @Observed var items: [Int] = []
  @Observed var isLoading = true
  var status: String { isLoading ? "loading" : "\(items.count) items" }
}

/// Resumes on a thread of its own, so that a task is sure to move.
private final class NewThreadExecutor: TaskExecutor {
  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    Thread.detachNewThread { job.runSynchronously(on: self.asUnownedTaskExecutor()) }
  }
}

/// A property is the `inout` argument of an `async` call, during which no handler of that task may read it.
struct SuspendedMutationTests {
  @MainActor @Test func anotherTaskOnTheSameThreadNeitherEndsTheHoldNorIsHeld() async {
    let (loader, account) = (Loader(), Account())
    let (status, balance) = (Transcript(loader, \.status, [.new]), Transcript(account, \.balance))
    func fetch(into result: inout [Int]) async {
      await Task {
        account.balance += 1
        #expect(balance.take() == ["0→1"])
      }.value
      result.append(1)
      loader.isLoading = false
      #expect(status.take() == [])
    }
    await fetch(into: &loader.items)
    #expect(status.take() == ["_→1 items"])
  }

  @Test func theHoldFollowsItsTaskFromThreadToThread() async {
    let loader = Loader()
    let (status, items) = (Transcript(loader, \.status, [.new]), Transcript(loader, \.items))
    func fetch(into result: inout [Int]) async {
      loader.isLoading = false
      for number in 1...3 {
        await withTaskExecutorPreference(NewThreadExecutor()) { await Task.yield() }
        result.append(number)
      }
      #expect(status.take() == [] && items.take() == [])
    }
    await fetch(into: &loader.items)
    #expect(status.take() == ["_→3 items"])
    #expect(items.take() == ["[]→[1, 2, 3]"])
  }

  /// More tasks are suspended than there are seats for, and the writes in between clear the seats that have been left.
  @MainActor @Test func eachOfManySuspendedTasksKeepsItsOwnHold() async {
    let account = Account()
    let balance = Transcript(account, \.balance)
    func load(_ remaining: Int) async {
      let loader = Loader()
      let status = Transcript(loader, \.status, [.new])
      func fetch(into result: inout [Int]) async {
        await Task {
          if remaining > 0 { await load(remaining - 1) }
          for number in 1...3 { account.balance = number }
          #expect(balance.take().count == 3)
        }.value
        result.append(1)
        loader.isLoading = false
        #expect(status.take() == [])
      }
      await fetch(into: &loader.items)
      #expect(status.take() == ["_→1 items"])
    }
    await load(300)
  }

  @MainActor @Test(.enabled(if: _isDebugAssertConfiguration(), "The optimiser assumes that mutations never overlap"))
  func undoTakesBackTwoMutationsThatOverlapped() async {
    let loader = Loader()
    let history = UndoHistory(of: loader)
    func fetch(into result: inout [Int]) async {
      result.append(1)
      await Task { loader.items.append(2) }.value
      result.append(3)
    }
    await fetch(into: &loader.items)
    while history.canUndo { history.undo() }
    #expect(loader.items == [])
    while history.canRedo { history.redo() }
    #expect(loader.items == [1, 2, 3])
  }

  @Test func aCallThatThrowsDeliversWhatWaited() async {
    let loader = Loader()
    let status = Transcript(loader, \.status, [.new])
    func fetch(into result: inout [Int]) async throws {
      await Task.yield()
      result.append(1)
      loader.isLoading = false
      throw Failure()
    }
    try? await fetch(into: &loader.items)
    #expect(status.take() == ["_→1 items"])
  }
}
