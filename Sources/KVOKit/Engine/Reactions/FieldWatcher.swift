/// Gives a chance to read a field of an observed struct, such as `\.limits.daily`, before each store to the struct.
///
/// After two stores, nothing tells which of them changed the field. No other kind of path is watched, since a getter or a
/// subscript may trap on the state in the middle of a batch.
final class FieldWatcher: NodeWatcher, @unchecked Sendable {
  private var beforeStore: (() -> Void)?

  /// Nil unless the path is one `@Observed` property and stored fields.
  static func start<Root: AnyObject, Value>(
    for keyPath: KeyPath<Root, Value>, of root: Root, beforeStore: @escaping () -> Void
  ) -> Subscription? {
    guard let accessor: RuntimeLayout.AccessorID = accessorBeforeFields(of: KeyPathShape(keyPath)) else { return nil }
    return Scheduler.current.record {
      root[keyPath: keyPath]
    } then: { _, recording in
      guard recording.readCount == 1, let node: Node = recording.nodes.first, node.asProperty?.kind == .observed,
        node.isRead(by: accessor)
      else { return nil }
      return FieldWatcher(of: node, beforeStore: beforeStore).subscription
    }
  }

  private static func accessorBeforeFields(of shape: KeyPathShape) -> RuntimeLayout.AccessorID? {
    guard shape.isUnderstood, shape.lastAccessor == nil else { return nil }
    var (accessors, isPlain): ([RuntimeLayout.AccessorID], Bool) = ([], true)
    _ = RuntimeLayout.forEachComponent(of: shape.keyPath) { component in
      switch component {
      case .accessor(let accessor): accessors.append(accessor.id)
      case .stored, .optionalChain, .optionalWrap: break
      default: isPlain = false
      }
    }
    return isPlain && accessors.count == 1 ? accessors[0] : nil
  }

  private init(of node: Node, beforeStore: @escaping () -> Void) {
    self.beforeStore = beforeStore
    super.init(of: node, needs: .warning)
  }

  override func inputWillChange(_ input: Node, _ opening: OpenChange.Opening, on scheduler: Scheduler) {
    subscription.callHandler(on: scheduler) { beforeStore?() }
  }

  override func didEnd() {
    super.didEnd()
    beforeStore = nil
  }
}
