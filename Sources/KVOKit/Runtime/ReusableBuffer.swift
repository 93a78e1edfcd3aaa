/// A list of plain values that is filled and emptied again and again. Unlike an array, it never asks whether it is shared.
struct ReusableBuffer<Element: BitwiseCopyable>: ~Copyable {
  private var storage: UnsafeMutableBufferPointer<Element> = .allocate(capacity: 8)
  private(set) var count: Int = 0

  deinit { storage.deallocate() }

  var isEmpty: Bool { count == 0 }

  /// Valid until the next `append`.
  var elements: UnsafeMutableBufferPointer<Element> {
    UnsafeMutableBufferPointer(start: storage.baseAddress, count: count)
  }

  subscript(index: Int) -> Element {
    @inline(__always) get { elements[index] }
    // Swift 6.3 cannot compile a `_modify` here under Thread Sanitizer.
    @inline(__always) nonmutating set { elements[index] = newValue }
  }

  @inline(__always)
  mutating func append(_ element: Element) {
    if _slowPath(count == storage.count) { grow() }
    storage.initializeElement(at: count, to: element)
    count &+= 1
  }

  @inline(__always)
  mutating func removeLast() -> Element {
    defer { count &-= 1 }
    return self[count &- 1]
  }

  @inline(__always)
  mutating func removeAll(from start: Int = 0) {
    assert(start <= count)
    count = start
  }

  @inline(never) @_semantics("cold")
  private mutating func grow() {
    let full: UnsafeMutableBufferPointer<Element> = exchange(&storage, with: .allocate(capacity: 2 * count))
    _ = storage.moveInitialize(fromContentsOf: full)
    full.deallocate()
  }
}
