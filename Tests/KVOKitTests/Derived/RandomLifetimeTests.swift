import Foundation
import KVOKit
import Testing

private final class Thing: KeyValueObservable {
  @Observed var size: Int
  @ObservedWeak var friend: Thing?
  @Computed({ (thing: Thing) in thing.size + (thing.friend?.size ?? 100) }) var withFriend: Int
  @Computed({ (thing: Thing) in thing.friend?.withFriend ?? -1 }) var friendsTotal: Int
  weak var world: World?
  let member: Census.Member

  init(size: Int, in world: World) {
    (self.size, self.world, member) = (size, world, world.census.member())
  }

  deinit {
    _ = (size, withFriend)
    world?.deaths += 1
    world?.onDeath()
  }

  var plainWithFriend: Int { size + (friend?.size ?? 100) }
  var plainFriendsTotal: Int { friend?.plainWithFriend ?? -1 }
}

/// Is made by a formula, and dies with it.
private final class Survey: KeyValueObservable {
  unowned let world: World
  @Observed var factor = 2
  @Aggregated(\Survey.world.things, sumOf: \.withFriend) var sum: Int
  @Computed({ (survey: Survey) in survey.sum * survey.factor }) var result: Int

  init(of world: World) {
    self.world = world
  }

  deinit { _ = factor }
}

private final class Shelf: KeyValueObservable {
  @Observed var things: [Thing] = []
}

private final class World: KeyValueObservable {
  @Observed var things: [Thing] = []
  @Observed var byNumber: [Int: Thing] = [:]
  @Observed var shelf = Shelf()
  @Observed var deaths = 0
  @ObservedWeak var favourite: Thing?
  let census = Census()
  var onDeath: () -> Void = {}

  @Arranged(\World.things, where: { _, thing in thing.size > 1 }, sortedBy: { _, thing in thing.withFriend })
  var large: [Thing]
  @Aggregated(\World.large, sumOf: \.friendsTotal) var largeTotal: Int
  @Aggregated(\World.byNumber.values, maxOf: \.withFriend) var greatest: Int?
  @Aggregated(\World.shelf.things, sumOf: \.size) var shelved: Int
  @Aggregated(\World.evenThings, sumOf: \.size) var evenTotal: Int
  @Sectioned(\World.large, by: { _, thing in thing.size % 3 }) var sections: [LiveSection<Int, Thing>]
  @Mapped(\World.shelf.things, { _, thing in [thing] }) var boxes: [[Thing]]
  @Computed({ (world: World) in world.deaths * 1_000 + world.largeTotal }) var status: Int
  @Computed({ (world: World) in Survey(of: world).result }) var surveyed: Int
  @Computed({ (world: World) in world.favourite == nil ? 0 : 1 }) var hasFavourite: Int

  var evenThings: [Thing] { things.filter { $0.size.isMultiple(of: 2) } }
  var all: [Thing] { things + shelf.things + byNumber.sorted { $0.key < $1.key }.map(\.value) }
  private var plainLarge: [Thing] { things.filter { $0.size > 1 }.stablySorted(by: \.plainWithFriend) }
  private var plainTotal: Int { plainLarge.reduce(0) { $0 + $1.plainFriendsTotal } }

  /// Each derived value, and the same worked out from nothing.
  static var values: [(name: String, cached: (World) -> [Int], plain: (World) -> [Int])] {
    [
      ("large", { $0.large.map(\.size) }, { $0.plainLarge.map(\.size) }),
      ("largeTotal", { [$0.largeTotal] }, { [$0.plainTotal] }),
      ("greatest", { [$0.greatest ?? 0] }, { [$0.byNumber.values.map(\.plainWithFriend).max() ?? 0] }),
      ("shelved", { [$0.shelved] }, { [$0.shelf.things.reduce(0) { $0 + $1.size }] }),
      ("evenTotal", { [$0.evenTotal] }, { [$0.evenThings.reduce(0) { $0 + $1.size }] }),
      (
        "sections", { $0.sections.flatMap(\.elements).map(\.size) },
        { $0.plainLarge.stablySorted { $0.size % 3 }.map(\.size) }
      ),
      ("boxes", { $0.boxes.map(\.[0].size) }, { $0.shelf.things.map(\.size) }),
      ("status", { [$0.status] }, { [$0.deaths * 1_000 + $0.plainTotal] }),
      ("surveyed", { [$0.surveyed] }, { [2 * $0.things.reduce(0) { $0 + $1.plainWithFriend }] }),
      ("hasFavourite", { [$0.hasFavourite] }, { [$0.favourite == nil ? 0 : 1] }),
    ]
  }
}

/// Objects that die at any moment, with a `deinit` that reads and writes, behind weak links and in temporary objects.
struct RandomLifetimeTests {
  private func operate(on world: World, _ random: inout SeededGenerator) {
    func any() -> Thing? { world.all.randomElement(using: &random) }
    func newOrOld() -> Thing { (random.below(4) == 0 ? any() : nil) ?? Thing(size: random.below(9), in: world) }
    switch random.below(14) {
    case 0: world.things.append(newOrOld())
    case 1: world.mutableArrayValue(for: \.things).insert(newOrOld(), at: random.below(world.things.count + 1))
    case 2 where !world.things.isEmpty: _ = world.things.remove(at: random.below(world.things.count))
    case 3 where !world.things.isEmpty:
      world.mutableArrayValue(for: \.things).remove(at: random.below(world.things.count))
    case 4: world.things = world.things.filter { _ in random.below(5) > 0 } + [newOrOld()]
    case 5: world.mutableDictionaryValue(for: \.byNumber)[random.below(4)] = random.below(3) == 0 ? nil : newOrOld()
    case 6: _ = world.byNumber.updateValue(newOrOld(), forKey: random.below(4))
    case 7: world.shelf.things = world.shelf.things.suffix(2) + [newOrOld()]
    case 8:
      let shelf = Shelf()
      shelf.things = Array(world.shelf.things.prefix(1))
      world.shelf = shelf
    case 9, 10: any()?.friend = any()
    case 11: world.favourite = any()
    case 12: withBatchedChanges { for _ in 0..<3 { operate(on: world, &random) } }
    default: any()?.size = random.below(9)
    }
    checkInvariants([world] + world.all, isBetweenTurns: false)
  }

  @Test(arguments: seeds(30))
  func everyValueIsThatWorkedOutFromNothingAndWhatHasLeftIsReleased(seed: UInt64) {
    var (random, world, values) = (SeededGenerator(state: seed), World(), World.values)
    var reader = SeededGenerator(state: ~seed)
    var effects: [Int: KeyValueObservation] = [:]
    var shown: [Int: [Int]] = [:]
    func checkOne() {
      let value = values[reader.below(values.count)]
      #expect(value.cached(world) == value.plain(world), "\(value.name), seed \(seed)")
    }
    world.onDeath = { if reader.below(2) == 0 { checkOne() } }

    let diagnostics = Diagnostics.capture {
      for step in 0..<150 {
        if random.below(12) == 0 {
          let index = random.below(values.count)
          effects[index] = effects[index] == nil ? trackEffect { shown[index] = values[index].cached(world) } : nil
        }
        // A death alone wakes no effect, so only a step without one must leave them all current.
        let (deaths, wereCurrent) = (world.deaths, effects.keys.filter { shown[$0] == values[$0].plain(world) })
        operate(on: world, &random)
        for index in wereCurrent where world.deaths == deaths {
          #expect(shown[index] == values[index].plain(world), "effect on \(values[index].name), step \(step)")
        }
        #expect(world.census.living == Set(world.all.map(ObjectIdentifier.init)).count, "step \(step)")
        checkInvariants([world] + world.all)
        // Some stretches read nothing, so that changes pile up.
        for _ in 0..<((step / 25).isMultiple(of: 2) ? random.below(4) : 0) { checkOne() }
      }
    }
    #expect(diagnostics == [])
    (effects, world.onDeath) = ([:], {})
    let census = world.census
    world = World()
    #expect(census.living == 0)
  }
}
