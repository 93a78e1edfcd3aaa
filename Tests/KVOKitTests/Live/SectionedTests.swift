import Foundation
import KVOKit
import Testing

struct SectionedTests {
  private let desk: Desk = Desk()
  /// Two in each of the sections 0, 2 and 4, in no order of those.
  private let tickets: [Ticket] = (0..<6).map { Ticket("t\($0)", level: (5 - $0) % 3 * 2) }
  private let heard: Log<String> = Log()

  init() {
    desk.tickets = tickets
  }

  private func listen(to path: KeyPath<Desk, [LiveSection<Int, Ticket>]> = \.byLevel) -> KeyValueObservation {
    desk.observeSections(of: path) { [heard] in heard.add($0.text) }
  }

  @Test func sectionsAreInTheOrderOfTheirKeysAndElementsInThatOfTheSource() {
    #expect(desk.byLevel.map { "\($0.key) \($0.elements)" } == ["0 [t2, t5]", "2 [t1, t4]", "4 [t0, t3]"])
  }

  @Test func aSectionIsOneObjectWhileItHasElementsAndIsCurrentWithoutTheListBeingRead() {
    let sections = desk.byLevel
    withBatchedChanges {
      (tickets[2].level, tickets[5].level, tickets[0].level) = (2, 2, 0)
    }
    #expect(sections[0].elements == [tickets[0]] && desk.byLevel == sections)
    tickets[0].level = 4
    #expect(sections[0].elements == [] && desk.byLevel == Array(sections[1...]))
    tickets[0].level = 0
    #expect(sections[0].elements == [] && desk.byLevel[0] !== sections[0])
  }

  @Test func eachWriteIsOneChangeInATableViewsForm() {
    let (observation, proxy) = (listen(), desk.mutableArrayValue(for: \.tickets))
    tickets[0].level = 0
    tickets[0].level = 0
    proxy.move(from: 5, to: 0)
    tickets[3].level = 2
    tickets[1].level = 1
    tickets[1].level = 9
    proxy.append(Ticket("new", level: 2))
    tickets[4].isOpen = false
    #expect(heard.take() == ["2.0→0.0", "0.2→0.0", "-s2 +1.1", "+s1 -1.0", "-s1 +s2", "+1.2", "-1.1"])
    observation.invalidate()
  }

  @Test(arguments: [false, true])
  func aBatchIsOneChangeAndNoneIfItEndsWhereItBegan(isRead: Bool) {
    let observation = listen()
    func write(_ body: () -> Void) {
      body()
      if isRead { _ = desk.byLevel }
    }
    withBatchedChanges {
      write { tickets[0].level = 2 }
      write { tickets[0].level = 0 }
      write { tickets[1].level = 7 }
      write { tickets[1].level = 4 }
    }
    withBatchedChanges {
      write { tickets[5].isOpen = false }
      write { tickets[2].level = 4 }
      write { (tickets[5].isOpen, tickets[2].level) = (true, 0) }
    }
    #expect(heard.take() == ["2.0→0.0 1.0→2.0"])
    observation.invalidate()
  }

  @Test func sectionsThatAreSortedAgainOrReachedThroughALinkAreFollowed() {
    let observations = [listen(to: \.highestFirst), listen(to: \.neighbourOrSelf.byLevel)]
    tickets[0].level = 0
    #expect(heard.take() == ["0.0→2.0", "2.0→0.0"])
    let neighbour = Desk()
    neighbour.tickets = [tickets[1]]
    desk.neighbour = neighbour
    neighbour.tickets.append(tickets[4])
    #expect(heard.take() == ["-s0 -s1 -s2 +s0", "+0.1"])
    extendLifetime(observations)
  }

  @Test func aWriteRunsTheClosureForItsElementAndWakesOnlyTheSectionsThatItChanges() {
    let transcripts: [Transcript] = desk.byLevel.map { Transcript($0, \.elements) }
    let (list, untouched) = (Transcript(desk, \.byLevel), desk.byLevel[1])
    var runs: Int = 0
    let effect = trackEffect { runs += untouched.elements.isEmpty ? 0 : 1 }
    desk.filtered = []
    tickets[0].level = 0
    #expect(desk.filtered == [tickets[0]] && list.take() == [])
    let edits: [[String]] = [["insertion [0] _→[t0]"], [], ["removal [0] [t0]→_"]]
    #expect(transcripts.map { $0.take() } == edits)
    tickets[3].level = 8
    #expect(runs == 1 && list.take().count > 0)
    effect.invalidate()
  }

  @Test func eachSectionMayHaveAModelWithTotalsOfItsOwn() {
    let columns: [Column] = desk.columns
    let transcript = Transcript(columns[0], \.hours)
    tickets[0].hours = 5
    withBatchedChanges {
      tickets[0].level = 0
      #expect(columns.map(\.hours) == [7, 2, 1])
    }
    #expect(transcript.take() == ["2→7"] && desk.columns.elementsEqual(columns, by: ===))
  }

  @Test func aMutationInPlaceOfValuesListsOnlyTheRowsThatItChanges() {
    desk.numbers = [0, 1, 3, 4, 6]
    let observation = desk.observeSections(of: \.byRemainder) { heard.add($0.text) }
    desk.numbers[2] = 7
    desk.numbers.append(9)
    #expect(heard.take() == ["-0.1 +1.2", "+0.2"])
    observation.invalidate()
  }

  @Test func aLongSectionStaysInOrder() {
    var random = SeededGenerator(state: 1)
    desk.numbers = Array(0..<1_500)
    let numbers = desk.mutableArrayValue(for: \.numbers)
    for step in 0..<12 {
      #expect(desk.byRemainder.map(TableView.Section.init) == desk.largeNumbers.grouped { $0 % 3 })
      let start: Int = random.below(numbers.count / 2)
      if step % 2 == 0 {
        numbers.replaceSubrange(start..<(step % 4 == 0 ? numbers.count : start + numbers.count / 2), with: [])
      } else {
        numbers.append(contentsOf: (0..<1_000).map { _ in random.below(2_000) })
      }
    }
  }

  @Test func keysThatAreNaNShareTheLastSection() {
    final class Samples: KeyValueObservable {
      @Observed var values: [Double] = [.nan, 2, .nan, 1]
      @Sectioned(\Samples.values, by: { $1 }) var sections: [LiveSection<Double, Double>]
    }
    let samples = Samples()
    #expect(samples.sections.map { "\($0.key) \($0.elements.count)" } == ["1.0 1", "2.0 1", "nan 2"])
    samples.mutableArrayValue(for: \.values).append(contentsOf: [3, .nan])
    #expect(samples.sections.map(\.elements.count) == [1, 1, 1, 3])
  }

  @Test(arguments: seeds(20), [false, true])
  func keysThatAreObjectsReorderJoinAndSplitTheirSections(seed: UInt64, isEqualByName: Bool) throws {
    final class Project: KeyValueObservable, Comparable {
      @Observed var name: Int = 0
      var isEqualByName: Bool = false

      static func == (lhs: Project, rhs: Project) -> Bool { lhs === rhs || (lhs.isEqualByName && lhs.name == rhs.name) }
      static func < (lhs: Project, rhs: Project) -> Bool { lhs !== rhs && lhs.name < rhs.name }
    }
    final class Plan: KeyValueObservable {
      let projects: [Project] = (0..<4).map { _ in Project() }
      let tickets: [Ticket] = (0..<8).map { Ticket("t\($0)", level: $0 % 4) }
      @Sectioned(\Plan.tickets, by: { $0.projects[$1.level] }) var sections: [LiveSection<Project, Ticket>]
    }
    var random = SeededGenerator(state: seed)
    let plan = Plan()
    for project in plan.projects { project.isEqualByName = isEqualByName }
    var table = TableView(showing: plan.sections.map(TableView.Section.init))
    let observation = plan.observeSections(of: \.sections) { change in
      #expect(throws: Never.self) { try table.apply(change, from: plan.sections.map(TableView.Section.init)) }
    }
    for _ in 0..<60 {
      withBatchedChanges {
        if random.below(2) == 0 { plan.projects[random.below(4)].name = random.below(4) }
        if random.below(2) == 0 { plan.tickets[random.below(8)].level = random.below(4) }
      }
      checkInvariants([plan])
      let names: [Int] = table.sections.map(\.key.name)
      #expect(names == names.sorted() && table.sections.map(\.rows.count).reduce(0, +) == 8)
      for section in table.sections {
        #expect(section.rows == plan.tickets.filter { plan.projects[$0.level] == section.key })
      }
    }
    observation.invalidate()
  }

  @Test func aSectionKeepsNeitherItsOwnerNorTheElementsThatHaveLeft() {
    let census = Census()
    var desk: Desk? = Desk()
    desk?.tickets = tickets + [Ticket("own", census: census)]
    let (columns, observation) = (desk?.columns ?? [], desk?.observeSections(of: \.byLevel) { _ in })
    #expect(columns[0].section.elements.count == 3)
    Transcript(columns[0].section, \.elements).observation?.invalidate()
    desk?.filtered = []
    desk?.mutableArrayValue(for: \.tickets).removeLast()
    #expect(census.living == 0)
    weak let weakDesk: Desk? = desk
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      desk = nil
      #expect(columns.map(\.hours) == [2, 2, 2])
    }
    #expect(weakDesk == nil && observation?.isActive == false && diagnostics == [])
  }

  @Test func aLongBatchThatIsReadAfterEachWriteNeedsNoDeepStack() async {
    await onSmallStack {
      let desk = Desk()
      desk.tickets = (0..<3).map { Ticket("t\($0)", level: $0 % 2) }
      let observation = desk.observeSections(of: \.byLevel) { _ in }
      withBatchedChanges {
        for step in 1...(isThorough ? 10_000 : 1_000) {
          desk.tickets[2].level = step % 2
          _ = desk.byLevel
        }
        observation.invalidate()
      }
      #expect(desk.byLevel.map(\.elements.count) == [2, 1])
    }
  }

  @Test func announcingThePropertyRunsItsClosureAgain() {
    final class Rack: KeyValueObservable {
      let numbers: [Int] = [1, 2, 3]
      var limit: Int = 2
      @Sectioned(\Rack.numbers, by: { $1 < $0.limit ? "low" : "top" }) var sections: [LiveSection<String, Int>]
    }
    let rack = Rack()
    let (observation, count) = (
      rack.observeSections(of: \.sections) { heard.add($0.text) }, Transcript(rack.sections[0], \.elements.count)
    )
    rack.withChange(of: \.sections) { rack.limit = 3 }
    #expect(heard.take() == ["1.0→0.1"] && count.take() == ["1→2"])
    observation.invalidate()
  }

  @Test func sectionsAndMappedListsDropOutOfCodable() throws {
    final class Rack: KeyValueObservable, Codable {
      @Observed var numbers: [Int] = []
      @Arranged(\Rack.numbers, order: { _ in [SortKey(\.self, ascending: false)] }) var sorted: [Int]
      @Sectioned(\Rack.sorted, by: { $1 % 2 }) var sections: [LiveSection<Int, Int>]
      @Mapped(\Rack.sections, { "\($1.key)" }) var titles: [String]
    }
    let data = Data(#"{"numbers":[1,2,3]}"#.utf8)
    let rack = try JSONDecoder().decode(Rack.self, from: data)
    #expect(rack.sections.map(\.elements) == [[2], [3, 1]] && rack.titles == ["0", "1"])
    #expect(try JSONEncoder().encode(rack) == data)
  }

  @Test(arguments: seeds(20))
  func changesOfAtomicStateReplayWhileThreadsWrite(seed: UInt64) {
    final class Pool: SharedObservable, @unchecked Sendable {
      let counters: [Counter] = (0..<12).map { _ in Counter() }
      @Sectioned(\Pool.counters, by: { $1.count }) var sections: [LiveSection<Int, Counter>]
      @Mapped(\Pool.sections, { $1.key }) var keys: [Int]
      @Computed({ (pool: Pool) in pool.sections.map(\.elements.count) }) var sizes: [Int]
    }
    let (pool, changes) = (Pool(), Log<SectionChange>())
    let observation = pool.observeSections(of: \.sections) { changes.add($0) }
    runTogether(threads: 4) { thread in
      var random = SeededGenerator(state: seed * 4 + UInt64(thread))
      for _ in 0..<150 {
        // The first counter keeps the first section in being, so that its size can be replayed.
        pool.counters[1 + random.below(11)].count = random.below(4)
        #expect(pool.keys.first == 0 && pool.sizes[0] > 0 && pool.sections[0].elements.first === pool.counters[0])
      }
    }
    let (sectionCount, firstSize): (Int, Int) = changes.entries.reduce((1, 12)) { sizes, change in
      let arrivals: Int = (change.insertedRows + change.movedRows.map(\.to)).count { $0.section == 0 }
      let leavers: Int = (change.removedRows + change.movedRows.map(\.from)).count { $0.section == 0 }
      return (sizes.0 + change.insertedSections.count - change.removedSections.count, sizes.1 + arrivals - leavers)
    }
    checkInvariants([pool])
    let plain = pool.counters.map(\.count).grouped { $0 }
    #expect(pool.keys == plain.map(\.key) && pool.sizes == plain.map(\.rows.count))
    #expect(sectionCount == plain.count && firstSize == plain[0].rows.count)
    observation.invalidate()
  }
}
