/// The receivers of one topic and sender, in the order of their registration. Its registry's lock guards it.
///
/// A post keeps the array of slots while it calls them. Changing the list meanwhile copies the array, once, which costs
/// no more than that post. Otherwise a removal only empties a slot, so it takes amortised constant time in any order.
struct ReceiverList {
  typealias Slots = ContiguousArray<Receiver?>

  private(set) var slots: Slots = []
  private(set) var count: Int = 0

  mutating func append(_ receiver: Receiver) {
    receiver.registration.slot = slots.count
    slots.append(receiver)
    count += 1
  }

  /// Returns the receiver, so that the caller can release its handler outside the lock.
  mutating func remove(at slot: Int) -> Receiver? {
    let removed: Receiver? = slots[slot].take()
    count -= 1
    if slots.count > 2 * count {
      for case let receiver? in exchange(&self, with: ReceiverList()).slots { append(receiver) }
    }
    return removed
  }

  /// The receivers of two lists, in the order of their registration.
  static func merge(_ one: Slots, _ other: Slots) -> Slots {
    Slots((one + other).compactMap { $0 }.sorted { $0.registration.id < $1.registration.id })
  }
}
