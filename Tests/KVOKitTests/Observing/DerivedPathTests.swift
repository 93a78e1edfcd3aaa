import KVOKit
import Testing

struct DerivedPathTests {
  @Test func aNestedPathFollowsReplacedAndNilLinks() {
    let (account, ada, bob) = (Account(), Person("Ada"), Person("Bob"))
    let transcript = Transcript(account, \.owner?.name)
    account.owner = ada
    ada.name = "Ada L."
    account.owner = bob
    ada.name = "silent"
    #expect(ada.observationInfo.observerCount == 0)
    account.owner = nil
    bob.name = "silent"
    #expect(transcript.take() == ["nil→Ada", "Ada→Ada L.", "Ada L.→Bob", "Bob→nil"])
  }

  /// Short chains are read by another mechanism than long ones.
  @Test(arguments: 1...5)
  func aChainOfAnyLengthCanBeCutAndMendedAtEachLink(links: Int) {
    let paths: [KeyPath<Person, String?>] = [
      \.friend?.name, \.friend?.friend?.name, \.friend?.friend?.friend?.name, \.friend?.friend?.friend?.friend?.name,
      \.friend?.friend?.friend?.friend?.friend?.name,
    ]
    let people: [Person] = (0...links).map { Person("p\($0)") }
    for (person, friend) in zip(people, people.dropFirst()) { person.friend = friend }
    let transcript = Transcript(people[0], paths[links - 1])
    for cut in 0..<links {
      people[cut].friend = nil
      #expect(people.map(\.observationInfo.observerCount) == people.indices.map { $0 <= cut ? 1 : 0 })
      people[cut].friend = people[cut + 1]
      #expect(transcript.take() == ["p\(links)→nil", "nil→p\(links)"])
    }
  }

  @Test func aPathIsAttachedToNewObjectsBeforeItsHandlerRuns() {
    let account = Account()
    var heard: [String] = []
    let observation = account.observe(\.owner?.name, options: [.old, .new]) { reported, change in
      #expect(reported === account)
      heard.append(change.text)
      if heard.count == 1 { reported.owner?.name = "Bob" }
    }
    account.owner = Person("Ada")
    #expect(heard == ["nil→Ada", "Ada→Bob"])
    observation.invalidate()
  }

  @Test func subscriptsAndDictionaryEntriesAreObservable() {
    let (account, order) = (Account(), Order())
    order.people = [Person("Ada")]
    var tea: [Int?] = []
    let observation = account.onChange(of: \.prices["tea"]) { tea.append($1) }
    let firstName = Transcript(order, \.people[0].name)
    account.prices["tea"] = 2
    account.prices["cake"] = 5
    account.prices["tea"] = nil
    order.people[0].name = "Bea"
    order.people.insert(Person("Cy"), at: 0)
    #expect(tea == [2, nil])
    #expect(firstName.take() == ["Ada→Bea", "Bea→Cy"])
    observation.invalidate()
  }

  private final class Shapes: KeyValueObservable {
    @Observed var top: Int = 1
    @Observed var usesSpare: Bool = false
    @Observed var spare: Int = 100
    @Observed var reads: Int = 0
    var evaluations: Int = 0
    var cache: Int?

    var left: Int { top * 2 }
    var right: Int { top * 3 }
    var diamond: Int {
      evaluations += 1
      return left + right
    }
    var branch: Int { usesSpare ? spare : top }
    var counted: Int {
      reads = reads + 1
      return top
    }
    var cached: Int {
      if let cache { return cache }
      cache = top
      return top
    }
  }

  @Test func aDiamondFiresOnceAndIsReadOncePerWrite() {
    let shapes = Shapes()
    let transcript = Transcript(shapes, \.diamond, [.new])
    #expect(shapes.evaluations == 1)
    shapes.top = 2
    #expect(transcript.take() == ["_→10"])
    #expect(shapes.evaluations == 2)
  }

  @Test func dependenciesFollowTheBranchTaken() {
    let shapes = Shapes()
    let transcript = Transcript(shapes, \.branch)
    shapes.spare = 200
    shapes.usesSpare = true
    shapes.top = 2
    shapes.spare = 300
    #expect(transcript.take() == ["1→200", "200→300"])
  }

  @Test func readsAndRegistrationsInAHandlerAreNotDependencies() {
    final class Nosy: KeyValueObservable {
      @Observed var own: Int = 0
      let other: Account = Account()
      var value: Int {
        _ = other.observe(\.balance, options: [.initial]) { account, _ in _ = account.bonus }
        return own
      }
    }
    let nosy = Nosy()
    var calls: Int = 0
    let observation = nosy.observe(\.value, options: [.initial]) { nosy, _ in
      calls += 1
      _ = nosy.other.total
    }
    nosy.own = 1
    nosy.other.balance = 1
    nosy.other.bonus = 1
    #expect(calls == 2)
    observation.invalidate()
  }

  @Test func aWriteInAGetterIsDeliveredAfterTheReadAndWakesNoReaderOfThatGetter() {
    let shapes = Shapes()
    let reads = Transcript(shapes, \.reads, [.new])
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      let (first, second) = (Transcript(shapes, \.counted, [.new]), Transcript(shapes, \.counted, [.new]))
      shapes.top = 2
      #expect(first.take() == ["_→2"])
      #expect(second.take() == ["_→2"])
    }
    #expect(reads.take() == ["_→1", "_→2", "_→3", "_→4"])
    #expect(diagnostics == [])
  }

  @Test func aReadThatTouchesNothingKeepsTheEarlierDependencies() {
    let shapes = Shapes()
    let transcript = Transcript(shapes, \.cached, [.new])
    shapes.top = 2
    shapes.cache = nil
    shapes.top = 3
    #expect(transcript.take() == ["_→1", "_→3"])
  }

  @Test func aCycleOfLinksIsFine() {
    let ada = Person("Ada")
    ada.friend = ada
    let transcript = Transcript(ada, \.friend?.friend?.name)
    ada.name = "Bea"
    ada.friend = nil
    #expect(transcript.take() == ["Ada→Bea", "Bea→nil"])
  }
}
