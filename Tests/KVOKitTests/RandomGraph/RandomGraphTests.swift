import KVOKit
import Testing

/// Random operations on a random graph of objects, with every observer checked against the manual's rules.
///
/// | To add | Edit |
/// |---|---|
/// | A kind of property, or a path | `SimulatedNode.swift` |
/// | A way to write | `Simulation+Writing.swift` |
/// | A way to observe, or anything else that reacts to writes | `Simulation+Observing.swift` |
/// | Something about cached values or effects | `Simulation+Caching.swift` |
/// | A rule about how often an observer is called | `Forecast.swift` |
struct RandomGraphTests {
  @Test(arguments: seeds(40))
  func observersAgreeWithPollingAreCalledAsOftenAsForecastAndNothingIsKept(seed: UInt64) {
    let census = Census()
    let diagnostics: [Diagnostic] = Diagnostics.capture {
      let simulation = Simulation(seed: seed, census: census)
      // Later failures would only repeat the first.
      for _ in 0..<200 where !simulation.hasFailed { simulation.step() }
      simulation.finish()
    }
    #expect(diagnostics == [])
    #expect(census.living == 0)
  }

  @Test func aWriteToAPropertyThatAPathHasLeftSendsItNoPrior() {
    let (account, former) = (Account(), Person("Ada"))
    account.owner = former
    let (path, bystander) = (Transcript(account, \.owner?.name, [.prior]), Transcript(former, \.name, [.prior]))
    account.owner = Person("Bea")
    _ = path.take()
    former.name = "Cy"
    #expect(bystander.take() == ["prior _→_", "_→_"])
    #expect(path.take() == [])
  }
}
