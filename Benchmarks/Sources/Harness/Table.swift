import Foundation

/// A headline row with its measurements.
struct HeadlineResult {
  let headline: Headline
  let result: WorkloadResult
  let own: Timing

  /// Nil if the row was not run.
  init?(_ headline: Headline, among results: [WorkloadResult]) {
    guard let result: WorkloadResult = results.first(where: { $0.name == headline.workload }),
      let own: Timing = result.timing(of: headline.contestant)
    else { return nil }
    (self.headline, self.result, self.own) = (headline, result, own)
  }
}

/// Results as a Markdown table.
struct Table {
  private(set) var lines: [String]
  private var printedCount: Int = 0

  private init(_ heading: String, _ alignment: String) {
    lines = [heading, alignment]
  }

  static var times: Table {
    Table("| Workload | Contestant | Minimum, ns | Median, ns | Ratio | Target |", "|---|---|--:|--:|--:|---|")
  }

  static func counts(_ figures: [Figure]) -> Table {
    var table = Table("| Count | Measured | Target |", "|---|--:|---|")
    for figure in figures {
      let value: Double = figure.measure()
      table.addRow(figure.name, short(value), figure.limit.map { short($0) + verdict(value, $0) } ?? "")
    }
    return table
  }

  static func summary(_ rows: [HeadlineResult]) -> Table {
    var table = Table("| Operation | KVOKit, ns | Peer | Peer, ns | Ratio |", "|---|--:|---|--:|--:|")
    for row in rows {
      let peer: String = row.headline.peer
      table.addRow(
        row.headline.title, short(row.own.median), peer, row.result.timing(of: peer).map { short($0.median) } ?? "",
        row.result.ratio(of: row.own, to: peer).map(short) ?? "")
    }
    return table
  }

  /// Only for the table of `times`.
  mutating func add(_ result: WorkloadResult) {
    for (position, timing) in result.timings.enumerated() {
      let target: Contestant.Target? = timing.contestant.target
      let ratio: Double? = result.ratio(of: timing, to: target?.baseline)
      addRow(
        position == 0 ? result.name : "", timing.contestant.name, short(timing.minimum), short(timing.median),
        ratio.map(short) ?? "", target.map { "\(short($0.limit)) × \($0.baseline)\(verdict(ratio, $0.limit))" } ?? "")
    }
  }

  mutating func printNewLines() {
    if printedCount == 0 { print() }
    for line in lines[printedCount...] { print(line) }
    printedCount = lines.count
  }

  private mutating func addRow(_ cells: String...) {
    lines.append("| " + cells.joined(separator: " | ") + " |")
  }
}

/// Three significant digits at most, and none that is not needed.
private func short(_ value: Double) -> String {
  value.formatted(.number.precision(.significantDigits(1...3)).locale(Locale(identifier: "en_GB")))
}

private func verdict(_ value: Double?, _ limit: Double) -> String {
  value.map { $0 <= limit ? "" : ": **missed**" } ?? ": not compared"
}
