import CKVOKit

/// The one word that a wrapper keeps beside its value. It is empty until the property is observed, except for an atomic
/// property, whose node is also its storage.
///
/// Starting to observe counts as a read, so several threads may fill the slot at once. They do so atomically, and reach
/// the slot by its address, since `inout` would claim that each had it to itself. Only the setter empties it.
///
/// A wrapper is a struct, so `_draft = _title` copies the pointer. A node therefore knows the address of its own slot, and
/// any other slot that holds it counts as empty.
@usableFromInline
enum Slot {
  case node(Node)
  #if _pointerBitWidth(_64)
    /// The number is for ``EncodedRead``. It is odd, which tells the word from the address of a node. Its second
    /// bit is set too, unless the slot is flagged for ``LazyPins``.
    case empty(numberLow: UInt32, numberHigh: UInt16)

    @inlinable @_transparent
    init() {
      let number: UInt64 = kvo_take_slot_number()
      self = .empty(
        numberLow: UInt32(truncatingIfNeeded: number), numberHigh: UInt16(truncatingIfNeeded: number &>> 32))
    }

    /// Whether a setter has nothing to do but store.
    @inlinable @_transparent var isUnwatched: Bool {
      unsafeBitCast(self, to: UInt.self) & kvo_unwatched_slot_bit() != 0
    }
  #else
    /// A word of this size has no room for a number.
    case empty

    @inlinable init() { self = .empty }
    @inlinable var isUnwatched: Bool { if case .empty = self { true } else { false } }
  #endif

  /// Serves as a clock: as words, the empty slots that this thread makes from now on are greater than this.
  @inline(__always) static var presentWord: UInt { unsafeBitCast(Slot(), to: UInt.self) }

  @inlinable @_transparent
  static func isUnwatched(_ slot: UnsafeMutableRawPointer) -> Bool {
    slot.assumingMemoryBound(to: Slot.self).pointee.isUnwatched
  }

  /// Where a wrapper keeps the value that it declares straight after its slot.
  @inlinable @_transparent
  static func address<Value>(of type: Value.Type, after slot: UnsafeMutableRawPointer) -> UnsafeMutablePointer<Value> {
    let (size, alignment): (Int, Int) = (MemoryLayout<Slot>.size, MemoryLayout<Value>.alignment)
    return (slot + (alignment > size ? alignment : size)).assumingMemoryBound(to: Value.self)
  }

  /// The slot's own node, if it has one.
  @inlinable @inline(__always)
  static func node(at slot: UnsafeMutableRawPointer) -> Unmanaged<Node>? {
    guard let node: Unmanaged<Node> = anyNode(at: slot), node.borrow({ $0.belongs(to: slot) }) else { return nil }
    return node
  }

  /// The same, but also a node that was copied here from another slot.
  @inlinable @inline(__always)
  static func anyNode(at slot: UnsafeMutableRawPointer) -> Unmanaged<Node>? {
    node(inWord: kvo_load_reference(slot))
  }

  @inlinable @inline(__always)
  static func node(inWord word: UnsafeMutableRawPointer?) -> Unmanaged<Node>? {
    #if _pointerBitWidth(_64)
      UInt(bitPattern: word) & 1 == 0 ? .fromOpaque(word.unsafelyUnwrapped) : nil
    #else
      word.map { .fromOpaque($0) }
    #endif
  }

  /// Returns the node that the slot holds afterwards, which is another thread's if that was quicker.
  @usableFromInline
  static func fill(_ slot: UnsafeMutableRawPointer, with node: Node) -> Unmanaged<Node> {
    assert(node.belongs(to: slot))
    let word: UnsafeMutableRawPointer? = kvo_load_reference(slot)
    let former: Unmanaged<Node>? = self.node(inWord: word)
    if let former, former.borrow({ $0.belongs(to: slot) }) { return former }
    // Another reader may be looking at a copied node at this very moment, so it must not die yet.
    if let former { node.rareFields.displacedNode = former.takeUnretainedValue() }

    let reference: Unmanaged<Node> = .passRetained(node)
    let isStored: Bool = kvo_replace_reference(slot, word, reference.toOpaque())
    if isStored, former == nil {
      if isFlagged(word: word) { LazyPins.pinAll(to: node) }
      EncodedRead.ofEmptySlot(UInt(bitPattern: word))?.follow(node)
      Recording.withCurrent { $0.noteFirstRead(of: node, inEmptySlot: UInt(bitPattern: word)) }
    }
    (isStored ? former : reference)?.release()
    // Another thread may only have flagged the slot.
    return anyNode(at: slot) ?? fill(slot, with: node)
  }

  /// Whether the slot is empty, but ``LazyPins`` may be waiting for its node.
  @inlinable @inline(__always)
  static func isFlagged(_ slot: UnsafeMutableRawPointer) -> Bool { isFlagged(word: kvo_load_reference(slot)) }

  @inlinable @inline(__always)
  static func isFlagged(word: UnsafeMutableRawPointer?) -> Bool { UInt(bitPattern: word) & 3 == 1 }

  /// Returns false if the slot has a node, or no room for a flag.
  static func flag(_ slot: UnsafeMutableRawPointer) -> Bool {
    let word: UnsafeMutableRawPointer? = kvo_load_reference(slot)
    guard UInt(bitPattern: word) & 3 == 3 else { return isFlagged(word: word) }
    return kvo_replace_reference(slot, word, word.unsafelyUnwrapped - 2)
  }

  static func canBeFlagged(_ slot: UnsafeMutableRawPointer) -> Bool {
    UInt(bitPattern: kvo_load_reference(slot)) & 1 == 1
  }

  /// The word of an empty slot as it was before any flag.
  static func unflagged(_ word: UInt) -> UInt { word | 2 }

  /// Only for the setter, which has the property to itself.
  @inlinable
  static func empty(_ slot: UnsafeMutableRawPointer) {
    if anyNode(at: slot) != nil { slot.assumingMemoryBound(to: Slot.self).pointee = Slot() }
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
