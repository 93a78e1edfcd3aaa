import KVOKitClassic
import Testing

extension Listener {
  fileprivate func plain() { notes.append("plain") }
  fileprivate func withChange(_ change: KeyValueChange<Any?>) { notes.append("\((change.newValue ?? nil) ?? "nil")") }
  fileprivate func withObject(_ change: KeyValueChange<Any?>, _ person: Person) { notes.append(person.name) }
}

@Suite struct ControllerTests {
  private let ada: Person = Person("Ada")
  private let listener: Listener = Listener()

  @Test func everyAccessSeesTheSameObservationsAndARepeatIsIgnored() throws {
    func observe(_ person: Person?) throws -> Bool {
      try listener.kvoController.observe(person, keyPath: "age", options: [.initial]) { listener, person, _ in
        listener.notes.append("\(person.age)")
      }
    }
    #expect(try [observe(ada), observe(ada), observe(nil)] == [true, false, false])
    ada.age = 1
    listener.kvoController.unobserve(ada, keyPath: "age")
    ada.age = 2
    #expect(listener.notes == ["0", "1"])
  }

  @Test func actionsTakeNothingTheChangeOrTheObjectToo() throws {
    let kvo: KVOController<Listener> = listener.kvoController
    try kvo.observe(ada, keyPath: "age", action: Listener.plain)
    try kvo.observe(ada, keyPath: "bonus", action: Listener.withChange)
    try kvo.observe(ada, keyPath: "role", action: Listener.withObject)
    (ada.age, ada.bonus, ada.role) = (1, 2, .admin)
    kvo.unobserveAll()
    try kvo.observe(ada, keyPaths: ["age"], action: Listener.plain)
    try kvo.observe(ada, keyPaths: ["bonus"], action: Listener.withChange)
    try kvo.observe(ada, keyPaths: ["role"], action: Listener.withObject)
    (ada.age, ada.bonus, ada.role) = (1, nil, .admin)
    #expect(listener.notes == ["plain", "2", "Ada", "plain", "nil", "Ada"])
  }

  @Test func theContextFormCallsObserveValue() throws {
    let team = Team(ada)
    try listener.kvoController.observe(team, keyPath: "lead.age", context: context(4))
    ada.age = 1
    #expect(listener.changes == ["kind=1 new=1"] && listener.calls.first?.context == context(4))
    #expect(listener.kvoController.debugDescription.contains("lead.age: [.new] context"))
  }

  @Test func severalPathsStartAllOrNotAtAllAndEndOneByOne() throws {
    func observe(_ paths: [String]) throws {
      try listener.kvoController.observe(ada, keyPaths: paths) { listener, _, path, _ in listener.notes.append(path) }
    }
    #expect(throws: KVCError.self) { try observe(["bonus", "nope"]) }
    try observe(["age", "name"])
    listener.kvoController.unobserve(ada, keyPath: "age")
    (ada.bonus, ada.age, ada.name) = (1, 1, "Bo")
    #expect(listener.notes == ["name"])
  }

  @Test(arguments: [true, false])
  func onlyTheRetainingControllerKeepsWhatItObserves(isRetaining: Bool) throws {
    var (observer, person): (Listener?, Person?) = (Listener(), Person())
    weak let weakPerson: Person? = person
    try (isRetaining ? observer?.kvoController : observer?.kvoControllerNonRetaining)?
      .observe(person, keyPath: "age", context: nil)
    person = nil
    #expect((weakPerson != nil) == isRetaining)
    observer = nil
    #expect(weakPerson == nil)
  }

  @Test func anObjectThatObservesItselfStillDies() throws {
    var person: Person? = Person()
    weak let weakPerson: Person? = person
    try person?.kvoController.observe(person, keyPath: "age") { person, _, _ in person.bonus = person.age }
    person?.age = 3
    #expect(person?.bonus == 3)
    person = nil
    #expect(weakPerson == nil)
  }
}
