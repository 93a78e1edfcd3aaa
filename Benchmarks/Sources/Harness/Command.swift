import Foundation

private let usage: String = """
  usage: benchmark [--quick | --count] [--only TEXT]... [--chart FILE] [--page FILE]
    --quick       one short sample of each: checks the results, but the times mean little
    --count       one sample of each for Callgrind to count, as Benchmarks/instructions has it do
    --only TEXT   only the rows whose name contains TEXT, or any of them if there are several
    --chart FILE  also write a chart as SVG
    --page FILE   also write the summary into a Markdown page, between its markers
  """

public let isDebugBuild: Bool = _isDebugAssertConfiguration()

/// Runs what the command line asks for and prints Markdown tables. A missed target is shown, but is no failure.
public func runBenchmarks(headlines: [Headline], workloads: () -> [Workload], figures: () -> [Figure]) {
  let options = Options(CommandLine.arguments.dropFirst())
  Peer.areWanted = !options.countsInstructions
  let timed: [Workload] = workloads().filter { options.includes($0.name) }
  let counted: [Figure] = figures().filter { options.includes($0.name) }
  if timed.isEmpty, counted.isEmpty { fail("no row's name contains '\(options.filters.joined(separator: "' or '"))'") }
  if options.countsInstructions {
    for workload in timed { workload.countInstructions() }
    return
  }

  // First, since a heap that the workloads have fragmented gives out blocks that are larger than was asked for.
  var counts: Table = .counts(counted)
  var times: Table = .times
  let results: [WorkloadResult] = timed.map { workload in
    let result: WorkloadResult = options.runner.run(workload)
    times.add(result)
    times.printNewLines()
    return result
  }
  counts.printNewLines()
  let headlined: [HeadlineResult] = headlines.compactMap { HeadlineResult($0, among: results) }
  if options.filters.isEmpty, headlined.count < headlines.count { fail("a headline names a row that does not exist") }

  do {
    if let path: String = options.chartPath {
      try Chart(headlined).svg.write(toFile: path, atomically: true, encoding: .utf8)
    }
    if let path: String = options.pagePath {
      try fillPage(at: path, with: .summary(headlined), named: isDebugBuild ? "debug" : "summary")
    }
  } catch {
    fail("cannot write the results: \(error)")
  }
}

private struct Options {
  var runner: Runner = Runner(rounds: 60, sampleNanoseconds: 2e6)
  var countsInstructions: Bool = false
  var filters: [String] = []
  var chartPath: String?
  var pagePath: String?

  init(_ arguments: ArraySlice<String>) {
    var rest: ArraySlice<String> = arguments
    while let option: String = rest.popFirst() {
      switch option {
      case "--quick": runner = Runner(rounds: 1, sampleNanoseconds: 0.2e6)
      case "--count": countsInstructions = true
      case "--only" where !rest.isEmpty: filters.append(rest.removeFirst())
      case "--chart" where !rest.isEmpty: chartPath = rest.removeFirst()
      case "--page" where !rest.isEmpty: pagePath = rest.removeFirst()
      default: fail("cannot use '\(option)' like this\n\(usage)")
      }
    }
  }

  func includes(_ name: String) -> Bool {
    filters.isEmpty || filters.contains { name.contains($0) }
  }
}

/// Replaces what stands between `<!-- NAME -->` and `<!-- end -->` with a table.
private func fillPage(at path: String, with table: Table, named name: String) throws {
  var page: String = try String(contentsOfFile: path, encoding: .utf8)
  guard let start: String.Index = page.range(of: "<!-- \(name) -->\n")?.upperBound,
    let end: String.Index = page[start...].range(of: "<!-- end -->")?.lowerBound
  else { fail("\(path) has no place marked <!-- \(name) --> … <!-- end -->") }
  page.replaceSubrange(start..<end, with: "\n" + table.lines.joined(separator: "\n") + "\n\n")
  try page.write(toFile: path, atomically: true, encoding: .utf8)
}

public func note(_ message: String) {
  FileHandle.standardError.write(Data("benchmark: \(message)\n".utf8))
}

private func fail(_ problem: String) -> Never {
  note(problem)
  exit(2)
}
