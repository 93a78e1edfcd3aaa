import KVOKit
import Testing

struct DifferenceTests {
  private func difference(from old: [Int], to new: [Int]) -> CollectionDifference<Int>? {
    let order = Order(old)
    var heard: CollectionDifference<Int>?
    let observation = order.observeDifferences(of: \.items) { heard = $0 }
    order.items = new
    observation.invalidate()
    return heard
  }

  @Test func anAssignmentBetweenAnyTwoSmallArraysGivesAMinimalDifference() {
    let arrays: [[Int]] = (0...4).flatMap { count in (0..<1 << count).map { bits in (0..<count).map { bits >> $0 & 1 } }
    }
    for old in arrays {
      for new in arrays {
        let heard: CollectionDifference<Int>? = difference(from: old, to: new)
        #expect(heard?.count == (old == new ? nil : new.difference(from: old).count))
        #expect(old.applying(heard.map { [$0] } ?? []) == new)
      }
    }
  }

  @Test func scatteredChangesInALargeArrayStayMinimal() {
    let old = Array(0..<10_000)
    #expect(difference(from: old, to: old.filter { $0 % 1_000 != 7 })?.count == 10)
  }

  @Test(arguments: [5_000, 4_900, 100])
  func aLargeShuffleGivesACorrectDifferenceInLinearlyManyComparisons(keeping count: Int) {
    var random = SeededGenerator(state: 1)
    let old = Array(0..<5_000)
    let order = Order(old)
    var (comparisons, rebuilt): (Int, [Int]?) = (0, nil)
    func match(_ one: Int, _ other: Int) -> Bool {
      comparisons += 1
      return one == other
    }
    let observation = order.observeDifferences(of: \.items, by: match) { rebuilt = old.applying($0) }
    order.items = Array(old.shuffled(using: &random).prefix(count))
    #expect(rebuilt == order.items)
    #expect(comparisons < 150_000)
    observation.invalidate()
  }

  @Test func aProxyMoveIsOneDifferenceThatIsMarkedAsAMove() {
    let order = Order([7, 8, 9])
    var heard: [[CollectionDifference<Int>.Change]] = []
    let observation = order.observeDifferences(of: \.items) { heard.append(Array($0)) }
    order.mutableArrayValue(for: \.items).move(from: 2, to: 0)
    #expect(
      heard == [[.remove(offset: 2, element: 9, associatedWith: 0), .insert(offset: 0, element: 9, associatedWith: 2)]])
    observation.invalidate()
  }

  @Test func objectsCanBeComparedByIdentity() {
    let (order, ada) = (Order(), Person("Ada"))
    order.people = [ada]
    var counts: [[Int]] = []
    let observation = order.observeDifferences(of: \.people, by: ===) {
      counts.append([$0.removals.count, $0.insertions.count])
    }
    order.people = [Person("Ada"), ada]
    #expect(counts == [[0, 1]])
    observation.invalidate()
  }
}

struct ElementTests {
  private let order: Order = Order()
  private let ada: Person = Person("Ada")
  private let bob: Person = Person("Bob")
  private let heard: Log<String> = Log()

  private func observeAges(_ options: ObservingOptions = [.old, .new]) -> KeyValueObservation {
    order.observeElements(of: \.people, \.age, options: options) { [heard] in heard.add("\($0.name) \($1.text)") }
  }

  @Test func observationFollowsMembershipThroughEveryKindOfWrite() {
    order.people = [ada]
    let observation: KeyValueObservation = observeAges()
    let people = order.mutableArrayValue(for: \.people)
    let writes: [() -> Void] = [
      {}, { people.append(bob) }, { people.swapAt(0, 1) }, { people.move(from: 0, to: 1) }, { people.remove(at: 0) },
      { people[0] = ada }, { order.people.append(bob) }, { withBatchedChanges { _ = people.removeLast() } },
      { order.people = [] },
    ]
    for write in writes {
      write()
      for person in [ada, bob] { person.age = 0 }
      #expect(heard.take() == order.people.map { "\($0.name) 0→0" }.sorted())
    }
    observation.invalidate()
  }

  @Test func anObjectThatAppearsTwiceIsReportedOnceUntilItsLastCopyGoes() {
    order.people = [ada, ada]
    let observation: KeyValueObservation = observeAges()
    for age in 1...2 {
      ada.age = age
      order.mutableArrayValue(for: \.people).removeLast()
    }
    ada.age = 3
    #expect(heard.entries == ["Ada 0→1", "Ada 1→2"])
    observation.invalidate()
  }

  @Test func eachObjectGetsAnInitialNotificationAsItJoins() {
    order.people = [ada]
    let observation: KeyValueObservation = observeAges([.initial, .new])
    order.people = [bob, ada]
    #expect(heard.entries == ["Ada initial _→0", "Bob initial _→0"])
    observation.invalidate()
  }

  @Test func inABatchAnObjectThatJoinsIsReportedAfterTheBatchFromItsInitialValueOn() {
    let observation: KeyValueObservation = observeAges([.initial, .old, .new])
    withBatchedChanges {
      order.people.append(ada)
      ada.age = 1
      #expect(heard.count == 0)
    }
    #expect(heard.entries == ["Ada initial _→0", "Ada 0→1"])
    observation.invalidate()
  }

  @Test func aWriteIsReportedEvenIfTheBatchGoesOnToDropTheLastReferenceToTheObject() {
    order.people = [Person("Cy")]
    weak let member: Person? = order.people[0]
    let observation: KeyValueObservation = observeAges()
    withBatchedChanges {
      order.people[0].age = 1
      order.people.removeAll()
    }
    #expect(heard.entries == ["Cy 0→1"] && member == nil)
    observation.invalidate()
  }

  @Test func aWriteIsReportedEvenIfAnEarlierHandlerRemovesTheObject() {
    let remover = ada.observe(\.age) { _, _ in order.people = [] }
    order.people = [ada]
    let observation: KeyValueObservation = observeAges()
    for age in 1...2 { ada.age = age }
    #expect(heard.entries == ["Ada 0→1"])
    extendLifetime((remover, observation))
  }

  @Test func theHandlerIsNotReenteredThroughAnotherElement() {
    order.people = [ada, bob]
    let observation = order.observeElements(of: \.people, \.age) { person, _ in
      if person === ada { bob.age = 1 }
      heard.add(person.name)
    }
    ada.age = 1
    #expect(heard.entries == ["Ada", "Bob"])
    observation.invalidate()
  }

  @Test func theElementsAreLetGoWhenTheOwnerDies() {
    var order: Order? = Order()
    order?.people = [ada]
    let observation: KeyValueObservation? = order?.observeElements(of: \.people, \.age) { _, _ in }
    #expect(ada.observationInfo.observerCount == 1)
    order = nil
    #expect(ada.observationInfo.observerCount == 0 && observation?.isActive == false)
  }

  @Test func setsAreFollowedToo() {
    final class Seat: KeyValueObservable, Hashable {
      @Observed var isTaken: Bool = false
      static func == (lhs: Seat, rhs: Seat) -> Bool { lhs === rhs }
      func hash(into hasher: inout Hasher) { hasher.combine(ObjectIdentifier(self)) }
    }
    final class Hall: KeyValueObservable {
      @Observed var seats: Set<Seat> = []
    }
    let (hall, seat) = (Hall(), Seat())
    let observation = hall.observeElements(of: \.seats, \.isTaken) { heard.add($1.text) }
    hall.mutableSetValue(for: \.seats).insert(seat)
    seat.isTaken = true
    hall.mutableSetValue(for: \.seats).remove(seat)
    seat.isTaken = false
    #expect(heard.entries == ["_→true"])
    observation.invalidate()
  }

  @Test func anAggregateFollowsBothElementsAndMembership() {
    let transcript = Transcript(order, \.totalAge)
    order.people = [ada, bob, ada]
    ada.age = 10
    order.mutableArrayValue(for: \.people).removeAll { $0 === ada }
    ada.age = 11
    #expect(transcript.take() == ["0→0", "0→20", "20→0"])
  }
}
