import Foundation
import KVOKitClassic
import Testing

@Suite struct AddObserverTests {
  private let ada: Person = Person("Ada")
  private let listener: Listener = Listener()

  @Test func theDictionaryHoldsWhatTheOptionsAskFor() throws {
    try ada.addObserver(listener, forKeyPath: "nickname", options: [.initial, .prior, .old, .new], context: context(1))
    try ada.addObserver(listener, forKeyPath: "age")
    ada.nickname = "A"
    ada.age = 1
    #expect(
      listener.changes == [
        "kind=1 new=null", "kind=1 notificationIsPrior=true old=null", "kind=1 new=A old=null", "kind=1",
      ])
    #expect(listener.calls.map(\.path) == ["nickname", "nickname", "nickname", "age"])
    #expect(listener.calls[0].context == context(1))
    #expect(listener.calls[0].change[KeyValueChangeKey.kindKey] as? UInt == ChangeKind.setting.rawValue)
    #if !canImport(ObjectiveC)
      #expect(listener.calls[0].change[NSKeyValueChangeKey.kindKey] as? UInt == NSKeyValueChange.setting.rawValue)
      #expect(NSKeyValueObservation.self == KeyValueObservation.self)
    #endif
  }

  @Test func aPriorNotificationOfAnEditHasItsIndexes() throws {
    ada.scores = [4, 5]
    try ada.addObserver(listener, forKeyPath: "scores", options: [.prior, .old, .new])
    ada.mutableArrayValue(for: \.scores).remove(at: 1)
    #expect(listener.changes == ["indexes=[1] kind=3 notificationIsPrior=true old=[5]", "indexes=[1] kind=3 old=[5]"])
  }

  @Test func registrationsAreNeverMergedAndTheNewestMatchGoesFirst() throws {
    for number in [1, 2, 1, 3] { try ada.addObserver(listener, forKeyPath: "age", context: context(number)) }
    func heard() -> [Int] {
      listener.calls = []
      ada.age += 1
      return listener.calls.map { Int(bitPattern: $0.context) }
    }
    #expect(heard() == [1, 2, 1, 3])
    #expect(ada.removeObserver(listener, forKeyPath: "age", context: context(1)))
    #expect(heard() == [1, 2, 3])
    #expect(ada.removeObserver(listener, forKeyPath: "age"))
    #expect(heard() == [1, 2])
  }

  @Test func removingWhatIsNotRegisteredReturnsFalse() throws {
    try ada.addObserver(listener, forKeyPath: "age", context: context(1))
    #expect(!ada.removeObserver(listener, forKeyPath: "age", context: nil))
    #expect(!ada.removeObserver(listener, forKeyPath: "name"))
    #expect(!ada.removeObserver(Listener(), forKeyPath: "age"))
    #expect(throws: KVCError.self) { try ada.addObserver(listener, forKeyPath: "nope", options: [.initial]) }
    #expect(!ada.removeObserver(listener, forKeyPath: "nope") && listener.calls.isEmpty)
  }

  @Test func neitherSideIsRetainedAndADeadObserverIsDropped() throws {
    var (observer, object): (Listener?, Person?) = (Listener(), Person())
    weak let weakObserver: Listener? = observer
    weak let weakObject: Person? = object
    try ada.addObserver(#require(observer), forKeyPath: "age")
    try object?.addObserver(listener, forKeyPath: "friend.age")
    (observer, object) = (nil, nil)
    ada.age = 1
    #expect(weakObserver == nil && weakObject == nil)
    #expect(ada.observationInfo.observerCount == 0)
  }

  @Test func anObserverMayRemoveItselfInDeinitOrInItsInitialCallback() throws {
    final class Leaver: KVObject {
      let target: Person
      init(_ target: Person) { self.target = target }
      deinit { target.nickname = "\(target.removeObserver(self, forKeyPath: "name"))" }
      override func observeValue(
        forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?,
        context: UnsafeMutableRawPointer?
      ) {
        (object as? Person)?.removeObserver(self, forKeyPath: "age")
      }
    }
    var leaver: Leaver? = Leaver(ada)
    try ada.addObserver(#require(leaver), forKeyPath: "name")
    try ada.addObserver(#require(leaver), forKeyPath: "age", options: [.initial])
    #expect(ada.observationInfo.observerCount == 1)
    leaver = nil
    #expect(ada.nickname == "true" && ada.observationInfo.observerCount == 0)
  }

  @Test func aClassAndItsSuperclassAreToldApartByContext() throws {
    final class Subclass: Listener {
      override func observeValue(
        forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?,
        context: UnsafeMutableRawPointer?
      ) {
        if Int(bitPattern: context) == 2 { return notes.append("mine") }
        super.observeValue(forKeyPath: keyPath, of: object, change: change, context: context)
      }
    }
    let observer = Subclass()
    for number in [1, 2] { try ada.addObserver(observer, forKeyPath: "age", context: context(number)) }
    ada.age = 1
    #expect(observer.notes == ["mine"] && observer.calls.map(\.context) == [context(1)])
  }

  @Test func whatNobodyHandlesIsReportedWithTheLineThatRegisteredIt() throws {
    let observer = KVObject()
    try ada.addObserver(observer, forKeyPath: "age", line: 12)
    let found: [Diagnostic] = Diagnostics.capture { ada.age = 1 }
    #expect(found.map(\.kind) == [.unhandledNotification] && found.first?.line == 12)
    #expect(ada.removeObserver(observer, forKeyPath: "age"))
  }
}
