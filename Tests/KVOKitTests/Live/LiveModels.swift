import KVOKit

final class Ticket: KeyValueObservable, Hashable, CustomStringConvertible {
  @Observed var level: Int
  @Observed var isOpen: Bool = true
  @ObservedAtomic var hours: Int = 1
  @Observed var parent: Ticket?
  @Computed({ (ticket: Ticket) in (ticket.level + (ticket.parent?.level ?? 0)) / 2 }) var urgency: Int

  let description: String
  private let life: Census.Member?

  init(_ name: String, level: Int = 0, census: Census? = nil) {
    (description, self.level, life) = (name, level, census?.member())
  }

  static func == (lhs: Ticket, rhs: Ticket) -> Bool { lhs === rhs }
  func hash(into hasher: inout Hasher) { hasher.combine(ObjectIdentifier(self)) }
}

final class Desk: KeyValueObservable {
  @Observed var tickets: [Ticket] = []
  @Observed var byID: [Int: Ticket] = [:]
  @Observed var starred: Set<Ticket> = []
  @Observed var numbers: [Int] = []
  @Observed var threshold: Int = 0
  @Observed var isAscending: Bool = true
  @Observed var neighbour: Desk?
  @Observed var order: [SortKey<Ticket>] = []

  @Arranged(
    \Desk.tickets, where: { $0.admits($1) }, sortedBy: { _, ticket in ticket.level }, ascending: { $0.isAscending })
  var visible: [Ticket]
  @Arranged(\Desk.tickets, where: { _, ticket in ticket.isOpen }) var open: [Ticket]
  @Arranged(\Desk.visible, sortedBy: { _, ticket in ticket.urgency }) var byUrgency: [Ticket]
  @Arranged(\Desk.neighbourOrSelf.open, sortedBy: { _, ticket in ticket.hours }) var byHours: [Ticket]
  @Arranged(\Desk.byID.values, where: { $0.admits($1) }, sortedBy: { _, ticket in ticket.level }) var filed: [Ticket]
  @Arranged(
    \Desk.numbers, where: { $1 >= $0.threshold }, sortedBy: { _, number in number / 3 }, ascending: { $0.isAscending })
  var largeNumbers: [Int]
  @Arranged(\Desk.tickets, order: \.order) var ordered: [Ticket]

  @Sectioned(\Desk.open, by: { $0.note($1).level }) var byLevel: [LiveSection<Int, Ticket>]
  @Sectioned(\Desk.ordered, by: { _, ticket in ticket.urgency }) var urgencies: [LiveSection<Int, Ticket>]
  @Sectioned(\Desk.largeNumbers, by: { _, number in number % 3 }) var byRemainder: [LiveSection<Int, Int>]
  @Arranged(\Desk.byLevel, sortedBy: { _, section in section.key }, ascending: { !$0.isAscending })
  var highestFirst: [LiveSection<Int, Ticket>]
  @Mapped(\Desk.byLevel, { _, section in Column(section) }) var columns: [Column]
  @Mapped(\Desk.visible, { _, ticket in Badge(ticket) }) var badges: [Badge]
  @Mapped(\Desk.numbers, { _, number in -number }) var negated: [Int]

  @Aggregated(\Desk.visible, sumOf: \.level) var total: Int
  @Aggregated(\Desk.tickets, minOf: \.urgency) var leastUrgency: Int?
  @Aggregated(\Desk.starred, maxOf: \.level) var topStarred: Int?
  @Aggregated(\Desk.byID.values, countWhere: \.isOpen) var openFiled: Int
  @Aggregated(\Desk.largeNumbers, sumOf: { $0 }) var largeTotal: Int

  /// The tickets that a closure has been asked about.
  var filtered: [Ticket] = []
  var neighbourOrSelf: Desk { neighbour ?? self }

  private func admits(_ ticket: Ticket) -> Bool {
    note(ticket).isOpen && ticket.level >= threshold
  }

  private func note(_ ticket: Ticket) -> Ticket {
    filtered.append(ticket)
    return ticket
  }
}

final class Column: KeyValueObservable {
  let section: LiveSection<Int, Ticket>
  @Aggregated(\Column.section.elements, sumOf: \.hours) var hours: Int

  init(_ section: LiveSection<Int, Ticket>) {
    self.section = section
  }
}

final class Badge: Equatable {
  let ticket: Ticket

  init(_ ticket: Ticket) {
    self.ticket = ticket
  }

  static func == (lhs: Badge, rhs: Badge) -> Bool { lhs === rhs }
}
