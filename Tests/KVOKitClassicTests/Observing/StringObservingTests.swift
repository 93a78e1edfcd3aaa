import Foundation
import KVOKitClassic
import Testing

@Suite struct StringObservingTests {
  @Test func oneKeyGivesInitialPriorAndNilValues() throws {
    let ada = Person()
    let log = try Log(ada, "nickname", options: [.initial, .prior, .old, .new])
    ada.nickname = "A"
    #expect(log.lines == [">nil", "nil>", "nil>A"])
  }

  @Test func aPathFollowsItsLinksAndLeavesFormerObjectsAlone() throws {
    let (ada, bo): (Person, Person) = (Person("Ada"), Person("Bo"))
    let team = Team(ada)
    let log = try Log(team, "lead.initial")
    ada.name = "Eve"
    team.lead = nil
    team.lead = bo
    ada.name = "Zed"
    #expect(log.lines == ["A>E", "E>nil", "nil>B"])
    #expect(ada.observationInfo.observerCount == 0)
  }

  @Test func anOperatorFollowsMembershipAndValues() throws {
    let team = Team(Person(age: 1))
    let log = try Log(team, "members.@sum.age")
    team.mutableArrayValue(for: \.members).append(Person(age: 2))
    team.members[1].age = 5
    team.members.removeFirst().age = 100
    #expect(log.lines == ["1>3", "3>6", "6>5"])
    #expect(log.changes.allSatisfy { $0.kind == .setting })
  }

  @Test func severalPathsSayWhichChangedAndStartAllOrNotAtAll() throws {
    let ada = Person()
    var heard: [String] = []
    #expect(throws: KVCError.self) {
      try ada.observe(keyPaths: ["age", "nope"], options: [.initial]) { _, path, _ in heard.append(path) }
    }
    let observation: KeyValueObservation = try ada.observe(keyPaths: ["age", "friend.age"]) {
      heard.append($1)
      _ = $2
    }
    ada.friend = Person()
    ada.age = 1
    observation.invalidate()
    ada.age = 2
    #expect(heard == ["friend.age", "age"])
  }

  @Test func anObservationRetainsNothingOnItsPath() throws {
    var team: Team? = Team(Person())
    weak let ada: Person? = team?.lead
    let observation: KeyValueObservation? = try team?.observe("lead.age") { _, _ in }
    team = nil
    #expect(ada == nil && observation?.isActive == false)
  }

  @Test(arguments: [("lead.plain", "\"plain\" of Person"), ("mascot.age", "\"mascot\" of Team"), ("self", "\"self\"")])
  func eachStepIsCheckedForObservableState(path: String, subject: String) throws {
    let team = Team(Person())
    let found: [Diagnostic] = try Diagnostics.capture { _ = try team.observe(path, line: 77) { _, _ in } }
    #expect(found.map(\.kind) == [.notObservable] && found.first?.line == 77)
    #expect(found.first?.message.contains(subject) == true && found.first?.message.contains("@Observed") == true)
  }

  @Test func aStepBehindANilLinkIsCheckedOnceItIsReached() throws {
    let team = Team()
    var log: Log?
    #expect(try Diagnostics.capture { log = try Log(team, "lead.plain") }.isEmpty)
    #expect(Diagnostics.capture { for _ in 0..<2 { team.lead = Person() } }.map(\.kind) == [.notObservable])
    #expect(log?.lines == ["nil>0", "0>0"])
  }

  @Test func aPlainKeyIsReportedWhenObservedOrAnnounced() throws {
    let ada = Person()
    #expect(try Diagnostics.capture { _ = try Log(ada, "plain") }.map(\.kind) == [.notObservable])
    #expect(try Diagnostics.capture { try ada.willChangeValue(forKey: "plain", line: 5) }.map(\.line) == [5])
  }

  @Test func aPathThatStopsBeingReadableCountsAsNilUntilItRecovers() throws {
    let team = Team(Person(age: .max), Person())
    let log = try Log(team, "members.@sum.age", options: [.new])
    let found: [Diagnostic] = Diagnostics.capture { team.members[1].age = 1 }
    team.members[1].age = -1
    #expect(log.lines == [">nil", ">\(Int.max - 1)"])
    #expect(found.count == 1 && found[0].message.contains("does not fit"))
  }

  @MainActor @Test func aMainActorClassTakesAMainActorHandler() throws {
    @MainActor final class Model: @MainActor KeyValueCoding {
      @Observed var count: Int = 0
      var doubled: Int = 0
      static var keys: [KVCKey] { [KVCKey("count", \Model.count)] }
    }
    let model = Model()
    let observation: KeyValueObservation = try model.observe("count") { model, _ in model.doubled = model.count * 2 }
    let listener = Listener()
    try listener.kvoController.observe(model, keyPath: "count") { $0.notes.append("\($1.doubled) \($2.kind)") }
    try model.setValue("4", forKeyPath: "count")
    #expect(listener.notes == ["8 setting"])
    observation.invalidate()
  }

  @Test func aSharedObjectIsObservedByNameFromManyThreads() throws {
    final class Counter: KeyValueCoding, SharedObservable, @unchecked Sendable {
      @ObservedAtomic var value: Int = 0
      static var keys: [KVCKey] { [KVCKey("value", \Counter.value)] }
    }
    let (source, calls): (Counter, Counter) = (Counter(), Counter())
    let observation: KeyValueObservation = try source.observe("value") { _, _ in calls.withLock(\.$value) { $0 += 1 } }
    DispatchQueue.concurrentPerform(iterations: 200) { number in
      let listener = Listener()
      try? source.addObserver(listener, forKeyPath: "value")
      #expect(source.removeObserver(listener, forKeyPath: "value"))
      try? source.setValue(number, forKey: "value")
    }
    #expect(calls.value == 200)
    observation.invalidate()
  }
}
