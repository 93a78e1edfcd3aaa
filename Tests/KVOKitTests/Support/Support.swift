import Foundation
import KVOKit
import Synchronization
import Testing

/// A list that handlers on any thread can append to. Unchecked because the lock guards it.
final class Log<Entry>: @unchecked Sendable {
  private let lock: NSLock = NSLock()
  private var storage: [Entry] = []

  var entries: [Entry] { lock.withLock { storage } }
  var count: Int { lock.withLock { storage.count } }

  func add(_ entry: Entry) {
    lock.withLock { storage.append(entry) }
  }

  /// Returns the entries and forgets them.
  func take() -> [Entry] {
    lock.withLock { exchange(&storage, with: []) }
  }
}

/// Logs the notifications of one path as text, such as `1→2`, `prior 1→_` or `insertion [2] _→[7]`.
final class Transcript {
  private let log: Log<String> = Log()
  private(set) var observation: KeyValueObservation?

  init<Root: KeyValueObservable, Value>(
    _ root: Root, _ keyPath: KeyPath<Root, Value>, _ options: ObservingOptions = [.old, .new]
  ) {
    observation = root.observe(keyPath, options: options) { [log] _, change in log.add(change.text) }
  }

  func take() -> [String] { log.take() }
}

extension KeyValueChange {
  var text: String {
    let labels: [String?] = [
      isInitial ? "initial" : nil, isPrior ? "prior" : nil, kind == .setting ? nil : "\(kind)",
      indexes.map { "\(Array($0.ranges.joined()))" }, "\(oldValue.map(show) ?? "_")→\(newValue.map(show) ?? "_")",
    ]
    return labels.compactMap { $0 }.joined(separator: " ")
  }
}

/// Describes a value without `Optional(…)`, and a set in order.
func show<Value>(_ value: Value) -> String {
  let mirror = Mirror(reflecting: value)
  switch mirror.displayStyle {
  case .optional: return mirror.children.first.map { show($0.value) } ?? "nil"
  case .set: return "{" + mirror.children.map { show($0.value) }.sorted().joined(separator: ", ") + "}"
  default: return "\(value)"
  }
}

/// Counts the living instances that were made from it.
final class Census: Sendable {
  final class Member: Sendable {
    private let census: Census

    fileprivate init(of census: Census) {
      self.census = census
      census.count.add(1, ordering: .relaxed)
    }

    deinit { census.count.subtract(1, ordering: .relaxed) }

    /// Makes the calling closure capture this member.
    func keep() {}
  }

  private let count: Atomic<Int> = Atomic(0)

  var living: Int { count.load(ordering: .relaxed) }

  func member() -> Member { Member(of: self) }
}

/// Runs a closure as it is released.
final class OnDeinit: Sendable {
  private let action: @Sendable () -> Void

  init(_ action: @escaping @Sendable () -> Void) {
    self.action = action
  }

  deinit { action() }
}

/// SplitMix64, so that a failure can be replayed from its seed.
struct SeededGenerator: RandomNumberGenerator {
  var state: UInt64

  mutating func next() -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    var mixed: UInt64 = (state ^ state >> 30) &* 0xBF58_476D_1CE4_E5B9
    mixed = (mixed ^ mixed >> 27) &* 0x94D0_49BB_1331_11EB
    return mixed ^ mixed >> 31
  }

  mutating func below(_ limit: Int) -> Int {
    Int.random(in: 0..<limit, using: &self)
  }
}

/// Runs `body` on real threads and waits for them. A relaxed atomic releases them at once, and unlike a queue or a
/// semaphore it gives Thread Sanitizer no ordering between them that could hide a race.
func runTogether(threads count: Int, _ body: @escaping @Sendable (Int) -> Void) {
  final class Gate: Sendable {
    let arrivals: Atomic<Int> = Atomic(0)
  }
  let gate = Gate()
  let finished = DispatchGroup()
  for index in 0..<count {
    finished.enter()
    Thread.detachNewThread {
      gate.arrivals.add(1, ordering: .relaxed)
      while gate.arrivals.load(ordering: .relaxed) < count { sched_yield() }
      body(index)
      finished.leave()
    }
  }
  finished.wait()
}

/// Carries a value that is not `Sendable` to a thread, where the test itself keeps the accesses apart.
struct Smuggled<Value>: @unchecked Sendable {
  let value: Value
}

/// A queue that runs nothing until it is told to.
final class ManualQueue: DeliveryQueue {
  private let pending: Log<@Sendable () -> Void> = Log()

  func schedule(_ work: @escaping @Sendable () -> Void) {
    pending.add(work)
  }

  func runAll() {
    while pending.count > 0 {
      for work in pending.take() { work() }
    }
  }
}

func standardError(of result: ExitTest.Result?) -> String {
  String(decoding: result?.standardErrorContent ?? [], as: UTF8.self)
}

struct Failure: Error {}

/// Runs `body` on a thread with the 512 KB stack that Apple's systems give to all but the main one.
func onSmallStack(_ body: @escaping @Sendable () -> Void) async {
  await withCheckedContinuation { continuation in
    let thread = Thread {
      body()
      continuation.resume()
    }
    thread.stackSize = 512 << 10
    thread.start()
  }
}

extension Sequence {
  func stablySorted(ascending: Bool = true, by key: (Element) -> Int) -> [Element] {
    enumerated().map { (order: (ascending ? key($1) : -key($1), $0), element: $1) }
      .sorted { $0.order < $1.order }.map(\.element)
  }
}

/// Set by `.ci/run`. Without it the random tests try fewer seeds, and the tests of growth use smaller sizes.
let isThorough: Bool = ProcessInfo.processInfo.environment["KVOKIT_THOROUGH"] != nil

/// The seeds of a random test: all of them in a thorough run, and otherwise the first tenth.
func seeds(_ count: UInt64) -> Range<UInt64> {
  0..<(isThorough ? count : (count + 9) / 10)
}

/// Fails if the engine's graph around these objects breaks one of its own rules.
///
/// - Parameter isBetweenTurns: False inside a batch or a handler.
func checkInvariants(
  _ objects: [AnyObject], isBetweenTurns: Bool = true, at location: SourceLocation = #_sourceLocation
) {
  #expect(GraphChecker(around: objects, isBetweenTurns: isBetweenTurns).faults == [], sourceLocation: location)
}
