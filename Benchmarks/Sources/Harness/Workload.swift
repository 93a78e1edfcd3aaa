@_exported import CMeasure

/// Times the one stretch of a sample that counts, and takes its checksum.
public final class Stopwatch {
  /// How many times the work is to be done.
  public let iterations: Int
  package private(set) var nanoseconds: Double = 0
  package private(set) var checksum: Int = 0
  /// Set if the stretch is to be counted by Callgrind.
  private let label: String?

  package init(iterations: Int, countingAs label: String? = nil) {
    (self.iterations, self.label) = (iterations, label)
  }

  /// Calls `body` with 1, 2 and so on. It stays opaque to the optimiser, so no contestant's work is hoisted or merged.
  @inline(never) @_semantics("optimize.no.crossmodule")
  public func loop(_ body: (Int) -> Void) {
    time {
      for iteration in 1...iterations { body(iteration) }
    }
  }

  public func time(_ body: () -> Void) {
    _ = take_tally()
    let elapsed: Duration = ContinuousClock().measure {
      guard let label else { return body() }
      instructions_start_counting()
      body()
      instructions_stop_counting(label)
    }
    record(nanoseconds: elapsed / .nanoseconds(1), checksum: take_tally())
  }

  /// Adds to the checksum what can be seen only after the timed stretch.
  public func record(adding amount: Int) {
    checksum += amount
  }

  func record(nanoseconds: Double, checksum: Int) {
    (self.nanoseconds, self.checksum) = (nanoseconds, checksum)
  }
}

/// One way of doing a workload.
public struct Contestant {
  /// At most `limit` times the cost of another contestant.
  public struct Target {
    let limit: Double
    let baseline: String

    public static func atMost(_ limit: Double, of baseline: String) -> Target {
      Target(limit: limit, baseline: baseline)
    }
  }

  let name: String
  let target: Target?
  /// Set for work whose size is its point. Otherwise the harness picks a number that fills a sample.
  let iterations: Int?
  let prepare: () -> (Stopwatch) -> Void

  /// - Parameter prepare: Builds what all the samples share, and returns the closure that takes one.
  public init(
    _ name: String, _ target: Target? = nil, iterations: Int? = nil, prepare: @escaping () -> (Stopwatch) -> Void
  ) {
    (self.name, self.target, self.iterations, self.prepare) = (name, target, iterations, prepare)
  }

  public init(_ name: String, _ target: Target? = nil, iterations: Int? = nil, sample: @escaping (Stopwatch) -> Void) {
    self.init(name, target, iterations: iterations, prepare: { sample })
  }
}

/// Work that several contestants do alike, as their equal checksums show.
public struct Workload {
  let name: String
  let expectedChecksum: (_ iterations: Int) -> Int
  let contestants: [Contestant]

  /// - Parameter contestants: Nil stands for a peer that is not installed.
  public init(_ name: String, checksum: @escaping (Int) -> Int = triangle, _ contestants: [Contestant?]) {
    (self.name, expectedChecksum, self.contestants) = (name, checksum, contestants.compactMap { $0 })
  }
}

/// One of the few rows that a user chooses by. They make up the summary and the chart.
public struct Headline {
  let title: String
  let workload: String
  let contestant: String
  let peer: String

  public init(_ title: String, workload: String, contestant: String = "KVOKit", against peer: String) {
    (self.title, self.workload, self.contestant, self.peer) = (title, workload, contestant, peer)
  }
}

/// A count of bytes, allocations or evaluations, which does not depend on the machine's speed.
public struct Figure {
  let name: String
  let limit: Double?
  let measure: () -> Double

  public init(_ name: String, atMost limit: Double? = nil, measure: @escaping () -> Double) {
    (self.name, self.limit, self.measure) = (name, limit, measure)
  }
}

/// 1 + 2 + … + `count`, the checksum of hearing each value that `Stopwatch.loop` gives.
public func triangle(_ count: Int) -> Int {
  count * (count + 1) / 2
}

public func heapUse(of body: () -> Void) -> heap_use {
  heap_start_counting()
  body()
  return heap_stop_counting()
}

/// Returns its argument, once the optimiser has to assume that anything may have read, changed or kept it.
@inlinable @inline(__always)
public func opaque<Object: AnyObject>(_ object: Object) -> Object {
  escape(Unmanaged.passUnretained(object).toOpaque())
  return object
}

/// Ends the run, because a figure for wrong work would mislead.
public func check(_ condition: Bool, _ problem: @autoclosure () -> String) {
  if !condition { fatalError(problem()) }
}
