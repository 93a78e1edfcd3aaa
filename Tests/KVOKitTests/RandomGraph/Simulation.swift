import KVOKit
import Testing

/// Something that reacts to writes, such as an observer or a binding.
final class SimulatedReaction {
  let name: String
  let forecast: Forecast
  var observation: KeyValueObservation?
  /// What really happened during this step.
  var counts: Forecast.Counts = Forecast.Counts()
  var isRunning: Bool = false
  /// Whether its calls depend on the values written, which the forecast cannot follow while handlers write.
  var isCountedByValue: Bool = false
  var isEffect: Bool = false
  /// An effect that waits for a bracket holds back what it has started, which the forecast does not follow.
  var wasStartedByEffect: Bool = false
  /// The properties that it writes, if it is a binding.
  var boundProperties: [SimulatedProperty] = []
  /// Called when the forecast says that the reaction has just run this many times.
  var onForecastCalls: (Int) -> Void = { _ in }
  /// The counts that are due, given those of a plain observer of the same path. Nil if there is no handler to count.
  var expectedCounts: (Forecast.Counts) -> Forecast.Counts? = { $0 }
  /// Describes how the reaction is out of date, if it is, after a step.
  var staleness: () -> String? = { nil }

  init(_ name: String, _ forecast: Forecast) {
    (self.name, self.forecast) = (name, forecast)
  }
}

/// Runs random steps, and compares each reaction with its forecast after every one.
///
/// In a quiet step the handlers only listen, and the counts are exact. In the others they also write, subscribe and
/// cancel. The order of those is not specified, so only the observers of stored properties keep exact counts there.
final class Simulation {
  let census: Census
  let paths: SimulatedPaths = SimulatedPaths()
  let nodes: [SimulatedNode]
  var random: SeededGenerator
  var reactions: [SimulatedReaction] = []
  private(set) var hasFailed: Bool = false

  private var stepNumber: Int = 0
  /// What this step has done, for the message of a failure.
  private var history: [String] = []
  /// How many more operations handlers may perform in this step, so that every step ends.
  private var handlerBudget: Int = 0
  private(set) var isQuiet: Bool = true
  var hasMerged: Bool = false
  /// No observer may be called more often than this in the step.
  private var callLimit: Int = 0
  private var bracketCount: Int = 0
  private var batchDepth: Int = 0
  private var openBrackets: [SimulatedProperty] = []

  var isHolding: Bool { batchDepth > 0 || !openBrackets.isEmpty }

  init(seed: UInt64, census: Census) {
    self.census = census
    random = SeededGenerator(state: seed)
    nodes = (0..<4).map { SimulatedNode("node\($0)", census) }
    for _ in 0..<24 { startReaction() }
  }

  func step() {
    stepNumber += 1
    for reaction in reactions {
      reaction.counts = Forecast.Counts()
      reaction.forecast.startStep()
    }
    (history, isQuiet, hasMerged, callLimit, bracketCount) = ([], true, false, 0, 0)
    handlerBudget = oneIn(3) ? 8 : 0
    if oneIn(4) { batch { for _ in 0..<5 { operate() } } } else { operate() }
    handlerBudget = 0
    checkInvariants(nodes)
    let mostRuns: Int = nodes.flatMap { exchange(&$0.evaluations, with: [:]).values }.max() ?? 0
    // One run may be left over from an earlier step, and the closing of a bracket counts as a change.
    check(mostRuns <= 1 + callLimit + bracketCount, "a formula ran \(mostRuns) times for \(callLimit) writes")
    for reaction in reactions { verify(reaction) }
  }

  func finish() {
    while let reaction = reactions.last { cancel(reaction) }
    #expect(nodes.map(\.observationInfo.observerCount) == nodes.map { _ in 0 })
    for node in nodes { (node.left, node.right, node.children) = (nil, nil, []) }
    // A cached value keeps its last result until it is read again.
    for node in nodes { #expect(node.cachedPreferred == nil && node.aggregatedMixture == 0) }
  }

  private func operate() {
    if oneIn(4) { readCachedValue() }
    switch random.below(16) {
    case 0, 1:
      if let reaction = reactions.filter({ $0.observation != nil }).randomElement(using: &random) { cancel(reaction) }
    case 2, 3: startReaction()
    case 4: batch { for _ in 0..<2 { operate() } }
    default: performWrite()
    }
    checkInvariants(nodes, isBetweenTurns: false)
  }

  private func cancel(_ reaction: SimulatedReaction) {
    note("cancel \(reaction.name)")
    reactions.removeAll { $0 === reaction }
    reaction.observation = nil
  }

  /// The body of every handler. It checks the call itself, and may perform an operation.
  func handle(by reaction: SimulatedReaction, _ body: () -> Void) {
    check(!reaction.isRunning, "\(reaction.name) was re-entered")
    check(reactions.contains { $0 === reaction }, "\(reaction.name) was called after it was cancelled")
    reaction.isRunning = true
    body()
    if oneIn(8) { readCachedValue() }
    if handlerBudget > 0, oneIn(2) {
      handlerBudget -= 1
      isQuiet = false
      note("handler of \(reaction.name) {")
      operate()
      note("}")
    }
    reaction.isRunning = false
  }

  // MARK: - Keeping the forecasts

  /// Performs one write that notifies, and tells the forecasts.
  func write(_ property: SimulatedProperty, _ label: String, editSteps: Int = 0, _ body: () -> Void) {
    note("\(property.node).\(label)")
    body()
    forecastWrite(to: property, editSteps: editSteps)
    guard batchDepth == 0, !openBrackets.isEmpty else { return }
    // The write may have led a path away from the brackets that it was waiting for.
    for reaction in reactions where isHeld(reaction.forecast) { reaction.forecast.retrace() }
    forecastDeliveries()
  }

  func forecastWrite(to property: SimulatedProperty, editSteps: Int = 0) {
    callLimit += max(editSteps, 1)
    for forecast in reactions.map(\.forecast) {
      forecast.noteWrite(to: property, editSteps: editSteps, isHeld: isHeld(forecast))
    }
    forecastDeliveries()
  }

  func batch(_ body: () -> Void) {
    note("batch {")
    hasMerged = true
    withBatchedChanges {
      batchDepth += 1
      body()
      batchDepth -= 1
      note("}")
    }
    forecastDeliveries()
  }

  /// Opens a bracket, which notifies even if nothing is written inside it. Returns the call that closes it.
  func openBracket<Value>(_ node: SimulatedNode, _ name: String, _ keyPath: KeyPath<SimulatedNode, Value>) -> () -> Void
  {
    let property = SimulatedProperty(node, keyPath)
    hasMerged = true
    bracketCount += 1
    write(property, "willChange(\(name))") {
      node.willChangeValue(for: keyPath)
      openBrackets.append(property)
    }
    return { [self] in
      note("\(node).didChange(\(name))")
      if let index = openBrackets.lastIndex(of: property) { openBrackets.remove(at: index) }
      node.didChangeValue(for: keyPath)
      forecastDeliveries()
    }
  }

  private func isHeld(_ forecast: Forecast) -> Bool {
    batchDepth > 0 || openBrackets.contains(where: forecast.dependencies.contains)
  }

  private func forecastDeliveries() {
    for reaction in reactions where !isHeld(reaction.forecast) {
      let calls: Int = reaction.forecast.deliver()
      if calls > 0 { reaction.onForecastCalls(calls) }
      // The path has just moved onto a property whose bracket is open, and has missed the start of that change.
      if isHeld(reaction.forecast) { reaction.forecast.isExact = false }
    }
  }

  // MARK: - Checking

  private func verify(_ reaction: SimulatedReaction) {
    if let staleness = reaction.staleness() { check(false, "\(reaction.name) \(staleness)") }
    let (forecast, counts) = (reaction.forecast, reaction.counts)
    guard let expected = reaction.expectedCounts(forecast.counts) else { return }
    let isBound: Bool = forecast.dependencies.contains(where: \.isBound)
    let mayBeHeldBack: Bool = reaction.wasStartedByEffect && bracketCount > 0
    if isQuiet && forecast.isExact && !(isBound && hasMerged) && !mayBeHeldBack {
      check(counts == expected, "\(reaction.name) had \(counts), not \(expected)")
    } else if forecast.isExact && forecast.form == .stored && !hasMerged && !isBound && !reaction.isCountedByValue {
      check(counts.calls == expected.calls, "\(reaction.name) had \(counts.calls) calls, not \(expected.calls)")
    } else if !isBound {
      check(counts.calls <= callLimit, "\(reaction.name) had \(counts.calls) calls for \(callLimit) writes")
    }
  }

  func check(_ condition: Bool, _ message: @autoclosure () -> String, at location: SourceLocation = #_sourceLocation) {
    guard !condition, !hasFailed else { return }
    hasFailed = true
    Issue.record("\(message()), in step \(stepNumber): \(history.joined(separator: "; "))", sourceLocation: location)
  }

  func note(_ event: String) {
    history.append(event)
  }

  // MARK: - Choosing

  func oneIn(_ count: Int) -> Bool {
    random.below(count) == 0
  }

  func pick<Element>(_ elements: [Element]) -> Element {
    elements[random.below(elements.count)]
  }
}
