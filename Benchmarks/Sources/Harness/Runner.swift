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

  func timing(of name: String?) -> Timing? {
    timings.first { $0.contestant.name == name }
  }

  /// A contestant's time over that of another. Nil if that one is missing.
  ///
  /// The ratio is taken within each round, as two minima may come from times when the machine ran at different speeds.
  func ratio(of timing: Timing, to baseline: String?) -> Double? {
    self.timing(of: baseline).map { zip(timing.samples, $0.samples).map(/).median }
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
      workload.sample(workload.contestants[index], with: samplers[index], Stopwatch(iterations: iterations))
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
    let deadline: ContinuousClock.Instant = .now + .seconds(5)
    for round in 0..<rounds where round < 5 || .now < deadline {
      for index in samplers.indices { samples[index].append(sample(index, iterations: iterations[index])) }
    }
    return WorkloadResult(name: workload.name, timings: zip(workload.contestants, samples).map(Timing.init))
  }
}

extension Workload {
  /// Takes one sample, verifies its checksum, and returns the nanoseconds for each iteration.
  @discardableResult
  fileprivate func sample(_ contestant: Contestant, with sampler: (Stopwatch) -> Void, _ stopwatch: Stopwatch) -> Double
  {
    sampler(stopwatch)
    let expected: Int = expectedChecksum(stopwatch.iterations)
    check(
      stopwatch.checksum == expected,
      "\(name), \(contestant.name): checksum \(stopwatch.checksum), expected \(expected)")
    return stopwatch.nanoseconds / Double(stopwatch.iterations)
  }

  /// Has Callgrind count one sample of each contestant, after another that pays for whatever happens only once.
  func countInstructions() {
    for contestant in contestants {
      let sampler: (Stopwatch) -> Void = contestant.prepare()
      func warmUp() -> Double { sample(contestant, with: sampler, Stopwatch(iterations: contestant.iterations ?? 2)) }
      _ = warmUp()
      let iterations: Int = contestant.iterations ?? (min(warmUp(), warmUp(), warmUp()) < 200_000 ? 1_000 : 4)
      let label: String = "\(iterations) | \(name) | \(contestant.name)"
      sample(contestant, with: sampler, Stopwatch(iterations: iterations, countingAs: label))
    }
  }
}
