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

  @Aggregated(\Desk.visible, sumOf: \.level) var total: Int
  @Aggregated(\Desk.tickets, minOf: \.urgency) var leastUrgency: Int?
  @Aggregated(\Desk.starred, maxOf: \.level) var topStarred: Int?
  @Aggregated(\Desk.byID.values, countWhere: \.isOpen) var openFiled: Int
  @Aggregated(\Desk.largeNumbers, sumOf: { $0 }) var largeTotal: Int

  /// The tickets that the filter has been asked about.
  var filtered: [Ticket] = []
  var neighbourOrSelf: Desk { neighbour ?? self }

  private func admits(_ ticket: Ticket) -> Bool {
    filtered.append(ticket)
    return ticket.isOpen && ticket.level >= threshold
  }
}
