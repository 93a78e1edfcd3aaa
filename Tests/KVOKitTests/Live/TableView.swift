import KVOKit

/// Keeps sections of rows as a table view does, and refuses the batch updates that one would refuse.
struct TableView<Key: Comparable, Row: Equatable> {
  struct Refusal: Error {
    let reason: String
  }

  struct Section: Equatable {
    let key: Key
    var rows: [Row]
  }

  private(set) var sections: [Section]

  init(showing sections: [Section]) {
    self.sections = sections
  }

  /// Takes only what the change inserts from `source`. Everything else keeps what it showed.
  mutating func apply(_ change: SectionChange, from source: [Section]) throws(Refusal) {
    func require(_ condition: Bool, _ reason: String) throws(Refusal) {
      if !condition { throw Refusal(reason: "\(reason): \(change)") }
    }
    func check(_ whole: [Int], _ rows: [RowIndex], in state: [Section]) throws(Refusal) {
      try require(Set(whole).count == whole.count && Set(rows).count == rows.count, "an index is listed twice")
      try require(whole.allSatisfy(state.indices.contains), "there is no such section")
      for index in rows {
        try require(state.indices.contains(index.section), "a row is in no section")
        try require(state[index.section].rows.indices.contains(index.row), "there is no such row")
        try require(!whole.contains(index.section), "a row is listed whose section comes or goes")
      }
    }
    let leaving: [RowIndex] = change.removedRows + change.movedRows.map(\.from)
    try check(change.removedSections, leaving, in: sections)
    try check(change.insertedSections, change.insertedRows + change.movedRows.map(\.to), in: source)
    let sectionCount: Int = sections.count - change.removedSections.count + change.insertedSections.count
    try require(sectionCount == source.count, "the number of sections is wrong")

    let arriving: [(index: RowIndex, row: Row)] =
      change.insertedRows.map { ($0, source[$0.section].rows[$0.row]) }
      + change.movedRows.map { ($0.to, sections[$0.from.section].rows[$0.from.row]) }
    for index in leaving.sorted(by: >) { sections[index.section].rows.remove(at: index.row) }
    for index in change.removedSections.reversed() { sections.remove(at: index) }
    for index in change.insertedSections { sections.insert(source[index], at: index) }
    for (index, row) in arriving.sorted(by: { $0.index < $1.index }) {
      try require(index.row <= sections[index.section].rows.count, "a row is inserted past the end")
      sections[index.section].rows.insert(row, at: index.row)
    }
    try require(sections == source, "the table differs from its source")
  }
}

extension TableView {
  /// Takes the manual's four steps, with nothing but what the handler is given, and checks them as a batch update.
  mutating func apply(_ change: SectionChange, _ arrivals: SectionArrivals<Key, Row>) throws(Refusal) {
    var next: [Section] = sections
    for index in (change.removedRows + change.movedRows.map(\.from)).sorted(by: >) {
      guard next.indices.contains(index.section), next[index.section].rows.indices.contains(index.row) else {
        throw Refusal(reason: "there is no row to take out: \(change)")
      }
      next[index.section].rows.remove(at: index.row)
    }
    for index in change.removedSections.reversed() { next.remove(at: index) }
    for (index, section, rows) in arrivals.sections { next.insert(Section(key: section.key, rows: rows), at: index) }
    for (index, row) in arrivals.rows { next[index.section].rows.insert(row, at: index.row) }
    try apply(change, from: next)
  }
}

extension TableView.Section {
  init(_ section: LiveSection<Key, Row>) {
    self.init(key: section.key, rows: section.elements)
  }
}

extension Sequence where Element: Equatable {
  /// What a `@Sectioned` property should give.
  func grouped(by key: (Element) -> Int) -> [TableView<Int, Element>.Section] {
    Dictionary(grouping: self, by: key).map { TableView.Section(key: $0, rows: $1) }.sorted { $0.key < $1.key }
  }
}

extension SectionChange {
  /// As in `-s0 +s1 -0.2 +1.0 0.1→1.1`.
  var text: String {
    func text(_ index: RowIndex) -> String { "\(index.section).\(index.row)" }
    let parts: [[String]] = [
      removedSections.map { "-s\($0)" }, insertedSections.map { "+s\($0)" }, removedRows.map { "-" + text($0) },
      insertedRows.map { "+" + text($0) }, movedRows.map { text($0.from) + "→" + text($0.to) },
    ]
    return parts.joined().joined(separator: " ")
  }
}
