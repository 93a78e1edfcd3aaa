import Foundation
import KVOKitClassic
import Testing

@Suite struct ObservingSeveralObjectsTests {
  private let people: [Person] = [Person(), Person(), Person()]
  private let listener: Listener = Listener()

  @Test func onlyTheObjectsAtTheIndexesAreObservedUntilTheyAreRemoved() throws {
    try people.addObserver(listener, toObjectsAt: [0, 2], forKeyPath: "age", options: [.new], context: context(1))
    for (index, person) in people.enumerated() { person.age = index }
    #expect(listener.changes == ["kind=1 new=0", "kind=1 new=2"] && listener.calls[0].context == context(1))

    #expect(!people.removeObserver(listener, fromObjectsAt: [0, 2], forKeyPath: "age", context: context(2)))
    #expect(people.removeObserver(listener, fromObjectsAt: [0], forKeyPath: "age", context: context(1)))
    #expect(people.removeObserver(listener, fromObjectsAt: RangeSet(Int.min..<Int.max), forKeyPath: "age"))
    for person in people { person.age = 9 }
    #expect(listener.calls.count == 2)
  }

  @Test func aBadIndexOrAnObjectWithoutTheKeyRegistersNothing() {
    let mixed: [KVObject] = [people[0], Team()]
    let errors: [KVCError?] = [
      failure { try people.addObserver(listener, toObjectsAt: [0, 3], forKeyPath: "age", options: [.initial]) },
      failure { try people.addObserver(listener, toObjectsAt: RangeSet(-1..<1), forKeyPath: "age") },
      failure { try mixed.addObserver(listener, toObjectsAt: [0, 1], forKeyPath: "age", options: [.initial]) },
    ]
    people[0].age = 1
    #expect(errors.map { $0?.kind } == [.indexOutOfRange, .indexOutOfRange, .undefinedKey] && listener.calls.isEmpty)
  }
}
