import KVOKit
import Testing

/// Random writes to a few desks, whose live collections are compared with a plain `filter`, sort or `reduce`.
private final class Office {
  private typealias Section<Row: Equatable> = TableView<Int, Row>.Section

  private let census: Census
  private var random: SeededGenerator
  private let desks: [Desk] = [Desk(), Desk()]
  private var tickets: [Ticket]
  private var observers: [(observation: KeyValueObservation, isCurrent: () -> Bool)] = []
  private var history: UndoHistory?
  private var handlerBudget: Int = 0
  /// How many writes and batches, from outside or from handlers, this step has made.
  private var changes: Int = 0
  private var step: Int = 0
  private(set) var failure: String?

  private let arrangements: [(name: String, path: KeyPath<Desk, [Ticket]>, plain: (Desk) -> [Ticket])] = [
    ("visible", \.visible, Office.visible), ("open", \.open, { $0.tickets.filter(\.isOpen) }),
    ("byUrgency", \.byUrgency, { Office.visible($0).stablySorted(by: Office.urgency) }),
    ("byHours", \.byHours, { $0.neighbourOrSelf.tickets.filter(\.isOpen).stablySorted(by: \.hours) }),
    ("neighbour.visible", \.neighbourOrSelf.visible, { Office.visible($0.neighbourOrSelf) }),
    ("ordered", \.ordered, Office.ordered), ("badges", \.badgeTickets, Office.visible),
    ("first section", \.firstSection, { Office.byLevel($0).first?.rows ?? [] }),
  ]
  private let sectionLists: [(path: KeyPath<Desk, [LiveSection<Int, Ticket>]>, plain: (Desk) -> [Section<Ticket>])] = [
    (\.byLevel, Office.byLevel), (\.neighbourOrSelf.byLevel, { Office.byLevel($0.neighbourOrSelf) }),
    (\.urgencies, { Office.ordered($0).grouped(by: Office.urgency) }),
    (\.highestFirst, { $0.isAscending ? Office.byLevel($0).reversed() : Office.byLevel($0) }),
    (\.allSections, { Office.byLevel($0) + Office.byLevel($0.neighbourOrSelf) }),
  ]
  private let aggregates: [(name: String, path: KeyPath<Desk, Int>, plain: (Desk) -> Int)] = [
    ("total", \.total, { Office.visible($0).reduce(0) { $0 + $1.level } }),
    ("leastUrgency", \.leastUrgency.orMinusOne, { $0.tickets.map(Office.urgency).min() ?? -1 }),
    ("topStarred", \.topStarred.orMinusOne, { $0.starred.map(\.level).max() ?? -1 }),
    ("openFiled", \.openFiled, { $0.byID.values.count(where: \.isOpen) }),
    ("largeTotal", \.largeTotal, { Office.largeNumbers($0).reduce(0, +) }),
    ("first column", \.firstColumnHours, { Office.byLevel($0).first?.rows.reduce(0) { $0 + $1.hours } ?? -1 }),
  ]

  private static func urgency(_ ticket: Ticket) -> Int { (ticket.level + (ticket.parent?.level ?? 0)) / 2 }

  private static func visible(_ desk: Desk) -> [Ticket] {
    desk.tickets.filter { $0.isOpen && $0.level >= desk.threshold }.stablySorted(
      ascending: desk.isAscending, by: \.level)
  }

  private static func ordered(_ desk: Desk) -> [Ticket] {
    desk.order.reversed().reduce(desk.tickets) { tickets, key in
      tickets.stablySorted(ascending: key.ascending) { ticket in
        key.keyPath.flatMap { ticket[keyPath: $0] as? Int } ?? -1
      }
    }
  }

  private static func byLevel(_ desk: Desk) -> [Section<Ticket>] { desk.tickets.filter(\.isOpen).grouped(by: \.level) }

  private static func byRemainder(_ desk: Desk) -> [Section<Int>] { largeNumbers(desk).grouped { $0 % 3 } }

  private static func largeNumbers(_ desk: Desk) -> [Int] {
    desk.numbers.filter { $0 >= desk.threshold }.stablySorted(ascending: desk.isAscending) { $0 / 3 }
  }

  init(seed: UInt64, census: Census) {
    (self.census, random) = (census, SeededGenerator(state: seed))
    // Only a long array has its members found by binary search.
    tickets = (0..<(seed % 3 == 0 ? 90 : 8)).map { Ticket("t\($0)", level: $0 % 7, census: census) }
    for desk in desks { desk.tickets = tickets }
    if seed % 5 < 2 { history = UndoHistory(of: desks[0]) }
    for _ in 0..<seed % 4 * 5 { startObserver() }
  }

  func run(steps: Int) {
    while step < steps, failure == nil {
      (step, changes, handlerBudget) = (step + 1, 1, oneIn(3) ? 4 : 0)
      if let history, oneIn(5) { oneIn(3) ? history.redo() : history.undo() } else { operate() }
      handlerBudget = 0
      checkInvariants(desks + tickets)
      for (index, observer) in observers.enumerated() { check(observer.isCurrent(), "observer \(index) is behind") }
      // Left unread, a collection has several steps to catch up on.
      if oneIn(2) { for _ in 0..<6 { read() } }
      if !isLarge { checkInvariants(desks + tickets) }
    }
    (observers, history) = ([], nil)
    for desk in desks { desk.neighbour = nil }
  }

  private func operate() {
    switch random.below(24) {
    case 0: startObserver()
    case 1: if !observers.isEmpty { observers.remove(at: random.below(observers.count)) }
    case 2...4: withBatchedChanges { for _ in 0..<random.below(6) { if oneIn(4) { read() } else { operate() } } }
    case 5: pick(tickets).withChange(of: \.level) { if oneIn(2) { read() } }
    case 6...12: writeTicket(pick(tickets))
    case 13...17: editArray(pick(desks), \.tickets) { self.oneIn(4) ? self.newTicket() : self.pick(self.tickets) }
    case 18, 19: editArray(pick(desks), \.numbers) { self.random.below(12) }
    case 20, 21: editUnordered(pick(desks))
    default: writeDesk(pick(desks))
    }
    // A large graph takes long to walk, so there only whole steps are checked.
    if !isLarge { checkInvariants(desks + tickets, isBetweenTurns: false) }
  }

  // MARK: - Writing

  private func newTicket() -> Ticket { Ticket("new\(step)", level: random.below(7), census: census) }

  private func writeTicket(_ ticket: Ticket) {
    switch random.below(6) {
    case 0: ticket.isOpen.toggle()
    case 1: ticket.hours = random.below(4)
    case 2: ticket.parent = oneIn(3) || ticket === tickets[0] ? nil : oneIn(2) ? tickets[0] : newTicket()
    default: ticket.level = random.below(7)
    }
  }

  private func writeDesk(_ desk: Desk) {
    switch random.below(5) {
    case 0: desk.isAscending.toggle()
    case 4:
      let keys: [SortKey<Ticket>] = [SortKey(\.level), SortKey(\.hours, ascending: oneIn(2)), SortKey(\.parent?.level)]
      desk.order = Array(keys.shuffled(using: &random).prefix(random.below(4)))
    case 1:
      // This one dies when it is replaced.
      let visitor = Desk()
      visitor.tickets = tickets.filter { _ in oneIn(2) }
      desk.neighbour = pick([nil, visitor, desks[0]])
    default: desk.threshold = random.below(4)
    }
  }

  private func editArray<Element>(_ desk: Desk, _ path: ReferenceWritableKeyPath<Desk, [Element]>, new: () -> Element) {
    let (proxy, count) = (desk.mutableArrayValue(for: path), desk[keyPath: path].count)
    let (one, other) = (random.below(max(count, 1)), random.below(max(count, 1)))
    switch count == 0 ? 0 : random.below(12) {
    case 0: proxy.append(contentsOf: [new(), new()])
    case 1: proxy.insert(new(), at: one)
    case 2: proxy.remove(at: one)
    case 3: proxy[one] = new()
    case 4: proxy.move(from: one, to: other)
    case 5: proxy.swapAt(one, other)
    case 6: proxy.replaceSubrange(one..<min(one + 2, count), with: [new()])
    case 7: proxy.insert(contentsOf: [new(), new()], at: RangeSet([one..<one + 1, count + 1..<count + 2]))
    case 8: proxy.removeAll { _ in oneIn(count) }
    case 9: desk[keyPath: path] = desk[keyPath: path].shuffled(using: &random)
    case 10: desk[keyPath: path].insert(new(), at: one)
    // This uses up the room between two ranks.
    default: withBatchedChanges { if count < 40 { for _ in 0..<25 { proxy.insert(new(), at: one) } } }
    }
  }

  private func editUnordered(_ desk: Desk) {
    let (byID, starred) = (desk.mutableDictionaryValue(for: \.byID), desk.mutableSetValue(for: \.starred))
    switch random.below(7) {
    case 0, 1: byID[random.below(6)] = oneIn(4) ? nil : pick(tickets)
    case 2: byID.merge([random.below(3): newTicket(), 3 + random.below(3): pick(tickets)])
    case 3: desk.byID[random.below(6)] = pick(tickets)
    case 4: starred.insert(pick(tickets))
    case 5: starred.replace(with: [pick(tickets), newTicket()])
    default: desk.starred.remove(pick(tickets))
    }
  }

  // MARK: - Reading and observing

  private func read() {
    let (desk, arrangement, aggregate) = (pick(desks), pick(arrangements), pick(aggregates))
    switch random.below(10) {
    case 6: check(desk.byRemainder.map(Section.init) == Self.byRemainder(desk), "byRemainder is wrong")
    case 7: check(desk.negated == desk.numbers.map(-), "negated is wrong")
    case 8, 9:
      let (path, plain) = pick(sectionLists)
      check(desk[keyPath: path].map(Section.init) == plain(desk), "sections are wrong")
    case 0: check(desk.largeNumbers == Self.largeNumbers(desk), "largeNumbers is wrong")
    case 1:
      let plain: [Ticket] = desk.byID.values.filter { $0.isOpen && $0.level >= desk.threshold }
      check(desk.filed.map(\.level) == plain.map(\.level).sorted() && Set(desk.filed) == Set(plain), "filed is wrong")
    case 2, 3: check(desk[keyPath: aggregate.path] == aggregate.plain(desk), "\(aggregate.name) is wrong")
    default: check(desk[keyPath: arrangement.path] == arrangement.plain(desk), "\(arrangement.name) is wrong")
    }
  }

  private func startObserver() {
    let (desk, arrangement, aggregate) = (pick(desks), pick(arrangements), pick(aggregates))
    switch random.below(13) {
    case 6: replay(desk, \.negated) { $0.numbers.map(-) }
    case 7: replay(desk, \.badges, \.badges)
    case 8: replay(desk, \.byRemainder, Self.byRemainder)
    case 9...11:
      let (path, plain) = pick(sectionLists)
      replay(desk, path, plain)
    case 12:
      guard let section = desk.byLevel.randomElement(using: &random) else { return }
      replay(section, \.elements) { section in
        desk.byLevel.contains(section) ? desk.tickets.filter { $0.isOpen && $0.level == section.key } : []
      }
    case 0: replay(desk, \.largeNumbers, Self.largeNumbers)
    case 1: replay(desk, \.filed, \.filed)
    case 2:
      var last: Int = aggregate.plain(desk)
      let observation = desk.observe(aggregate.path, options: [.old, .new]) { [unowned self] desk, change in
        check(change.oldValue == last && change.newValue == aggregate.plain(desk), "\(aggregate.name): \(change.text)")
        last = change.newValue ?? last
        meddle()
      }
      observers.append((observation, { last == aggregate.plain(desk) }))
    default: replay(desk, arrangement.path, arrangement.plain)
    }
  }

  /// Keeps a copy of an arrangement from its differences, or from its notifications.
  private func replay<Root: KeyValueObservable, Element: Equatable>(
    _ desk: Root, _ path: KeyPath<Root, [Element]>, _ plain: @escaping (Root) -> [Element]
  ) {
    var (copy, calls, lastStep) = (plain(desk), 0, 0)
    func hear(_ difference: CollectionDifference<Element>) {
      (calls, lastStep) = (lastStep == step ? calls + 1 : 1, step)
      check(calls <= changes, "\(calls) differences for \(changes) changes")
      for case .remove(let offset, let element, let destination) in difference.removals {
        check(copy.indices.contains(offset) && copy[offset] == element, "another element was removed")
        if let destination { check(plain(desk)[destination] == element, "a move ends elsewhere") }
      }
      copy = copy.applying(difference) ?? []
      check(copy == plain(desk), "a difference leads elsewhere")
    }
    let observation: KeyValueObservation =
      oneIn(2)
      ? desk.observeDifferences(of: path) { [unowned self] in
        hear($0)
        meddle()
      }
      : desk.observe(path, options: oneIn(4) ? [.old, .new, .prior] : [.old, .new]) { [unowned self] _, change in
        copy = copy.replaying([change])
        if !change.isPrior { meddle() }
      }
    observers.append((observation, { copy == plain(desk) }))
  }

  /// Keeps a table view from the changes of a list of sections.
  private func replay<Row>(
    _ desk: Desk, _ path: KeyPath<Desk, [LiveSection<Int, Row>]>, _ plain: @escaping (Desk) -> [Section<Row>]
  ) {
    let takesArrivals: Bool = !oneIn(3)
    var (table, calls, lastStep) = (TableView(showing: takesArrivals ? [] : plain(desk)), 0, 0)
    var hasStarted: Bool = false
    func hear(_ apply: () throws -> Void) {
      if hasStarted { (calls, lastStep) = (lastStep == step ? calls + 1 : 1, step) }
      check(calls <= changes, "\(calls) changes of sections for \(changes) changes")
      do { try apply() } catch { check(false, "\(error)") }
    }
    let observation: KeyValueObservation =
      takesArrivals
      ? desk.observeSections(of: path) { [unowned self] change, arrivals in
        let described: [Section<Row>] = plain(desk)
        if hasStarted { meddle() }
        hear { try table.apply(change, arrivals) }
        check(table.sections == described, "the arrivals are not those of the change")
      }
      : desk.observeSections(of: path) { [unowned self] change in
        hear { try table.apply(change, from: plain(desk)) }
        meddle()
      }
    hasStarted = true
    observers.append((observation, { table.sections == plain(desk) }))
  }

  private func meddle() {
    if oneIn(4) { read() }
    guard handlerBudget > 0, oneIn(2) else { return }
    (handlerBudget, changes) = (handlerBudget - 1, changes + 1)
    operate()
  }

  private func check(_ condition: Bool, _ message: @autoclosure () -> String) {
    if !condition, failure == nil { failure = "step \(step): \(message())" }
    for desk in desks { desk.filtered = [] }
  }

  private var isLarge: Bool { tickets.count > 8 }

  private func oneIn(_ count: Int) -> Bool { random.below(count) == 0 }
  private func pick<Element>(_ elements: [Element]) -> Element { elements[random.below(elements.count)] }
}

extension Desk {
  fileprivate var badgeTickets: [Ticket] { badges.map(\.ticket) }
  fileprivate var firstSection: [Ticket] { byLevel.first?.elements ?? [] }
  fileprivate var firstColumnHours: Int { columns.first?.hours ?? -1 }
  fileprivate var allSections: [LiveSection<Int, Ticket>] { byLevel + neighbourOrSelf.byLevel }
}

extension Int? {
  fileprivate var orMinusOne: Int { self ?? -1 }
}

struct RandomLiveTests {
  @Test(arguments: seeds(60))
  func liveCollectionsEqualThePlainOnesAndTheirChangesReplay(seed: UInt64) {
    let census = Census()
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      let office = Office(seed: seed, census: census)
      office.run(steps: seed % 3 == 0 ? 40 : 100)
      #expect(office.failure == nil)
    }
    #expect(diagnostics == [] && census.living == 0)
  }

  @Test(arguments: seeds(20), [false, true])
  func everyWriteToAMemberIsReportedAndNoOther(seed: UInt64, isNested: Bool) {
    var random = SeededGenerator(state: seed)
    let (desk, tickets) = (Desk(), (0..<4).map { Ticket("t\($0)") })
    let (array, dictionary) = (desk.mutableArrayValue(for: \.tickets), desk.mutableDictionaryValue(for: \.byID))
    var (heard, due): ([[Ticket]], [Set<Ticket>]) = ([[], []], [[], []])
    let path: KeyPath<Ticket, Int> = isNested ? \.level.littleEndian : \.level
    let observations = [
      desk.observeElements(of: \.tickets, path) { ticket, _ in heard[0].append(ticket) },
      desk.observeElements(of: \.byID.values, path) { ticket, _ in heard[1].append(ticket) },
    ]
    func operate() {
      let ticket: Ticket = tickets[random.below(4)]
      switch random.below(9) {
      case 0: array.append(ticket)
      case 1: array.removeAll { $0 === ticket }
      case 2: desk.tickets = tickets.filter { _ in random.below(2) == 0 }
      case 3: desk.tickets.append(ticket)
      case 4: dictionary[random.below(3)] = random.below(3) == 0 ? nil : ticket
      case 5: desk.byID[random.below(3)] = nil
      default:
        if desk.tickets.contains(ticket) { due[0].insert(ticket) }
        if desk.byID.values.contains(ticket) { due[1].insert(ticket) }
        ticket.level += 1
      }
      checkInvariants([desk] + tickets, isBetweenTurns: false)
    }
    for _ in 0..<300 {
      if random.below(2) == 0 { operate() } else { withBatchedChanges { for _ in 0..<6 { operate() } } }
      #expect(heard.map(Set.init) == due && heard.map(\.count) == due.map(\.count))
      (heard, due) = ([[], []], [[], []])
      checkInvariants([desk] + tickets)
    }
    extendLifetime(observations)
  }

  @Test(arguments: seeds(20))
  func arrangementsOfAtomicStateReplayWhileThreadsWrite(seed: UInt64) {
    final class Pool: SharedObservable, @unchecked Sendable {
      @ObservedAtomic var counters: [Counter] = []
      @Arranged(\Pool.counters, where: { $1.count % 4 != 0 }, sortedBy: { $1.count }) var busy: [Counter]
      @Aggregated(\Pool.busy, sumOf: \.count) var load: Int
    }
    let (pool, counters, differences) = (Pool(), (0..<12).map { _ in Counter() }, Log<CollectionDifference<Counter>>())
    let observation = pool.observeDifferences(of: \.busy, by: ===) { differences.add($0) }
    let elements = pool.observeElements(of: \.counters, \.sum) { _, _ in }
    runTogether(threads: 4) { thread in
      var random = SeededGenerator(state: seed * 4 + UInt64(thread))
      for _ in 0..<400 {
        let counter: Counter = counters[random.below(12)]
        switch random.below(8) {
        case 0, 1: pool.mutableArrayValue(for: \.counters).append(counter)
        case 2: pool.mutableArrayValue(for: \.counters).removeAll { $0 === counter }
        case 3: #expect(pool.load >= 0 && pool.busy.count <= 1_600)
        default: counter.count = random.below(20)
        }
      }
    }
    let plain: [Counter] = pool.counters.filter { $0.count % 4 != 0 }.stablySorted(by: \.count)
    let replayed: [Counter]? = differences.entries.reduce([]) { $0?.applying($1) }
    #expect(replayed?.elementsEqual(plain, by: ===) == true && pool.busy.elementsEqual(plain, by: ===))
    #expect(pool.load == plain.reduce(0) { $0 + $1.count })
    checkInvariants([pool] + counters)
    extendLifetime((observation, elements))
  }
}
