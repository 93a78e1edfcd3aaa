#if Macros
  import KVOKitClassic
  import KVOKitMacros
  import Testing

  @KeyValueObservable(keys: true)
  private class Person: KVObject {
    static let species = "human"
    let id = 1, code = 2
    var name = ""
    var age = 0 { didSet { age = max(age, 0) } }
    weak var friend: Person?
    private var secret = 0
    fileprivate var rumour = 0
    private(set) var visits = 0
    @ObservedAtomic var views = 0
    @Unobserved var scratch = 0
    @Computed({ (person: Person) in person.age * 12 }) var months: Int
    var initial: String { String(name.prefix(1)) }
    var alias: String {
      get { name }
      set { name = newValue }
    }
    var fallible: Int { get throws { 0 } }
    #if !DEBUG && DEBUG
      var absent = 0
    #endif
  }

  @KeyValueObservable(keys: true)
  private final class Employee<Badge>: Person {
    var badge: Badge?
    override var name: String { didSet { name = name.uppercased() } }
  }

  @MainActor @KeyValueObservable(keys: true)
  public final class Window: @MainActor KeyValueCoding {
    public var title = ""
  }

  @KeyValueObservable(keys: true)
  private final class Blank: KeyValueCoding {}

  struct StringKeysTests {
    private let writable = ["name", "age", "friend", "views", "scratch", "alias"]
    private let readOnly = ["id", "code", "visits", "months", "initial"]

    @Test func theTableListsWhatOtherFilesCanSee() {
      #expect(Person.keys.map(\.name).sorted() == (writable + readOnly).sorted())
      #expect(Employee<Int>.keys.map(\.name) == Person.keys.map(\.name) + ["badge"])
      #expect(Blank.keys.isEmpty)
    }

    @Test func onlyWhatOtherFilesCanSetIsWritable() throws {
      let person = Person()
      for key in writable { try person.setValue(person.value(forKey: key), forKey: key) }
      for key in readOnly {
        let error = #expect(throws: KVCError.self) { try person.setValue(person.value(forKey: key), forKey: key) }
        #expect(error?.kind == .readOnly)
      }
    }

    @Test func aWriteByNameRunsDidSetAndNotifiesOnce() throws {
      let employee = Employee<Int>()
      var heard: [String] = []
      let observation = try employee.observe(keyPaths: ["name", "age"]) { _, key, change in
        if case let value?? = change.newValue { heard.append("\(key) \(value)") }
      }
      try employee.setValue("ada", forKey: "name")
      try employee.setValue("-3", forKey: "age")
      #expect(heard == ["name ADA", "age 0"])
      observation.invalidate()
    }

    @MainActor @Test func aClassNeedNotInheritFromKVObject() throws {
      let window = Window()
      try window.setValue("Inbox", forKey: "title")
      #expect(window.title == "Inbox")
    }
  }
#endif
