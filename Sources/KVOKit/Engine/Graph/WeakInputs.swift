// Noticing that the target of a weak input has died. Nothing is written then, and Swift gives no signal, so a read of a
// value with the trait `weak` asks each target behind it. The graph lock guards all that is in this file.

/// Where a cached value or a part has to look for targets that have died.
struct WeakInputs {
  /// Those that its own last run read.
  var targets: [WeakHandle] = []
  /// The edges from its inputs that have the trait `weak`.
  var edges: [Edge] = []
  /// See `GraphContext.weakSearch`.
  var search: Subscription.ID = 0
}

/// The same for the parts of a live collection. Its elements often share a target, which is then asked only once.
struct WeakParts {
  private var all: [WordKey: FormulaPart] = [:]
  private var withWeakEdges: [WordKey: FormulaPart] = [:]
  /// It may also have targets that no part reads any more.
  private var targets: [WordKey: WeakHandle] = [:]
  private var sweeps: SweepSchedule = SweepSchedule()

  var isEmpty: Bool { all.isEmpty }

  mutating func update(_ part: FormulaPart) {
    guard let inputs: WeakInputs = part.weakInputs else { return remove(part) }
    all[WordKey(part)] = part
    withWeakEdges[WordKey(part)] = inputs.edges.isEmpty ? nil : part
    for target in inputs.targets where add(target) && sweeps.countInsertion() { collectTargets { _ in true } }
  }

  mutating func remove(_ part: FormulaPart) {
    (all[WordKey(part)], withWeakEdges[WordKey(part)]) = (nil, nil)
  }

  fileprivate mutating func partsToSearch(on scheduler: Scheduler) -> [WordKey: FormulaPart] {
    if targets.values.allSatisfy(scheduler.keepAlive) { return withWeakEdges }
    collectTargets(where: scheduler.keepAlive)
    return all
  }

  private mutating func add(_ target: WeakHandle) -> Bool {
    let key = WordKey(Int(bitPattern: target.address))
    guard targets[key] == nil else { return false }
    targets[key] = target
    return true
  }

  private mutating func collectTargets(where isIncluded: (WeakHandle) -> Bool) {
    targets = [:]
    for part in all.values {
      for target in part.weakInputs?.targets ?? [] where isIncluded(target) { _ = add(target) }
    }
    sweeps.didSweep(leaving: max(all.count, targets.count))
  }
}

extension Dependent {
  final var weakInputs: WeakInputs? {
    get { lazyRareFields.unretained?.borrow { $0.weakInputs } }
    set { if newValue != nil || lazyRareFields.unretained != nil { rareFields.weakInputs = newValue } }
  }

  /// Keeps the targets, and finds the edges anew.
  final func updateWeakInputs() {
    var inputs = WeakInputs(targets: weakInputs?.targets ?? [])
    forEachInput { edge, input in
      if input.traits.contains(.weak) { inputs.edges.append(edge) }
    }
    weakInputs = inputs.targets.isEmpty && inputs.edges.isEmpty ? nil : inputs
  }

  /// Marks whatever has read a dead target, here or further up. The other targets stay alive until the refresh is over, so
  /// it looks at none twice.
  final func markReadersOfDeadTargets(on scheduler: Scheduler) {
    scheduler.withGraph { context in
      if context.weakSearch == 0 { context.weakSearch = Subscription.nextID() }
      var (next, unvisited): (Unmanaged<Node>?, [Unmanaged<Node>]) = (.passUnretained(self), [])
      while let node: Unmanaged<Node> = next.take() ?? unvisited.popLast() {
        node.borrow { node in
          if let list: StalePartList = node.asPartList {
            unvisited += list.weakParts.partsToSearch(on: scheduler).values.map { .passUnretained($0) }
            return
          }
          let reader: Dependent = unsafeDowncast(node, to: Dependent.self)
          guard let inputs: WeakInputs = reader.weakInputs, inputs.search != context.weakSearch else { return }
          reader.rareFields.weakInputs?.search = context.weakSearch
          if !inputs.targets.allSatisfy(scheduler.keepAlive) { reader.invalidateSilentlyUnderLock(in: context) }
          unvisited += inputs.edges.lazy.compactMap(\.source)
        }
      }
    }
  }
}
