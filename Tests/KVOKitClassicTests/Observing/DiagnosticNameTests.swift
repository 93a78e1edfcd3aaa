import KVOKitClassic
import Testing

private final class Dial: KVObject {
  @Observed var turns: Int = 0
  @Observed var next: Dial?
  var plain: Int = 0

  var derived: Int { plain + 1 }
  var external: Int {
    get {
      accessValue(for: \.external)
      return plain
    }
    set { withChange(of: \.external) { plain = newValue } }
  }

  override class var keys: [KVCKey] {
    [
      KVCKey("turns", \Dial.turns), KVCKey("next", \Dial.next), KVCKey("plain", \Dial.plain),
      KVCKey("derived", readOnly: \Dial.derived), KVCKey("external", \Dial.external),
    ]
  }
}

/// A report about a string path names the class and the property, even a computed one.
struct DiagnosticNameTests {
  @Test(arguments: ["plain", "derived"])
  func aKeyThatIsNotObservableIsNamedOnceForAllObjects(key: String) throws {
    let found: [Diagnostic] = try Diagnostics.capture {
      for dial in [Dial(), Dial()] {
        dial.next = Dial()
        _ = try dial.observe(key) { _, _ in }
        try dial.willChangeValue(forKey: key)
        _ = try dial.observe("next.\(key)") { _, _ in }
      }
    }
    try #require(found.map(\.kind) == [.notObservable, .notObservable, .notObservable])
    #expect(found.prefix(2).allSatisfy { $0.message.hasPrefix("Dial.\(key) touches") })
    #expect(found[2].message.hasPrefix("The key \"\(key)\" of Dial"))
  }

  @Test(arguments: ["turns", "external"], ["", "next."])
  func aLoopNamesThePropertyThatWasRewritten(key: String, link: String) throws {
    let dial = Dial()
    dial.next = Dial()
    let observation = try dial.observe(link + key) { dial, _ in try? dial.setValue(1, forKeyPath: link + key) }
    let found: [Diagnostic] = try Diagnostics.capture { try dial.setValue(1, forKeyPath: link + key) }
    #expect(found.map(\.kind) == [.runawayLoop])
    #expect(found.first?.message.contains("Dial.\(key) was rewritten") == true)
    observation.invalidate()
  }
}
