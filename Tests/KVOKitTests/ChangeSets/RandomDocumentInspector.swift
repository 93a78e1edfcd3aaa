import KVOKit
import Testing

/// Shows one part from outside the document, through each feature that has to keep up with undo and redo.
final class Inspector: KeyValueObservable, @unchecked Sendable {
  @Observed var text = ""
  @Observed private var total = 0
  @Observed private var rankedSum = 0
  private let part: Part
  private var observations: [KeyValueObservation] = []
  private var rows: [Part] = []
  private var summary: [Int?] = []
  /// The latest number that was reported for each child, by id.
  private var numbers: [Int: Int] = [:]

  init(_ part: Part) {
    self.part = part
    rows = part.ranked
    observations = [
      part.bindBothWays(\.number, to: self, \.text, transform: { "\($0)" }, reverse: { Int($0) ?? -1 }),
      part.bind(\.total, to: self, \.total),
      part.bind(\.rankedSum, to: self, \.rankedSum),
      trackEffect { [unowned self] in summary = Self.summary(of: part) },
      part.observeDifferences(of: \.ranked, by: ===) { [unowned self] in rows = rows.applying($0) ?? [] },
      part.observeElements(of: \.children, \.number, options: [.initial, .new]) { [unowned self] child, change in
        numbers[child.id] = change.newValue
      },
    ]
  }

  /// Holds what it shows against values that are worked out afresh.
  func check() {
    let ranked = part.children.filter { $0.number != 1 }.stablySorted { $0.number }
    #expect(text == "\(part.number)" && total == part.children.reduce(part.number) { $0 + $1.number })
    #expect(rows == ranked && rankedSum == ranked.reduce(0) { $0 + $1.number })
    #expect(summary == Self.summary(of: part))
    #expect(part.children.allSatisfy { numbers[$0.id] == $0.number })
  }

  /// Reads each kind of property, some of them through links.
  private static func summary(of part: Part) -> [Int?] {
    [part.next?.total, part.friend?.number, part.shared.last?.number, part.manual.last?.id, part.named[0]?.rankedSum]
      + [part.members.count]
  }
}
