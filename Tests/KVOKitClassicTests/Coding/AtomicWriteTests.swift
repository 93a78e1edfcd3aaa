import Foundation
import KVOKitClassic
import Testing

@Suite struct AtomicWriteTests {
  private let shared: Shared = Shared()

  @Test func threadsThatSetDifferentEntriesLoseNone() throws {
    let queue: @Sendable () throws -> KVCArrayProxy = { [shared] in try shared.mutableArrayValue(forKey: "queue") }
    DispatchQueue.concurrentPerform(iterations: 4) { [shared] thread in
      for number in 0..<100 {
        #expect(throws: Never.self) {
          try shared.setValue(number, forKeyPath: "scores.\(thread)-\(number)")
          try shared.setValuesForKeys(["rounds.home.\(thread)-\(number)": "1", "info.\(thread)-\(number)": 1])
          try queue().append(number)
        }
      }
    }
    #expect(shared.scores.count == 400 && shared.info.count == 400 && shared.queue?.count == 400)
    #expect(shared.rounds.map { $0["home"]?.count } == [400, 400])
  }

  @Test func aWriteThatComesBetweenPlanningAndStoringIsKeptAtAnyDepth() throws {
    let log = try Log(shared, "scores")
    shared.onTrigger = { [unowned shared] in
      shared.scores["other"] = 1
      shared.rounds.append(["home": ["other": 1]])
    }
    try shared.setValuesForKeys(["scores.a": 2, "scores.b": 3, "rounds.home.a": 2, "trigger": 0])
    #expect(shared.scores == ["other": 1, "a": 2, "b": 3] && log.lines.count == 2)
    #expect(shared.rounds.map { $0["home"] } == [["a": 2], ["a": 2], ["other": 1, "a": 2]])
  }

  @Test func aValueIsConvertedAgainIfItsDictionaryHasChangedType() throws {
    shared.info = ["inner": ["x": "1"]]
    shared.onTrigger = { [unowned shared] in shared.info = ["inner": ["y": 1]] }
    try shared.setValuesForKeys(["info.inner.a": "2", "trigger": 0])
    #expect(shared.info["inner"] as? [String: Int] == ["y": 1, "a": 2])
  }

  @Test func aLinkThatIsRemovedMeanwhileMakesTheCallFail() throws {
    shared.info = ["inner": ["x": 1]]
    let log = try Log(shared, "info")
    shared.onTrigger = { [unowned shared] in shared.info = [:] }
    let error = failure { try shared.setValuesForKeys(["info.inner.a": 2, "queue": [1], "trigger": 0]) }
    #expect(error?.kind == .nilValue && shared.queue == nil)
    #expect(shared.info.isEmpty && log.lines.count == 1)
  }

  @Test func theValueThatIsStoredIsTheOneThatWasValidated() throws {
    shared.onTrigger = { [unowned shared] in shared.seats["other"] = 1 }
    try shared.setValuesForKeys(["seats.a": 1, "trigger": 0], validating: true)
    #expect(shared.seats == ["other": 1, "a": 1])

    shared.seats = ["first": 1]
    #expect(throws: Shared.Full.self) {
      try shared.setValuesForKeys(["scores.a": 1, "seats.a": 1, "queue": [1], "trigger": 0], validating: true)
    }
    #expect(shared.seats == ["first": 1, "other": 1] && shared.scores.isEmpty && shared.queue == nil)
  }

  @Test func aRefusedWriteNotifiesNobody() throws {
    let log = try Log(shared, "scores")
    #expect(failure { try shared.setValue("x", forKeyPath: "scores.a") }?.kind == .typeMismatch)
    #expect(log.lines.isEmpty)
  }

  @Test func convertingAndReleasingHappenOutsideTheLock() throws {
    final class Drawer: KVObject, @unchecked Sendable {
      @ObservedAtomic var items: [String: Item] = [:]
      override class var keys: [KVCKey] { [KVCKey("items", \Drawer.items)] }
      override func setValue(_ value: Any?, forUndefinedKey key: String) { items["other"] = Item(rawValue: 0) }
    }
    // Using the property would stop the program if either of these ran under its lock.
    final class Item: RawRepresentable, Sendable {
      static let drawer = Drawer()
      let rawValue: Int
      init(rawValue: Int) { self.rawValue = rawValue + Self.drawer.items.count * 0 }
      deinit { _ = Self.drawer.items }
    }
    try Item.drawer.setValuesForKeys(["items.a": 1, "trigger": 0])
    try Item.drawer.setValuesForKeys(["items.a": 2, "items.other": NSNull(), "trigger": 0])
    #expect(Item.drawer.items.mapValues(\.rawValue) == ["a": 2])
  }

  @Test func threadsLoseNoEntryOfAnInheritedDictionary() {
    class Board: KVObject, @unchecked Sendable {
      @ObservedAtomic var scores: [String: Int] = [:]
      override class var keys: [KVCKey] { [KVCKey("scores", \Board.scores)] }
    }
    final class League: Board, @unchecked Sendable {}
    let league = League()
    DispatchQueue.concurrentPerform(iterations: 2) { thread in
      for number in 0..<300 { try? league.setValue(number, forKeyPath: "scores.\(thread)-\(number)") }
    }
    #expect(league.scores.count == 600)
  }
}
