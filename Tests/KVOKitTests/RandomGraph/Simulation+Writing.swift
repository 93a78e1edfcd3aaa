import KVOKit

extension Simulation {
  func performWrite() {
    let node: SimulatedNode = pick(nodes)
    switch random.below(16) {
    case 0...2: writeNumber(of: node, "value", \.value)
    case 3: writeNumber(of: node, "atomic", \.atomic)
    case 4: write(SimulatedProperty(node, \SimulatedNode.atomic), "withLock") { node.withLock(\.$atomic) { $0 += 1 } }
    case 5: writeNumber(of: node, "twin", \.twin)
    case 6...8: writeLink(of: node)
    case 9, 10: writeArray(of: node, "items", \.items)
    case 11: writeArray(of: node, "atomicItems", \.atomicItems)
    case 12: writeSet(of: node)
    case 13: writeChildren(of: node)
    default: writeInBrackets(of: node)
    }
  }

  private func writeNumber(
    of node: SimulatedNode, _ name: String, _ keyPath: ReferenceWritableKeyPath<SimulatedNode, Int>
  ) {
    let (property, number) = (SimulatedProperty(node, keyPath), random.below(20))
    if keyPath == \.value, oneIn(2) {
      // Spelled out, since a release build gives `+=` on the property itself a route of its own.
      if oneIn(2) {
        write(property, "value += 1") { node.value += 1 }
      } else {
        write(property, "value = \(number)") { node.value = number }
      }
    } else {
      write(property, "\(name) = \(number) by key path") { node[keyPath: keyPath] = number }
    }
  }

  private func writeLink(of node: SimulatedNode) {
    let (name, keyPath) = pick([("left", \SimulatedNode.left), ("right", \.right), ("peer", \.peer)])
    var target: SimulatedNode? = oneIn(5) ? nil : pick(nodes)
    // This one dies when it is replaced. A weak link gets none, since the death of its target goes undetected.
    if keyPath != \.peer, oneIn(5) { target = SimulatedNode("leaf", census) }
    write(SimulatedProperty(node, keyPath), "\(name) = \(show(target))") { node[keyPath: keyPath] = target }
  }

  private func writeArray(
    of node: SimulatedNode, _ name: String, _ keyPath: ReferenceWritableKeyPath<SimulatedNode, [Int]>
  ) {
    let (property, proxy) = (SimulatedProperty(node, keyPath), node.mutableArrayValue(for: keyPath))
    let number: Int = random.below(20)
    // A prior handler may shorten the array before an edit is applied, so no array ever has fewer than two elements,
    // and edits name only those indexes.
    switch random.below(7) {
    case 0: write(property, "\(name) = [\(number), 1, 2]") { node[keyPath: keyPath] = [number, 1, 2] }
    case 1 where keyPath == \.items: write(property, "items.append in place") { node.items.append(number) }
    case 2: write(property, "\(name)[1] = \(number)", editSteps: 1) { proxy[1] = number }
    case 3: write(property, "\(name).move", editSteps: 2) { proxy.move(from: 0, to: 1) }
    case 4: write(property, "\(name).sort", editSteps: 1) { proxy.sort(by: <) }
    case 5:
      write(property, "\(name).replaceSubrange", editSteps: 2) { proxy.replaceSubrange(0..<1, with: [number, 3]) }
    default: write(property, "\(name).insert(\(number))", editSteps: 1) { proxy.insert(number, at: 1) }
    }
  }

  private func writeSet(of node: SimulatedNode) {
    let (property, proxy) = (SimulatedProperty(node, \SimulatedNode.tags), node.mutableSetValue(for: \.tags))
    let members: Set<Int> = [random.below(6), random.below(6)]
    switch random.below(4) {
    case 0: write(property, "tags.formUnion in place") { node.tags.formUnion(members) }
    case 1: write(property, "tags.formUnion", editSteps: 1) { proxy.formUnion(members) }
    case 2: write(property, "tags.subtract", editSteps: 1) { proxy.subtract(members) }
    default: write(property, "tags.replace", editSteps: 1) { proxy.replace(with: members) }
    }
  }

  private func writeChildren(of node: SimulatedNode) {
    let (property, proxy) = (SimulatedProperty(node, \SimulatedNode.children), node.mutableArrayValue(for: \.children))
    let child: SimulatedNode = pick(nodes)
    switch random.below(3) {
    case 0: write(property, "children = [\(child), \(node)]") { node.children = [child, node] }
    case 1: write(property, "children.append(\(child))", editSteps: 1) { proxy.append(child) }
    default: write(property, "children.removeAll(\(child))", editSteps: 1) { proxy.removeAll { $0 === child } }
    }
  }

  /// One bracket, or two that nest or cross, with a write to another property in between at times.
  private func writeInBrackets(of node: SimulatedNode) {
    var brackets = [openAnyBracket(of: node)]
    if oneIn(2) { brackets.append(openAnyBracket(of: oneIn(2) ? node : pick(nodes))) }
    if oneIn(2) { brackets.reverse() }
    for bracket in brackets {
      for _ in 0..<random.below(3) { bracket.write() }
      if oneIn(4) { writeNumber(of: pick(nodes), "value", \.value) }
      if oneIn(4) { readCachedValue() }
      if oneIn(8) { writeLink(of: pick(nodes)) }
      bracket.close()
    }
  }

  private func openAnyBracket(of node: SimulatedNode) -> (write: () -> Void, close: () -> Void) {
    switch random.below(4) {
    case 0: ({ self.writeNumber(of: node, "value", \.value) }, openBracket(node, "value", \.value))
    case 1: ({ self.writeArray(of: node, "items", \.items) }, openBracket(node, "items", \.items))
    default: ({ self.writeNumber(of: node, "manual", \.manual) }, openBracket(node, "manual", \.manual))
    }
  }
}
