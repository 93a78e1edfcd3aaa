import CKVOKit

/// The one pointer that a wrapper keeps beside its value. It is nil until the property is observed, except
/// for an atomic property, whose node is also its storage.
///
/// Starting to observe counts as a read, so several threads may fill the slot at once. They do so atomically, and reach
/// the slot by its address, since `inout` would claim that each had it to itself. Only the setter empties it.
///
/// A wrapper is a struct, so `_draft = _title` copies the pointer. A node therefore knows the address of its own slot, and
/// any other slot that holds it counts as empty.
@usableFromInline
struct Slot {
  @usableFromInline var node: Node?

  @inlinable
  init(_ node: Node? = nil) {
    self.node = node
  }

  @inlinable @_transparent var isEmpty: Bool { node == nil }

  /// The slot's own node, if it has one.
  @inlinable @inline(__always)
  static func node(at slot: UnsafeMutableRawPointer) -> Unmanaged<Node>? {
    guard let node: Unmanaged<Node> = anyNode(at: slot), node.borrow({ $0.isAtHome(in: slot) }) else { return nil }
    return node
  }

  /// The same, but also a node that was copied here from another slot.
  @inlinable @inline(__always)
  static func anyNode(at slot: UnsafeMutableRawPointer) -> Unmanaged<Node>? {
    kvo_load_reference(slot).map { Unmanaged.fromOpaque($0) }
  }

  /// Returns the node that the slot holds afterwards, which is another thread's if that was quicker.
  @usableFromInline
  static func fill(_ slot: UnsafeMutableRawPointer, with node: Node) -> Unmanaged<Node> {
    assert(node.isAtHome(in: slot))
    let former: Unmanaged<Node>? = anyNode(at: slot)
    if let former, former.borrow({ $0.isAtHome(in: slot) }) { return former }
    // Another reader may be looking at a copied node at this very moment, so it must not die yet.
    if let former { node.extras.displacedNode = former.takeUnretainedValue() }

    let reference: Unmanaged<Node> = .passRetained(node)
    let isStored: Bool = kvo_replace_reference(slot, former?.toOpaque(), reference.toOpaque())
    (isStored ? former : reference)?.release()
    return anyNode(at: slot).unsafelyUnwrapped
  }

  /// Only for the setter, which has the property to itself.
  @inlinable
  static func empty(_ slot: UnsafeMutableRawPointer) {
    slot.assumingMemoryBound(to: Slot.self).pointee.node = nil
  }
}

/// A property wrapper whose first stored property is a ``Slot``, so that its node can be found from its offset alone.
@usableFromInline
protocol SlotHolder {
  /// Whether the value is worked out from other properties, rather than stored.
  static var isDerived: Bool { get }
}

extension SlotHolder {
  @usableFromInline static var isDerived: Bool { false }
}
