import KVOKit

/// An object with every kind of property that change sets cover.
class Part: KeyValueObservable, HashedTopic, @unchecked Sendable {
  let id: Int
  private let life: Census.Member
  @Observed var number = 0
  @Observed var trail: [Int] = []
  @Observed var noise: [Int] = []
  @Observed var next: Part?
  @Observed var children: [Part] = []
  @Observed var members: Set<Part> = []
  @Observed var named: [Int: Part] = [:]
  @Observed var grid: [[Part?]] = []
  @Observed var ignored: Part?
  @ObservedAtomic var shared: [Part] = []
  @ObservedWeak var friend: Part?
  @ObservedManually var manual: [Part] = []
  @Computed({ (part: Part) in part.children.reduce(part.number) { $0 + $1.number } }) var total: Int
  @Arranged(\Part.children, where: { _, child in child.number != 1 }, sortedBy: { _, child in child.number })
  var ranked: [Part]
  @Aggregated(\Part.ranked, sumOf: \.number) var rankedSum: Int

  init(_ id: Int, _ census: Census) {
    (self.id, life) = (id, census.member())
  }

  /// The properties that are covered.
  var state: [String: ValueCopy] {
    [
      "number": ValueCopy(number), "trail": ValueCopy(trail), "next": ValueCopy(next as Any),
      "children": ValueCopy(children),
      "members": ValueCopy(members), "named": ValueCopy(named), "grid": ValueCopy(grid), "shared": ValueCopy(shared),
      "friend": ValueCopy(friend as Any), "manual": ValueCopy(manual),
    ]
  }

  func breakCycles() {
    (next, children, members, named, grid, ignored, shared, manual) = (nil, [], [], [:], [], nil, [], [])
    // A live property that nobody observes keeps its former elements until it is read.
    _ = rankedSum
  }
}

final class SpecialPart: Part, @unchecked Sendable {
  @Observed private var extra: (any KeyValueObservable)?

  override var state: [String: ValueCopy] { super.state.merging(["extra": ValueCopy(extra as Any)]) { $1 } }

  func setExtra(_ part: Part?) { extra = part }

  override func breakCycles() {
    super.breakCycles()
    extra = nil
  }
}

/// A copy of a property's value, with ids in place of objects.
enum ValueCopy: Hashable {
  case none
  case number(Int)
  case part(Int)
  case array([ValueCopy])
  case set(Set<ValueCopy>)
  case dictionary([Int: ValueCopy])

  init(_ value: Any) {
    switch value {
    case let number as Int: self = .number(number)
    case let part as Part: self = .part(part.id)
    case let array as [Any]: self = .array(array.map(ValueCopy.init))
    case let set as Set<Part>: self = .set(Set(set.map(ValueCopy.init)))
    case let dictionary as [Int: Part]: self = .dictionary(dictionary.mapValues(ValueCopy.init))
    default: self = .none
    }
  }

  /// The ids in the value, each with the steps that lead to it.
  var parts: [(steps: [String], id: Int)] {
    switch self {
    case .none, .number: []
    case .part(let id): [([], id)]
    case .array(let array): array.indices.flatMap { index in array[index].parts.map { (["\(index)"] + $0, $1) } }
    case .set(let set): set.flatMap(\.parts)
    case .dictionary(let entries): entries.flatMap { key, value in value.parts.map { (["\(key)"] + $0, $1) } }
    }
  }

  /// Nil if the change's old values are not what this has.
  func applying(_ change: KeyValueChange<Any>) -> ValueCopy? {
    let (old, new) = (change.oldValue.map(ValueCopy.init), change.newValue.map(ValueCopy.init))
    if change.kind == .setting { return old == self ? new : nil }
    switch self {
    case .array(var array):
      let indexes = Array((change.indexes ?? RangeSet()).ranges.joined())
      if change.kind != .insertion {
        guard indexes.allSatisfy(array.indices.contains), old == .array(indexes.map { array[$0] }) else { return nil }
        for index in indexes.reversed() { array.remove(at: index) }
      }
      if case .array(let incoming) = new {
        for (index, value) in zip(indexes, incoming) { array.insert(value, at: index) }
      }
      return .array(array)
    case .set(var set):
      if case .set(let going) = old { for value in going where set.remove(value) == nil { return nil } }
      if case .set(let coming) = new { for value in coming where !set.insert(value).inserted { return nil } }
      return .set(set)
    case .dictionary(var entries):
      if case .dictionary(let going) = old {
        for (key, value) in going where entries.removeValue(forKey: key) != value { return nil }
      }
      if case .dictionary(let coming) = new {
        for (key, value) in coming where entries.updateValue(value, forKey: key) != nil { return nil }
      }
      return .dictionary(entries)
    default: return nil
    }
  }
}

/// The code of a random write.
struct RandomWrite {
  let run: () -> Void

  init(_ run: @escaping () -> Void) {
    self.run = run
  }

  init(to part: Part, among pool: [Part], using random: inout SeededGenerator) {
    let other = pool[random.below(pool.count)]
    let maybe: Part? = random.below(2) == 0 ? nil : other
    let (number, adds) = (random.below(3), random.below(5) < 2)
    switch random.below(17) {
    case 0: self.init { part.number = number }
    case 1: self.init { part.number += 1 }
    case 2: self.init { part.next = maybe }
    case 3: self.init { part.friend = maybe }
    case 4: self.init { part.grid = adds ? [[nil, other], [maybe]] : [] }
    case 5:
      self.init {
        if adds { part.children.append(other) } else { part.children = part.children.suffix(number) }
      }
    case 6...9: self.init(editing: part.mutableArrayValue(for: \.children), with: other, using: &random)
    case 10: self.init(editing: part.mutableArrayValue(for: \.shared), with: other, using: &random)
    case 11: self.init { part.withLock(\.$shared) { $0 = adds ? $0 + [other] : [] } }
    case 12:
      let members = part.mutableSetValue(for: \.members)
      self.init { if adds { members.formUnion([other]) } else { members.formIntersection([other]) } }
    case 13: self.init { part.mutableDictionaryValue(for: \.named)[number] = adds ? other : nil }
    case 14: self.init { part.mutableArrayValue(for: \.trail).removeAll { $0 % 2 == number } }
    case 15 where adds:
      let end = RangeSet(part.manual.count..<part.manual.count + 1)
      self.init {
        part.willChange(.insertion, valuesAt: end, for: \.manual)
        part.manual.append(other)
        part.didChange(.insertion, valuesAt: end, for: \.manual)
      }
    case 16 where part is SpecialPart: self.init { (part as? SpecialPart)?.setExtra(maybe) }
    default: self.init { part.withChange(of: \.manual) { part.manual = [] } }
    }
  }

  private init(
    editing array: ArrayProxy<Part, Part>, with other: Part, using random: inout SeededGenerator
  ) {
    let (one, another) = (random.below(max(array.count, 1)), random.below(max(array.count, 1)))
    switch array.isEmpty ? 0 : random.below(8) {
    case 0: self.init { array.append(other) }
    case 1: self.init { array.insert(other, at: one) }
    case 2: self.init { array[one] = other }
    case 3: self.init { array.move(from: one, to: another) }
    case 4: self.init { array.sort { $0.id < $1.id } }
    case 5: self.init { array.replaceSubrange(one..., with: [other]) }
    default: self.init { array.remove(at: one) }
    }
  }
}
