import KVOKit
import Testing

/// Sort keys and terms whose `<` reads observable properties.
struct ObjectKeyTests {
  private final class Team: KeyValueObservable {
    @Observed var points: Int = 0
    let id: Int

    init(id: Int) { self.id = id }
  }

  /// What its `<` reads depends on the other operand, and is nothing at all for itself.
  private final class Runner: KeyValueObservable, Comparable {
    @Observed var team: Team
    @Observed var laps: Int = 0
    @Observed var time: Int = 0
    @Computed({ (runner: Runner) in runner.time / 2 }) var pace: Int

    init(in team: Team) { self.team = team }

    var score: Int { team.points * 1_000 + team.id * 100 + laps * 10 + time / 2 }

    static func == (lhs: Runner, rhs: Runner) -> Bool { lhs === rhs }
    static func < (lhs: Runner, rhs: Runner) -> Bool {
      if lhs === rhs { return false }
      if lhs.team !== rhs.team { return (lhs.team.points, lhs.team.id) < (rhs.team.points, rhs.team.id) }
      return lhs.laps != rhs.laps ? lhs.laps < rhs.laps : lhs.pace < rhs.pace
    }
  }

  private final class Race: KeyValueObservable {
    @Observed var runners: [Runner] = []
    @Observed var isAscending: Bool = true
    @Arranged(\Race.runners, sortedBy: { $1 }, ascending: \.isAscending) var ranking: [Runner]
    @Aggregated(\Race.runners, minOf: { $0 }) var least: Runner?
    @Aggregated(\Race.runners, maxOf: { $0 }) var greatest: Runner?
  }

  @Test(arguments: seeds(30), [2, 6, 50])
  func theOrderFollowsWhateverTheComparisonsRead(seed: UInt64, count: Int) {
    var random = SeededGenerator(state: seed)
    let (race, teams) = (Race(), (0..<3).map(Team.init))
    let runners = race.mutableArrayValue(for: \.runners)
    race.runners = (0..<count).map { Runner(in: teams[$0 % 3]) }
    var copy: [Runner]? = race.ranking
    let observation = race.observeDifferences(of: \.ranking) { copy = copy?.applying($0) }
    for _ in 0..<40 {
      withBatchedChanges {
        for _ in 0...random.below(3) {
          let (index, team) = (random.below(runners.count), teams[random.below(3)])
          switch random.below(12) {
          case 0: runners.insert(random.below(2) == 0 ? runners[index] : Runner(in: team), at: index)
          case 1: if runners.count > 1 { runners.remove(at: index) }
          case 2: race.isAscending.toggle()
          case 3: runners[index].team = team
          case 4, 5: team.points = random.below(3)
          case 6...8: runners[index].laps = random.below(3)
          default: runners[index].time = random.below(9)
          }
          if random.below(6) == 0 { #expect(race.ranking.count == runners.count) }
        }
      }
      checkInvariants([race])
      #expect(copy == race.runners.stablySorted(ascending: race.isAscending, by: \.score))
      #expect(race.least?.score == race.runners.map(\.score).min())
      #expect(race.greatest?.score == race.runners.map(\.score).max())
    }
    observation.invalidate()
  }

  @Test func aKeyThatIsReplacedByAnEqualObjectFollowsTheNewOne() {
    final class Grade: KeyValueObservable, Comparable {
      @Observed var mark: Int = 0

      static func == (lhs: Grade, rhs: Grade) -> Bool { lhs.mark == rhs.mark }
      static func < (lhs: Grade, rhs: Grade) -> Bool { lhs !== rhs && lhs.mark < rhs.mark }
    }
    final class Course: KeyValueObservable {
      let pupils: [Int] = [0, 1]
      @Observed var grades: [Grade] = Array(repeating: Grade(), count: 2)
      @Arranged(\Course.pupils, sortedBy: { $0.grades[$1] }) var ranking: [Int]
    }
    let course = Course()
    #expect(course.ranking == [0, 1])
    course.grades[0] = Grade()
    #expect(course.ranking == [0, 1])
    course.grades[0].mark = 1
    #expect(course.ranking == [1, 0])
  }

  @Test(arguments: seeds(10))
  func theOrderIsRightOnceOtherThreadsHaveStoppedWriting(seed: UInt64) {
    final class Job: SharedObservable, Comparable, @unchecked Sendable {
      @ObservedAtomic var rank: Int = 0

      static func == (lhs: Job, rhs: Job) -> Bool { lhs === rhs }
      static func < (lhs: Job, rhs: Job) -> Bool { lhs !== rhs && lhs.rank < rhs.rank }
    }
    final class Backlog: SharedObservable, @unchecked Sendable {
      let jobs: [Job] = (0..<20).map { _ in Job() }
      @Arranged(\Backlog.jobs, sortedBy: { $1 }) var sorted: [Job]
      @Aggregated(\Backlog.jobs, maxOf: { $0 }) var last: Job?
    }
    let backlog = Backlog()
    runTogether(threads: 3) { thread in
      var random = SeededGenerator(state: seed * 3 + UInt64(thread))
      for _ in 0..<100 {
        backlog.jobs[random.below(20)].rank = random.below(50)
        #expect(backlog.sorted.count == 20 && backlog.last != nil)
      }
    }
    checkInvariants([backlog])
    #expect(backlog.sorted == backlog.jobs.stablySorted(by: \.rank) && backlog.last?.rank == backlog.sorted[19].rank)
  }
}
