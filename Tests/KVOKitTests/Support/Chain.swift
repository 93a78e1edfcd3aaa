import Foundation
import KVOKit
import Synchronization

/// Checks that a counter's notifications arrive one at a time and join up.
///
/// Its state is deliberately not locked, so Thread Sanitizer reports any two calls that the library fails to order.
final class Chain: @unchecked Sendable {
  private(set) var last: Int?
  private(set) var heard: Int = 0
  private(set) var gaps: Int = 0
  private let isRunning: Atomic<Bool> = Atomic(false)

  init(from start: Int? = nil) {
    last = start
  }

  func hear(_ change: KeyValueChange<Int>) {
    if isRunning.exchange(true, ordering: .relaxed) || change.oldValue != last { gaps += 1 }
    if !change.isInitial { heard += 1 }
    last = change.newValue
    isRunning.store(false, ordering: .relaxed)
  }
}

/// Waits for an event without blocking a thread of the concurrency pool.
final class Signal: Sendable {
  private let (stream, continuation): (AsyncStream<Void>, AsyncStream<Void>.Continuation) = AsyncStream.makeStream()

  func fire() { continuation.finish() }

  func wait() async {
    for await _ in stream {}
  }
}

/// Runs blocking code on a thread of its own.
func onThread(_ body: @escaping @Sendable () -> Void) async {
  let done = Signal()
  Thread.detachNewThread {
    body()
    done.fire()
  }
  await done.wait()
}
