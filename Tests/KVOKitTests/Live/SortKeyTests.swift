import KVOKit
import Testing

struct SortKeyTests {
  private final class Parcel: KeyValueObservable {
    let name: String
    @Observed var priority: Int
    @Observed var weight: Double?

    init(_ name: String, _ priority: Int, _ weight: Double?) {
      (self.name, self.priority, self.weight) = (name, priority, weight)
    }
  }

  private final class Van: KeyValueObservable {
    let parcels: [Parcel] = [
      Parcel("a", 1, 2), Parcel("b", 2, nil), Parcel("c", 1, .nan), Parcel("d", 2, 1), Parcel("e", 1, nil),
    ]
    @Observed var order = [SortKey(\Parcel.priority, ascending: false), SortKey(\Parcel.weight)]
    @Arranged(\Van.parcels, where: { $0.admits($1) }, order: \.order) var sorted: [Parcel]
    var evaluated: String = ""
    var names: String { sorted.map(\.name).joined() }

    func admits(_ parcel: Parcel) -> Bool {
      evaluated += parcel.name
      return true
    }
  }

  private let van: Van = Van()

  @Test func laterKeysSettleTiesAndNilIsTheLeastAndNaNComesLast() {
    #expect(van.names == "bdeac")
    van.order[1].ascending = false
    #expect(van.names == "dbaec")
  }

  @Test func aKeyMayBeAClosureAndNoKeysLeaveTheOrderOfTheSource() {
    van.order = [SortKey { $0.weight?.isNaN == false ? $0.weight : nil }, SortKey({ $0.name }, ascending: false)]
    #expect(van.names == "ecbda")
    van.order = []
    #expect(van.names == "abcde")
  }

  @Test func aWriteOrAnEqualListRunsTheClosuresForNoOtherElement() {
    _ = van.names
    van.evaluated = ""
    van.parcels[4].weight = 3
    van.order = [SortKey(\.priority, ascending: false), SortKey(\.weight)]
    #expect(van.names == "bdaec" && van.evaluated == "e")
  }

  @Test func anotherListOfKeysIsHeardAsMoves() {
    var heard: [CollectionDifference<Parcel>] = []
    let observation = van.observeDifferences(of: \.sorted, by: ===) { heard.append($0) }
    van.order = [SortKey(\.name)]
    #expect(van.names == "abcde" && heard.map(\.count) == [4])
    for case .insert(_, _, let origin) in heard.joined() { #expect(origin != nil) }
    observation.invalidate()
  }

  @Test func aKeyWhoseEqualityComparesOnlyAnIDIsFollowedByItsOrder() {
    struct Street: Comparable {
      let id: Int
      var name: String

      static func == (lhs: Street, rhs: Street) -> Bool { lhs.id == rhs.id }
      static func < (lhs: Street, rhs: Street) -> Bool { lhs.name < rhs.name }
    }
    final class House: KeyValueObservable {
      @Observed var street: Street
      init(_ street: Street) { self.street = street }
    }
    final class Town: KeyValueObservable {
      let houses: [House] = [House(Street(id: 0, name: "a")), House(Street(id: 1, name: "b"))]
      @Arranged(\Town.houses, sortedBy: { $1.street }) var sorted: [House]
      @Arranged(\Town.houses, order: { _ in [SortKey(\.street)] }) var ordered: [House]
      @Sectioned(\Town.houses, by: { $1.street }) var sections: [LiveSection<Street, House>]
      var names: [[String]] { [sorted.map(\.street.name), ordered.map(\.street.name), sections.map(\.key.name)] }
    }
    let town = Town()
    #expect(town.names == Array(repeating: ["a", "b"], count: 3))
    town.houses[0].street.name = "c"
    #expect(town.names == Array(repeating: ["b", "c"], count: 3))
  }

  @Test func keysAreEqualByTheirKeyPathsOrAsCopies() {
    let key = SortKey<Parcel> { $0.name }
    #expect([key] == [key] && key != SortKey { $0.name } && key.keyPath == nil)
    #expect(van.order[1] == SortKey(\.weight) && van.order[0] != SortKey(\.priority))
    #expect(van.order[0].keyPath == \Parcel.priority)
  }
}
