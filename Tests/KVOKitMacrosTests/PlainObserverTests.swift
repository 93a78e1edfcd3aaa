#if Macros
  import KVOKitMacros
  import Testing

  private final class Calls {
    var lines: [String] = []

    func add(_ line: String) { lines.append(line) }
  }

  private protocol Dial: AnyObject {
    var level: Int { get set }
    var choice: Int? { get set }
    var names: [String] { get set }
    var marks: Set<Int> { get set }
    var text: String! { get set }
    init(calls: Calls)
  }

  // The two classes have the same body, so that Swift itself says what is right.

  private final class PlainDial: Dial {
    let calls: Calls
    var level = 1 {
      willSet(next) { calls.add("will \(level)→\(next)") }
      didSet(previous) {
        calls.add("did \(previous)→\(self.level)")
        if level < 0 {
          self.level = previous
          return
        }
        defer { level = min(level, 50) }
        if level == 7 { _ = [8].map { level = $0 } }
        if level == 9 { reset() }
        calls.add("\([20].map { level in level + 1 }) \([20].map { [level = 30] in level + $0 })")
      }
    }
    var choice: Int? {
      didSet {
        if let choice, choice > 5 { self.choice = choice - 5 } else if choice == 0 { choice = nil }
        for choice in [1] where choice > 0 { calls.add("loop \(choice)") }
        switch oldValue {
        case let choice? where choice > 1: calls.add("was \(choice)")
        default: calls.add("is \(choice ?? -1) \(choice(plus: 1)) \(self[keyPath: \.choice] ?? -1)")
        }
        guard var choice else { return }
        choice += 100
        calls.add("local \(choice)")
      }
    }
    var names: [String] { didSet { names.sort() } }
    var marks: Set<Int> = [] { didSet { marks.insert(0) } }
    var text: String! = "" {
      didSet {
        text = """
          \(text ?? "")
            .
          """
      }
    }

    init(level: Int, calls: Calls) {
      self.level = level
      choice = 40
      names = ["b", "a"]
      self.calls = calls
      self.level += level
      names.append("0")
    }

    convenience init(calls: Calls) {
      self.init(level: 60, calls: calls)
      level += 1
    }

    deinit { level = 3 }

    func reset() { level = 2 }
    func choice(plus number: Int) -> Int { number }
  }

  @KeyValueObservable
  private final class MacroDial: Dial {
    let calls: Calls
    var level = 1 {
      willSet(next) { calls.add("will \(level)→\(next)") }
      didSet(previous) {
        calls.add("did \(previous)→\(self.level)")
        if level < 0 {
          self.level = previous
          return
        }
        defer { level = min(level, 50) }
        if level == 7 { _ = [8].map { level = $0 } }
        if level == 9 { reset() }
        calls.add("\([20].map { level in level + 1 }) \([20].map { [level = 30] in level + $0 })")
      }
    }
    var choice: Int? {
      didSet {
        if let choice, choice > 5 { self.choice = choice - 5 } else if choice == 0 { choice = nil }
        for choice in [1] where choice > 0 { calls.add("loop \(choice)") }
        switch oldValue {
        case let choice? where choice > 1: calls.add("was \(choice)")
        default: calls.add("is \(choice ?? -1) \(choice(plus: 1)) \(self[keyPath: \.choice] ?? -1)")
        }
        guard var choice else { return }
        choice += 100
        calls.add("local \(choice)")
      }
    }
    var names: [String] { didSet { names.sort() } }
    var marks: Set<Int> = [] { didSet { marks.insert(0) } }
    var text: String! = "" {
      didSet {
        text = """
          \(text ?? "")
            .
          """
      }
    }

    init(level: Int, calls: Calls) {
      self.level = level
      choice = 40
      names = ["b", "a"]
      self.calls = calls
      self.level += level
      names.append("0")
    }

    convenience init(calls: Calls) {
      self.init(level: 60, calls: calls)
      level += 1
    }

    deinit { level = 3 }

    func reset() { level = 2 }
    func choice(plus number: Int) -> Int { number }
  }

  struct PlainObserverTests {
    private func calls(of type: any Dial.Type) -> [String] {
      let calls = Calls()
      do {
        let dial = type.init(calls: calls)
        calls.add("made \(dial.level) \(dial.choice ?? -1) \(dial.names)")
        for number in [99, -1, 7, 9, 0, 3] {
          (dial.level, dial.choice) = (number, number)
          dial.names.append("\(number)")
          (dial.marks, dial.text) = ([number], "t")
          calls.add("\(dial.level) \(dial.choice ?? -1) \(dial.names) \(dial.marks.sorted()) \(dial.text ?? "")")
        }
      }
      return calls.lines
    }

    @Test func observersRunJustWhenThoseOfAPlainPropertyDo() {
      let plain = calls(of: PlainDial.self)
      #expect(plain.starts(with: [#"made 121 40 ["b", "a", "0"]"#, "will 121→99", "did 121→99"]))
      #expect(calls(of: MacroDial.self) == plain)
    }
  }
#endif
