/// A list of plain values that is filled and emptied again and again. Unlike an array, it never asks whether it is shared.
struct ReusableBuffer<Element: BitwiseCopyable>: ~Copyable {
  private var storage: UnsafeMutableBufferPointer<Element> = .allocate(capacity: 8)
  private var count: Int = 0

  deinit { storage.deallocate() }

  /// Valid until the next `append`.
  var elements: UnsafeBufferPointer<Element> { UnsafeBufferPointer(start: storage.baseAddress, count: count) }

  @inline(__always)
  mutating func append(_ element: Element) {
    if _slowPath(count == storage.count) { grow() }
    storage.initializeElement(at: count, to: element)
    count &+= 1
  }

  mutating func removeAll() {
    count = 0
  }

  @inline(never)
  private mutating func grow() {
    let full: UnsafeMutableBufferPointer<Element> = exchange(&storage, with: .allocate(capacity: 2 * count))
    _ = storage.moveInitialize(fromContentsOf: full)
    full.deallocate()
  }
}
