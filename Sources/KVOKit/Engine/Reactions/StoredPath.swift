/// A path whose every step is an `@Observed` property, such as `\.owner?.address?.city`.
///
/// A write to the last of them cannot move the path. So for as long as no link has changed, the path's value can be taken
/// from where it is stored, and no getter has to run. That makes such a write as fast in `portable` mode as in `direct`.
struct StoredPath {
  /// The inputs of the path's observer, which are the steps in order.
  private let first: Edge
  private let last: Edge
  private let wrapsResult: Bool

  /// Nil unless the inputs of `observer` are exactly the steps of `shape`.
  init?(_ shape: KeyPathShape, from root: AnyObject, readBy observer: Dependent) {
    var (last, next): (Edge?, Edge?) = (nil, observer.firstInput)
    var link: Unmanaged<Node>?
    var (matches, isUnwrapped, wrapsResult): (Bool, Bool, Bool) = (true, false, false)
    func follow(_ accessor: RuntimeLayout.Accessor) -> Bool {
      guard accessor.isOnObject, let edge: Edge = next, let node: Unmanaged<Node> = edge.source else { return false }
      // A step that is taken on an object follows one whose value is a reference to that object.
      let object: UInt =
        link?.borrow { Slot.address(of: UInt.self, after: $0.slot).pointee } ?? UInt(bitPattern: ObjectIdentifier(root))
      (last, next, link, isUnwrapped) = (edge, edge.nextInput, node, false)
      return node.borrow { $0.asProperty?.kind == .observed && $0.ownerAddress == object && $0.isRead(by: accessor.id) }
    }

    let isUnderstood: Bool = observer.withGraphLock {
      RuntimeLayout.forEachComponent(of: shape.keyPath) { component in
        switch component {
        case .accessor(let accessor): matches = matches && !wrapsResult && follow(accessor)
        case .optionalChain, .optionalForce: isUnwrapped = true
        case .optionalWrap: matches = matches && !exchange(&wrapsResult, with: true)
        default: matches = false
        }
      }
    }
    guard isUnderstood, matches, !isUnwrapped, next == nil, let first: Edge = observer.firstInput, let last else {
      return nil
    }
    (self.first, self.last, self.wrapsResult) = (first, last, wrapsResult)
  }

  /// Where the path's value lies. Nil if a link has changed, or if a step is in the middle of a change.
  ///
  /// It needs no lock while the root is alive, since each link that is unchanged keeps the next step alive.
  ///
  /// - Parameter unwritten: A property whose change has only just been opened.
  @inline(__always)
  func end(unwritten: Node? = nil) -> StoredEnd? {
    var edge: Edge = first
    while let node: Unmanaged<Node> = edge.source {
      if node.borrow({ $0.traits.contains(.open) && $0 !== unwritten }) { return nil }
      if edge == last { return StoredEnd(slot: node.borrow { $0.slot }, wrapsResult: wrapsResult) }
      guard node.borrow({ $0.version }) == edge.version, let next: Edge = edge.nextInput else { return nil }
      edge = next
    }
    return nil
  }

  /// Counts the value at `end` as read.
  @inline(__always)
  func noteRead() {
    last.source?.borrow { last.version = $0.version }
  }
}

/// The storage of the property that a ``StoredPath`` ends in.
@usableFromInline
struct StoredEnd {
  @usableFromInline let slot: UnsafeMutableRawPointer
  /// Whether the path's value is an optional, and the property's is not.
  @usableFromInline let wrapsResult: Bool

  /// `Value` must be the path's own type.
  @inlinable @inline(__always)
  func value<Value>() -> Value {
    let storage: UnsafeMutablePointer<Value> = Slot.address(of: Value.self, after: slot)
    guard wrapsResult else { return storage.pointee }
    return withUnsafeTemporaryAllocation(of: Value.self, capacity: 1) { buffer in
      let result: UnsafeMutablePointer<Value> = buffer.baseAddress.unsafelyUnwrapped
      (Value.self as! any OptionalLayout.Type).initialise(at: result, copyingPayloadAt: storage)
      return result.move()
    }
  }
}
