import Foundation
import KVOKitClassic

enum Role: String, CaseIterable {
  case member, admin
}

class Person: KVObject {
  struct EmptyName: Error {}

  @Observed var name: String
  @Observed var age: Int { didSet { ageSets += 1 } }
  @Observed var nickname: String?
  @Observed var bonus: Int?
  @Observed var role: Role = .member
  @Observed var scores: [Int] = []
  @Observed var tags: Set<String> = []
  @Observed var aliases: [String]?
  @Observed var badges: Set<Int>?
  @Observed var friend: Person?
  @Observed var unlisted: Int = 0
  var plain: Int = 0
  var ageSets: Int = 0
  var initial: String { String(name.prefix(1)) }

  init(_ name: String = "", age: Int = 0) {
    self.name = name
    self.age = age
  }

  override class var keys: [KVCKey] {
    super.keys + [
      KVCKey("name", \Person.name) { _, name in
        if name.isEmpty { throw EmptyName() }
        return name
      },
      KVCKey("age", \Person.age, validate: { _, age in max(0, age) }), KVCKey("nickname", \Person.nickname),
      KVCKey("bonus", \Person.bonus), KVCKey("role", \Person.role), KVCKey("scores", \Person.scores),
      KVCKey("tags", \Person.tags), KVCKey("friend", \Person.friend), KVCKey("plain", \Person.plain),
      KVCKey("initial", readOnly: \Person.initial), KVCKey("aliases", \Person.aliases),
      KVCKey("badges", \Person.badges),
    ]
  }
}

final class Team: KVObject {
  @Observed var lead: Person?
  @Observed var members: [Person] = []
  @Observed var alumni: Set<Person> = []
  @Observed var rivals: [Team] = []
  @Observed var prices: [String: Int] = [:]
  @Observed var info: [String: Any] = [:]
  @Observed var size: Double = 0
  var mascot: Person = Person()

  init(_ members: Person...) {
    self.members = members
    lead = members.first
  }

  override class var keys: [KVCKey] {
    [
      KVCKey("lead", \Team.lead), KVCKey("members", \Team.members), KVCKey("alumni", \Team.alumni),
      KVCKey("rivals", \Team.rivals), KVCKey("prices", \Team.prices), KVCKey("info", \Team.info),
      KVCKey("größe", \Team.size), KVCKey("mascot", \Team.mascot),
    ]
  }
}

/// Atomic properties, of which `seats` may have two entries at most.
final class Shared: KeyValueCoding, SharedObservable, @unchecked Sendable {
  struct Full: Error {}

  @ObservedAtomic var info: [String: any Sendable] = [:]
  @ObservedAtomic var scores: [String: Int] = [:]
  @ObservedAtomic var rounds: [[String: [String: Int]]] = [["home": [:]], ["home": [:]]]
  @ObservedAtomic var seats: [String: Int] = [:]
  @ObservedAtomic var queue: [Int]?
  /// Runs when the key `trigger` is set, which is after a call has been planned and before anything is stored.
  var onTrigger: () throws -> Void = {}

  static var keys: [KVCKey] {
    [
      KVCKey("info", \Shared.info), KVCKey("scores", \Shared.scores), KVCKey("rounds", \Shared.rounds),
      KVCKey("queue", \Shared.queue),
      KVCKey("seats", \Shared.seats) { shared, seats in
        // Reading the property would stop the program if this ran under its lock.
        if max(seats.count, shared.seats.count) > 2 { throw Full() }
        return seats
      },
    ]
  }

  func setValue(_ value: Any?, forUndefinedKey key: String) throws {
    guard key == "trigger" else { throw KVCError(undefinedKey: key, of: self) }
    try onTrigger()
  }
}

/// One key, `value`, of any type.
final class Box<Value>: KVObject {
  @Observed var value: Value

  init(_ value: Value) {
    self.value = value
  }

  override class var keys: [KVCKey] { [KVCKey("value", \Box.value)] }
}

/// Keeps what `observeValue` is given.
class Listener: KVObject {
  var calls: [(path: String?, change: [KeyValueChangeKey: Any], context: UnsafeMutableRawPointer?)] = []
  var notes: [String] = []

  /// Each change as its sorted entries.
  var changes: [String] {
    calls.map { call in
      call.change.map { key, value in
        "\(key.rawValue)=\((value as? IndexSet).map { "\(Array($0))" } ?? (value is NSNull ? "null" : "\(value)"))"
      }.sorted().joined(separator: " ")
    }
  }

  override func observeValue(
    forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?, context: UnsafeMutableRawPointer?
  ) {
    calls.append((keyPath, change ?? [:], context))
  }
}
