/// The times of one contestant, in nanoseconds for each iteration.
struct Timing {
  let contestant: Contestant
  let minimum: Double
  let median: Double
}

struct WorkloadResult {
  let name: String
  let timings: [Timing]

  /// A contestant's minimum over that of its target's baseline. Nil if it has no target, or the baseline is missing.
  func ratio(of timing: Timing) -> Double? {
    timings.first { $0.contestant.name == timing.contestant.target?.baseline }.map { timing.minimum / $0.minimum }
  }
}

/// Takes samples of the contestants in turn, so that a slow spell of the machine falls on them all.
struct Runner {
  let rounds: Int
  let sampleNanoseconds: Double

  func run(_ workload: Workload) -> WorkloadResult {
    let samplers: [(Stopwatch) -> Void] = workload.contestants.map { $0.prepare() }
    func sample(_ index: Int, iterations: Int) -> Double {
      let stopwatch = Stopwatch(iterations: iterations)
      samplers[index](stopwatch)
      let expected: Int = workload.expectedChecksum(iterations)
      check(
        stopwatch.checksum == expected,
        "\(workload.name), \(workload.contestants[index].name): checksum \(stopwatch.checksum), expected \(expected)")
      return stopwatch.nanoseconds / Double(iterations)
    }

    let iterations: [Int] = workload.contestants.indices.map { index in
      if let fixed: Int = workload.contestants[index].iterations { return fixed }
      var count: Int = 2
      while sample(index, iterations: count) * Double(count) < sampleNanoseconds / 2 { count *= 2 }
      return count
    }
    var samples: [[Double]] = samplers.map { _ in [] }
    // Workloads whose samples take seconds get fewer of them.
    let deadline: ContinuousClock.Instant = .now + .seconds(8)
    for round in 0..<rounds where round < 5 || .now < deadline {
      for index in samplers.indices { samples[index].append(sample(index, iterations: iterations[index])) }
    }
    let timings: [Timing] = zip(workload.contestants, samples.map { $0.sorted() }).map { contestant, sorted in
      Timing(contestant: contestant, minimum: sorted[0], median: sorted[sorted.count / 2])
    }
    return WorkloadResult(name: workload.name, timings: timings)
  }
}
