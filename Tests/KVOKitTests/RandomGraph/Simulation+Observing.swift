import KVOKit
import Testing

extension Simulation {
  func startReaction() {
    let node: SimulatedNode = pick(nodes)
    switch random.below(22) {
    case 20, 21: observeDifferences(node, .computed("arrangedItems", \.arrangedItems) { _, _ in })
    case 16, 17: observeCachedValue(of: node)
    case 18: startEffect(on: node)
    case 19: observeDifferences(node, .computed("cachedEvenItems", \.cachedEvenItems) { _, _ in })
    case 0...3: observe(node, pick(paths.numbers))
    case 4...6: observe(node, pick(paths.optionals))
    case 7, 8: observe(node, pick(paths.boundNumbers))
    case 9, 10: observe(node, pick(paths.arrays)) { $0.replaying([$1]) }
    case 11: observe(node, pick(paths.sets)) { $0.replaying([$1]) }
    case 12: observeUnequalValues(node, pick(paths.numbers))
    case 13: observeDifferences(node, pick(paths.arrays))
    case 14: bind(node, pick(paths.numbers), to: pick(nodes))
    default: bindBothWays(node, to: pick(nodes))
    }
  }

  /// Lists a reaction before it subscribes, since its initial call may write.
  func add<Value>(
    _ kind: String, _ node: SimulatedNode, _ path: SimulatedPath<Value>,
    subscribe: (SimulatedReaction) -> KeyValueObservation
  ) {
    let reaction = SimulatedReaction("\(kind) \(node).\(path.name)", Forecast(path.form) { path.reads(from: node) })
    // A change may already be under way, of which the reaction hears only a part.
    reaction.forecast.isExact = !isHolding && !reactions.contains(where: \.isRunning)
    reaction.wasStartedByEffect = reactions.contains { $0.isRunning && $0.isEffect }
    note("start \(reaction.name)")
    reactions.append(reaction)
    reaction.observation = subscribe(reaction)
  }

  /// - Parameter replay: Applies an edit to the observer's copy of a collection.
  private func observe<Value>(
    _ node: SimulatedNode, _ path: SimulatedPath<Value>, replay: ((Value, KeyValueChange<Value>) -> Value)? = nil
  ) {
    // Without `.old` the library takes other routes, but then an edit cannot be checked as it is replayed.
    var options: ObservingOptions = replay == nil && oneIn(3) ? [.new] : [.old, .new]
    if oneIn(2) { options.insert(.initial) }
    if oneIn(4) { options.insert(.prior) }
    var last: Value = node[keyPath: path.keyPath]
    var initialCalls: Int = 0
    let life: Census.Member = census.member()

    add("observe(\(options.rawValue))", node, path) { reaction in
      reaction.staleness = { last == node[keyPath: path.keyPath] ? nil : "ended on \(last)" }
      reaction.expectedCounts = { [options] in
        Forecast.Counts(calls: $0.calls, edits: $0.edits, priors: options.contains(.prior) ? $0.priors : 0)
      }
      return node.observe(path.keyPath, options: options) { [unowned self, name = reaction.name] root, change in
        life.keep()
        handle(by: reaction) {
          check(root === node, "\(name) was given another object than its root")
          if change.isInitial {
            initialCalls += 1
            check(change.oldValue == nil && change.newValue == last, "\(name) began with \(change.text)")
          } else if change.isPrior {
            reaction.counts.priors += 1
            // A binding writes in a batch, which then also takes in what this handler writes.
            if path.reads(from: node).contains(where: \.isBound) { hasMerged = true }
            // A path over an atomic property gives the value that it last reported, to keep its chain unbroken.
            let isOverAtomic: Bool = path.reads(from: node).contains(where: \.isAtomic)
            let allowed: [Value?] =
              options.contains(.old) ? [node[keyPath: path.keyPath]] + (isOverAtomic ? [last] : []) : [nil]
            check(change.kind != .setting || allowed.contains(change.oldValue), "\(name) heard \(change.text)")
          } else if change.kind != .setting, let replay {
            reaction.counts.calls += 1
            reaction.counts.edits += 1
            last = replay(last, change)
          } else {
            reaction.counts.calls += 1
            let old: Value? = options.contains(.old) ? last : nil
            check(change.kind == .setting && change.oldValue == old, "\(name) heard \(change.text) after \(last)")
            check(change.newValue != nil, "\(name) heard no new value")
            last = change.newValue ?? last
          }
        }
      }
    }
    check(initialCalls == (options.contains(.initial) ? 1 : 0), "\(path.name) had \(initialCalls) initial calls")
  }

  private func observeUnequalValues(_ node: SimulatedNode, _ path: SimulatedPath<Int>) {
    var last: Int = node[keyPath: path.keyPath]
    var (forecastValue, forecastCalls) = (last, 0)
    add("onChange", node, path) { reaction in
      reaction.isCountedByValue = true
      reaction.onForecastCalls = { [forecast = reaction.forecast] calls in
        // The values between the unmerged writes to an atomic property are gone by now.
        if calls > 1 { forecast.isExact = false }
        if exchange(&forecastValue, with: node[keyPath: path.keyPath]) != forecastValue { forecastCalls += 1 }
      }
      reaction.expectedCounts = { _ in
        forecastValue = node[keyPath: path.keyPath]
        return Forecast.Counts(calls: exchange(&forecastCalls, with: 0))
      }
      reaction.staleness = { last == node[keyPath: path.keyPath] ? nil : "ended on \(last)" }
      return node.onChange(of: path.keyPath) { [unowned self] old, new in
        handle(by: reaction) {
          reaction.counts.calls += 1
          check(old == last && new != old, "\(reaction.name) heard \(old)→\(new) after \(last)")
          last = new
        }
      }
    }
  }

  private func observeDifferences(_ node: SimulatedNode, _ path: SimulatedPath<[Int]>) {
    var copy: [Int]? = node[keyPath: path.keyPath]
    add("observeDifferences", node, path) { reaction in
      reaction.expectedCounts = { _ in nil }
      reaction.staleness = { copy == node[keyPath: path.keyPath] ? nil : "ended on \(show(copy))" }
      return node.observeDifferences(of: path.keyPath) { [unowned self] difference in
        handle(by: reaction) {
          check(!difference.isEmpty, "\(reaction.name) heard an empty difference")
          copy = copy?.applying(difference)
        }
      }
    }
  }

  // MARK: - Bindings

  private func bind(_ node: SimulatedNode, _ path: SimulatedPath<Int>, to target: SimulatedNode) {
    let mirror = SimulatedProperty(target, \SimulatedNode.mirror)
    guard !isBound(mirror) else { return }
    add("bind to \(target)", node, path) { reaction in
      reaction.boundProperties = [mirror]
      reaction.expectedCounts = { _ in nil }
      reaction.staleness = { target.mirror == node[keyPath: path.keyPath] ? nil : "left \(target.mirror)" }
      guard path.form == .stored else {
        // Such a value is copied only if it has changed, which cannot be told before the write.
        var copied: Int?
        return node.bind(path.keyPath, to: target, \.mirror) { [unowned self] value in
          if path.form == .computed, isQuiet { check(value != copied, "\(reaction.name) copied \(value) again") }
          copied = value
          forecastWrite(to: mirror)
          return value
        }
      }
      reaction.onForecastCalls = { [unowned self] _ in forecastWrite(to: mirror) }
      defer { forecastWrite(to: mirror) }
      return node.bind(path.keyPath, to: target, \.mirror)
    }
  }

  private func bindBothWays(_ node: SimulatedNode, to other: SimulatedNode) {
    let ends: [SimulatedProperty] = [node, other].map { SimulatedProperty($0, \SimulatedNode.twin) }
    guard node !== other, !ends.contains(where: isBound) else { return }
    let path = SimulatedPath<Int>(name: "twin", keyPath: \.twin, form: .computed) { read, _ in
      for end in [node, other] { read(end, \.twin) }
    }
    add("bind both ways to \(other)", node, path) { reaction in
      reaction.boundProperties = ends
      reaction.expectedCounts = { _ in nil }
      reaction.staleness = { node.twin == other.twin ? nil : "left \(node.twin) and \(other.twin)" }
      // A write is carried to the other end once, and is not echoed.
      var isCarrying: Bool = false
      let carry: (SimulatedProperty) -> Void = { [unowned self] end in
        guard !exchange(&isCarrying, with: true) else { return }
        forecastWrite(to: end)
        isCarrying = false
      }
      reaction.onForecastCalls = { [forecast = reaction.forecast] _ in
        carry(ends[forecast.lastWritten == ends[0] ? 1 : 0])
      }
      defer { carry(ends[1]) }
      return node.bindBothWays(\.twin, to: other, \.twin)
    }
  }

  private func isBound(_ property: SimulatedProperty) -> Bool {
    reactions.contains { $0.boundProperties.contains(property) }
  }
}
