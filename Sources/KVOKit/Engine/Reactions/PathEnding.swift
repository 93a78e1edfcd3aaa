/// What is known about the last step of a path, which decides whose edits are the path's own.
@usableFromInline
enum PathEnding {
  case keyPath(KeyPathShape)
  /// For a path that is followed step by step: gives the property that the latest read ended in, if there is one.
  case foundByReading(() -> LastStep?)

  var isFixed: Bool { if case .keyPath = self { true } else { false } }
  var isSingleStep: Bool { if case .keyPath(let shape) = self { shape.isSingleStep } else { false } }

  /// Whether the value of the path is the value of `node`, rather than something computed from it. Nil if it may be.
  func isEnd(_ node: Node, from root: AnyObject) -> Bool? {
    switch self {
    case .keyPath(let shape): node.isEnd(of: shape) ? node.isOnLastObject(of: shape, from: root) : false
    case .foundByReading(let lastStep): lastStep()?.isEnd(node) ?? false
    }
  }

  /// The node among those that a read of the path has touched whose value is the path's value, if there is one.
  ///
  /// - Parameters:
  ///   - dependent: The one whose edges the recording has followed, if any.
  ///   - ifUnsure: Whether to take a node that only may be the end. Its edits must not be taken for the path's.
  func terminal(in recording: Recording, of dependent: Dependent? = nil, from root: AnyObject, ifUnsure: Bool = false)
    -> Node?
  {
    // A getter calls `accessValue` first, and may go on to read the same property of other objects.
    if recording.traits.contains(.keyed) {
      let keyed: [Node] = recording.nodes(of: dependent) { $1.asProperty?.kind == .keyed }
      if let node: Node = keyed.first(where: { isEnd($0, from: root) ?? ifUnsure }) { return node }
    }
    // A property that was read twice also steered the path, so its edits are not simply the path's edits.
    guard !recording.endsInRepeat else { return nil }
    let last: Node? =
      recording.newReads.elements.last?.node.takeUnretainedValue()
      ?? recording.nodes(of: dependent) { edge, _ in edge == recording.lastMatch }.first
    return last.flatMap { isEnd($0, from: root) ?? ifUnsure ? $0 : nil }
  }
}

/// The key path that a client has read last, and the object that it read it from.
@usableFromInline
package struct LastStep {
  private let keyPath: KeyPathShape
  private let object: UInt

  package init(_ keyPath: KeyPathShape, from object: AnyObject) {
    (self.keyPath, self.object) = (keyPath, UInt(bitPattern: ObjectIdentifier(object)))
  }

  fileprivate func isEnd(_ node: Node) -> Bool {
    guard node.isEnd(of: keyPath) else { return false }
    return keyPath.isSingleStep ? node.ownerAddress == object : !node.canBeOverridden
  }
}

extension Recording {
  /// The nodes that have been read and pass a test, in order.
  fileprivate func nodes(of dependent: Dependent?, where isIncluded: (Edge?, Node) -> Bool) -> [Node] {
    var isMatched: Bool = lastMatch != nil
    let matched: [Node] =
      dependent?.inputs { edge, node in
        defer { if edge == lastMatch { isMatched = false } }
        return isMatched && isIncluded(edge, node)
      } ?? []
    return matched + newReads.elements.map { $0.node.takeUnretainedValue() }.filter { isIncluded(nil, $0) }
  }
}
