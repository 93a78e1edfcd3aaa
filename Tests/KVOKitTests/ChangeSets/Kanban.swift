import KVOKit

final class KanbanCard: KeyValueObservable, HashedTopic, CustomStringConvertible, @unchecked Sendable {
  let id: Int
  @Observed var title = ""
  @ObservedWeak var column: KanbanColumn?

  init(_ id: Int) { self.id = id }

  var description: String { "\(id)\(title)" }
}

final class KanbanColumn: KeyValueObservable, CustomStringConvertible {
  @Observed var cards: [KanbanCard]

  init(_ cards: [KanbanCard] = []) { self.cards = cards }

  var description: String { "\(cards)" }
}

/// A board with every sort of place that a card can be in.
final class Kanban: KeyValueObservable {
  struct Lane: Identifiable {
    let id: Int
    var cards: [KanbanCard] = []
  }

  enum Tray {
    case empty
    case filled([KanbanCard])
  }

  @Observed var columns: [KanbanColumn] = []
  @Observed var tray = Tray.empty
  @Observed var drafts: [KanbanCard]?
  @Observed var lanes: [Lane] = []
  @Observed var grid: [[KanbanCard]] = [[], []]
  @Observed var groups: [String: [KanbanCard]] = ["a": [], "b": []]
  @Observed var pile: Set<KanbanCard> = []
  @Observed var desks: [Int: KanbanCard] = [:]
  @Observed var cover: KanbanCard?
  @ObservedAtomic var inbox: [KanbanCard] = []
  let archive = KanbanColumn()
  @Observed var selection: Set<KanbanCard> = []

  var trayCards: [KanbanCard] { if case .filled(let cards) = tray { cards } else { [] } }

  /// Each place's cards, in an order that does not depend on hashing.
  var places: [[KanbanCard]] {
    let keyed = groups.sorted { $0.key < $1.key }.map(\.value) + [desks.sorted { $0.key < $1.key }.map(\.value)]
    let single = [
      pile.sorted { $0.id < $1.id }, cover.map { [$0] } ?? [], inbox, archive.cards, trayCards, drafts ?? [],
    ]
    return columns.map(\.cards) + lanes.map(\.cards) + grid + keyed + single
  }

  var cards: [KanbanCard] { Array(places.joined()) }
  var snapshot: String {
    "\(places) \(lanes.map(\.id)) \(desks.keys.sorted()) \(groups.keys.sorted()) \(tray) \(drafts == nil)"
  }
}
