/// A first-in, first-out queue that lets go of each element as it leaves.
struct Queue<Element> {
  private var slots: [Element?] = []
  private var head: Int = 0

  var count: Int { slots.count - head }
  var isEmpty: Bool { count == 0 }
  var first: Element? { isEmpty ? nil : slots[head] }
  var last: Element? { isEmpty ? nil : slots[slots.count - 1] }
  var elements: some Sequence<Element> { slots[head...].lazy.compactMap { $0 } }

  /// The element that has this many after it, if there is one.
  subscript(fromLast offset: Int) -> Element? { offset < count ? slots[slots.count - 1 - offset] : nil }

  mutating func append(_ element: Element) {
    slots.append(element)
  }

  mutating func popFirst() -> Element? {
    guard !isEmpty else { return nil }
    let element: Element? = slots[head].take()
    head += 1
    if head >= count {
      slots.removeFirst(head)
      head = 0
    }
    return element
  }

  mutating func popLast() -> Element? {
    isEmpty ? nil : slots.removeLast()
  }
}
