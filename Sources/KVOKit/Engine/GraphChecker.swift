/// Walks the graph around some objects, and tests the rules that the engine relies on. The random tests call it after every
/// operation. No other thread may be using the objects meanwhile.
package struct GraphChecker {
  /// A sentence for each rule that is broken.
  package private(set) var faults: [String] = []

  private let isBetweenTurns: Bool
  private var seen: Set<WordKey> = []
  private var unvisited: [Node] = []

  /// - Parameter isBetweenTurns: Promises that the caller is in no batch, handler or getter. Brackets may be open.
  package init(around objects: [AnyObject], isBetweenTurns: Bool) {
    self.isBetweenTurns = isBetweenTurns
    for object in objects {
      for case (_, let node?) in Node.wrapped(in: object) { visit(node) }
    }
    while let node: Node = unvisited.popLast() {
      node.withGraphLock {
        checkDependents(of: node)
        if node.role != .property, node.role != .partList { checkInputs(of: unsafeDowncast(node, to: Dependent.self)) }
      }
      if isBetweenTurns { checkRest(of: node) }
    }
    if isBetweenTurns { checkThread() }
  }

  private mutating func visit(_ node: Node) {
    if seen.insert(WordKey(node)).inserted, let node: Node = Unmanaged.passUnretained(node).ifAlive() {
      unvisited.append(node)
    }
  }

  private mutating func require(_ holds: Bool, _ subject: Node?, _ fault: StaticString) {
    if !holds { faults.append("\(subject.map { "\(type(of: $0)) (\($0))" } ?? "The thread") \(fault).") }
  }

  private mutating func checkDependents(of node: Node) {
    node.forEachDependentEdge { edge in
      edge.dependent.borrow { dependent in
        visit(dependent)
        var input: Edge? = dependent.firstInput
        while input != nil, input != edge { input = input?.nextInput }
        // A pinned edge is among no inputs, and only a reaction or an announcement has one.
        let mayBePinned: Bool =
          dependent.role == .reaction || node.traits.contains(.keyed) && node.traits.contains(.open)
        require(input != nil || mayBePinned, node, "has an edge that its dependent does not know")
        require(edge.hasSource(node), node, "lists an edge from another source")
        require(
          dependent.needs.rawValue & ~node.dependentNeeds.rawValue == 0, node, "has forgotten what a dependent needs")
        require(GraphLock.isShared(by: node, and: dependent), node, "has a dependent under another lock")
      }
    }
  }

  private mutating func checkInputs(of dependent: Dependent) {
    dependent.forEachInput { edge, input in
      visit(input)
      require(
        edge.isListed(in: input) && edge.dependent.borrow { $0 === dependent }, dependent,
        "has an edge that its source does not know")
      // A reaction is not marked for a silent store, nor a value for what its own formula writes.
      guard dependent.state.isClean, dependent.role != .reaction, !edge.isWrittenByDependent else { return }
      require(input.asCached?.state.isStale != true, dependent, "is clean, but has a stale input")
      require(
        input.asPartList?.staleParts.allSatisfy(\.state.isClean) != false, dependent, "is clean, but has a stale part")
      if input.role == .cached {
        require(input.version == edge.version, dependent, "is clean, but an input has changed")
      }
    }
    guard dependent.role == .part else { return }
    let part: FormulaPart = unsafeDowncast(dependent, to: FormulaPart.self)
    visit(part.list)
    if isBetweenTurns, part.state.isStale { require(part.list.contains(part), part, "is stale, but not on its list") }
  }

  private mutating func checkRest(of node: Node) {
    require(
      node.asProperty.map { $0.delivery.isIdle } ?? (node as? Reaction).map { $0.delivery.isIdle } ?? true, node,
      "is still claimed, or has work waiting")
    require((node as? Dependent)?.state != .running, node, "is still running")
    if let property: Property = node.asProperty, property.traits.contains(.open) {
      require(!property.openBrackets.isEmpty, node, "is open, but in no bracket")
    }
  }

  private mutating func checkThread() {
    let scheduler: Scheduler = .current
    let context: GraphContext = scheduler.withGraph { $0 }
    require(scheduler.isAtTopLevel && scheduler.openBatches == 0, nil, "is still in a hold, a batch or a delivery")
    require(scheduler.waiting.isEmpty, nil, "has left work waiting")
    require(context.listed.isEmpty && context.markQueue.isEmpty, nil, "has left reactions listed")
    require(context.refreshDepth == 0 && context.recordingsInUse == 0, nil, "is still reading")
  }
}
