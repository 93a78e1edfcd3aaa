import Foundation

private let usage: String = """
  usage: benchmark [--quick] [--only TEXT] [--chart FILE]
    --quick       one short sample of each: checks the results, but the times mean little
    --only TEXT   only the rows whose name contains TEXT
    --chart FILE  also write a chart as SVG
  """

/// Runs what the command line asks for and prints Markdown tables. A missed target is shown, but is no failure.
public func runBenchmarks(workloads: () -> [Workload], figures: () -> [Figure]) {
  var runner = Runner(rounds: 60, sampleNanoseconds: 2e6)
  var filter: String?
  var chartPath: String?
  var arguments: ArraySlice<String> = CommandLine.arguments.dropFirst()
  while let option: String = arguments.popFirst() {
    switch option {
    case "--quick": runner = Runner(rounds: 1, sampleNanoseconds: 0.2e6)
    case "--only" where !arguments.isEmpty: filter = arguments.popFirst()
    case "--chart" where !arguments.isEmpty: chartPath = arguments.popFirst()
    default: fail("cannot use '\(option)' like this\n\(usage)")
    }
  }
  func isWanted(_ name: String) -> Bool { filter.map { name.contains($0) } ?? true }
  let (timed, counted): ([Workload], [Figure]) = (
    workloads().filter { isWanted($0.name) }, figures().filter { isWanted($0.name) }
  )
  if timed.isEmpty, counted.isEmpty { fail("no row's name contains '\(filter ?? "")'") }

  print("| Workload | Contestant | Minimum, ns | Median, ns | Ratio | Target |\n|---|---|--:|--:|--:|---|")
  let results: [WorkloadResult] = timed.map { workload in
    let result: WorkloadResult = runner.run(workload)
    for (position, timing) in result.timings.enumerated() {
      let ratio: Double? = result.ratio(of: timing)
      let target: String? = timing.contestant.target.map {
        "\(short($0.limit)) × \($0.baseline)\(verdict(ratio, $0.limit))"
      }
      printRow(
        position == 0 ? result.name : "", timing.contestant.name, short(timing.minimum), short(timing.median),
        ratio.map(short) ?? "", target ?? "")
    }
    return result
  }

  print("\n| Memory | Measured | Target |\n|---|--:|---|")
  for figure in counted {
    let value: Double = figure.measure()
    printRow(figure.name, short(value), figure.limit.map { short($0) + verdict(value, $0) } ?? "")
  }

  guard let chartPath else { return }
  do {
    try Chart(results).svg.write(toFile: chartPath, atomically: true, encoding: .utf8)
  } catch {
    fail("cannot write \(chartPath): \(error.localizedDescription)")
  }
}

public func note(_ message: String) {
  FileHandle.standardError.write(Data("benchmark: \(message)\n".utf8))
}

/// Three significant digits at most, and none that is not needed.
func short(_ value: Double) -> String {
  value.formatted(.number.precision(.significantDigits(1...3)).locale(Locale(identifier: "en_GB")))
}

private func verdict(_ value: Double?, _ limit: Double) -> String {
  value.map { $0 <= limit ? "" : ": **missed**" } ?? ": not compared"
}

private func printRow(_ cells: String...) {
  print("| " + cells.joined(separator: " | ") + " |")
}

private func fail(_ problem: String) -> Never {
  note(problem)
  exit(2)
}
