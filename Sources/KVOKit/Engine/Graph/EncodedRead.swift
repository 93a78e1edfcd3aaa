import CKVOKit
import Synchronization

/// Stands for a property that was encoded before it had a node.
///
/// A synthesised `encode(to:)` hands over a copy of the wrapper, which tells neither the object nor the slot's address. So an
/// empty slot has a number, and the reader depends on a stand-in that is filed under it. Whoever fills that slot makes the new
/// node the stand-in's input. While there is any such stand-in, the setter of an empty slot looks here first.
@usableFromInline
final class EncodedRead: StandIn, @unchecked Sendable {
  private static let byWord: Locked<[UInt: Weak<EncodedRead>]> = Locked([:])
  /// How many stand-ins there are for each remainder of the number. Nearly all other writes stop here, with no lock.
  nonisolated(unsafe) private static let counts: UnsafeMutablePointer<Atomic<Int32>> = {
    let counts: UnsafeMutablePointer<Atomic<Int32>> = .allocate(capacity: remainders)
    for index in 0..<remainders { (counts + index).initialize(to: Atomic(0)) }
    return counts
  }()

  private static var remainders: Int { 1 << 15 }

  private let word: UInt

  private init(ofEmptySlot word: UInt) {
    self.word = word
    super.init(standingInAt: .initial)
    (traits, state) = (.cached, .clean)
    Self.count(for: word).pointee.add(1, ordering: .relaxed)
  }

  deinit {
    Self.count(for: word).pointee.subtract(1, ordering: .relaxed)
    let successor: EncodedRead? = Self.byWord.withLock { byWord in
      let successor: EncodedRead? = byWord[word]?.object
      if successor == nil { byWord[word] = nil }
      if byWord.isEmpty { kvo_set_unwatched_slot_bit(true) }
      return successor
    }
    extendLifetime(successor)
  }

  private static func count(for word: UInt) -> UnsafeMutablePointer<Atomic<Int32>> {
    counts + Int(word / 4 % UInt(remainders))
  }

  static func ofEmptySlot(_ word: UInt) -> EncodedRead? {
    guard kvo_unwatched_slot_bit() == 0, count(for: word).pointee.load(ordering: .relaxed) > 0 else { return nil }
    return byWord.withLock { $0[Slot.unflagged(word)]?.object }
  }

  /// Whether a write to this empty slot needs a node.
  @usableFromInline
  static func awaitsWrite(to slot: UnsafeMutableRawPointer) -> Bool {
    ofEmptySlot(UInt(bitPattern: kvo_load_reference(slot))) != nil
  }

  /// Counts the encoding of a wrapper that is not atomic as a read of its property.
  static func record(_ slot: Slot) {
    guard ReadMode.current.contains(.recording) else { return }
    let node: Node? =
      if case .node(let node) = slot { node } else { standIn(forEmptySlot: unsafeBitCast(slot, to: UInt.self)) }
    if let node { node.recordRead(at: node.version, traits: node.traits, in: nil) }
  }

  private static func standIn(forEmptySlot word: UInt) -> EncodedRead? {
    guard word != 0 else { return nil }
    let word: UInt = Slot.unflagged(word)
    if let known: EncodedRead = ofEmptySlot(word), known.state.isClean { return known }
    let new = EncodedRead(ofEmptySlot: word)
    let (filed, former): (EncodedRead, EncodedRead?) = byWord.withLock { byWord in
      kvo_set_unwatched_slot_bit(false)
      let former: EncodedRead? = byWord[word]?.object
      if let former, former.state.isClean { return (former, nil) }
      byWord[word] = Weak(new)
      return (new, former)
    }
    extendLifetime((former, new))
    return filed
  }

  func follow(_ node: Node) {
    GraphLock.join(self, node)
    withGraphLock { appendInput(node) }
  }
}
