import KVOKit
import Testing

struct InspectionTests {
  private class Base: KeyValueObservable {
    @Observed var inherited: Int = 0
  }

  private final class Model<Tag>: Base {
    @ObservedAtomic var shared: Int = 0
    @Observed var `say "hi" [now]`: Int = 0
    var plain: Int = 0
  }

  @Test func theDescriptionShowsEachPropertyWithItsPathAndObservers() {
    let model: Model<Int> = Model()
    let observations: [KeyValueObservation] = [
      model.observe(\.inherited, options: [.old, .new], fileID: "App/A.swift", line: 3) { _, _ in },
      model.observe(\.inherited.description, options: [.prior], fileID: "App/B.swift", line: 4) { _, _ in },
    ]
    let lines: [Substring] = model.observationInfo.description.split(separator: "\n")
    #expect(lines[0].hasPrefix("Model<Int> 0x") && lines[0].hasSuffix(", observers: 2"))
    #expect(
      lines[1...4] == [
        "  inherited: observed path", "    \(isFallback ? "derived" : "direct") [.old, .new] from App/A.swift:3",
        "    derived [.prior] from App/B.swift:4", "  shared: unobserved path",
      ])
    #expect(lines.count == 6)
    extendLifetime(observations)
  }

  @Test func aPathOverSeveralPropertiesCountsOnce() {
    let account = Account()
    let transcript = Transcript(account, \.total)
    #expect(account.observationInfo.observerCount == 1)
    extendLifetime(transcript)
  }

  @Test func theGraphDrawsAnObservationOnceAndKeepsNamesAsText() {
    let (model, base): (Model<[Int]>, Base) = (Model(), Base())
    let observation = trackChanges(of: { model.shared + base.inherited }, fileID: "\"A\".swift", line: 1, { _, _ in })
    #expect(
      ObservationGraph(of: [model, base, model]).mermaid == """
        flowchart LR
          subgraph object0["Model#60;Array#60;Int#62;#62;"]
            property0_0["inherited"]
            property0_1["shared"]
            property0_2["say #34;hi#34; #91;now#93;"]
          end
          subgraph object1["Base"]
            property1_0["inherited"]
          end
          observation0(["#91;.old, .new#93; from #34;A#34;.swift:1"])
          property0_1 -.-> observation0
          property1_0 -.-> observation0
        """)
    observation.invalidate()
  }
}
