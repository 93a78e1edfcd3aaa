import KVOKit
import Testing

extension Simulation {
  /// Compares a cached value with its formula, and checks that reading it again runs nothing.
  func readCachedValue() {
    let (node, path) = (pick(nodes), pick(paths.cachedNumbers))
    note("read \(node).\(path.name)")
    check(node[keyPath: path.cached] == node[keyPath: path.plain], "\(node).\(path.name) is out of date")
    let evaluations = nodes.map(\.evaluations)
    _ = node[keyPath: path.cached]
    check(nodes.map(\.evaluations) == evaluations, "\(node).\(path.name) ran again with no change")
  }

  func observeCachedValue(of node: SimulatedNode) {
    let path = pick(paths.cachedNumbers)
    var last: Int = node[keyPath: path.plain]
    let endsInCachedValue: Bool = !path.name.contains(".")
    var beganInMidChange: Bool = isHolding
    add("observe", node, .computed(path.name, path.cached) { _, _ in }) { reaction in
      reaction.expectedCounts = { _ in nil }
      reaction.staleness = { last == node[keyPath: path.plain] ? nil : "ended on \(last)" }
      return node.observe(path.cached, options: [.old, .new]) { [unowned self] node, change in
        handle(by: reaction) {
          check(change.oldValue == last, "\(reaction.name) heard \(change.text) after \(last)")
          check(change.newValue == node[keyPath: path.plain], "\(reaction.name) heard the stale \(change.text)")
          if endsInCachedValue, isQuiet, !beganInMidChange {
            check(change.newValue != last, "\(reaction.name) heard \(change.text), which is no change")
          }
          (last, beganInMidChange) = (change.newValue ?? last, false)
        }
      }
    }
  }

  func startEffect(on node: SimulatedNode) {
    let (cached, other) = (pick(paths.cachedNumbers), pick(paths.numbers))
    var last: [Int] = []
    let nesting: Account? = pick([nil, nil, Account()])
    add("effect on \(cached.name) and", node, other) { reaction in
      reaction.isEffect = true
      reaction.expectedCounts = { _ in nil }
      reaction.staleness = {
        last == [node[keyPath: cached.plain], node[keyPath: other.keyPath]] ? nil : "ended on \(last)"
      }
      return trackEffect { [unowned self] in
        nesting?.bonus += 1
        defer { nesting?.bonus -= 1 }
        check(nesting?.bonus ?? 1 == 1, "\(reaction.name) was re-entered")
        last = [node[keyPath: cached.cached], node[keyPath: other.keyPath]]
        handle(by: reaction) {}
      }
    }
  }
}
