/// The times of one contestant, in nanoseconds for each iteration.
struct Timing {
  let contestant: Contestant
  /// One for each round.
  let samples: [Double]

  var minimum: Double { samples.min() ?? .nan }
  var median: Double { samples.median }
}

struct WorkloadResult {
  let name: String
  let timings: [Timing]

  /// A contestant's time over that of its target's baseline. Nil if it has no target, or the baseline is missing.
  ///
  /// The ratio is taken within each round, as two minima may come from times when the machine ran at different speeds.
  func ratio(of timing: Timing) -> Double? {
    timings.first { $0.contestant.name == timing.contestant.target?.baseline }
      .map { zip(timing.samples, $0.samples).map(/).median }
  }
}

extension [Double] {
  fileprivate var median: Double { sorted()[count / 2] }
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
      // Work that is done only on first use would make two iterations seem enough.
      _ = sample(index, iterations: count)
      while sample(index, iterations: count) * Double(count) < sampleNanoseconds / 2 { count *= 2 }
      return count
    }
    var samples: [[Double]] = samplers.map { _ in [] }
    // Workloads whose samples take seconds get fewer of them.
    let deadline: ContinuousClock.Instant = .now + .seconds(8)
    for round in 0..<rounds where round < 5 || .now < deadline {
      for index in samplers.indices { samples[index].append(sample(index, iterations: iterations[index])) }
    }
    return WorkloadResult(name: workload.name, timings: zip(workload.contestants, samples).map(Timing.init))
  }
}
