/// Where a stored property lies in its object, which is the same for as long as the object lives.
///
/// A key path finds the property by this same offset, at twenty times the cost. A field makes no exclusivity check, so it
/// is used only straight after an access that did.
@usableFromInline
struct Field<Value> {
  @usableFromInline let offset: Int

  @inlinable
  init(offset: Int) {
    self.offset = offset
  }

  @inlinable
  init(_ address: UnsafeMutablePointer<Value>, in owner: AnyObject) {
    offset = UnsafeMutableRawPointer(address) - Unmanaged.passUnretained(owner).toOpaque()
  }

  /// The caller must keep `owner` alive while it uses the address.
  @inlinable @inline(__always)
  func address(in owner: AnyObject) -> UnsafeMutablePointer<Value> {
    (Unmanaged.passUnretained(owner).toOpaque() + offset).assumingMemoryBound(to: Value.self)
  }
}

/// The address of a stored property of a class. Taking it checks for exclusivity, but holds no access open.
@inlinable @inline(__always)
func addressOfField<Value>(_ field: UnsafeMutablePointer<Value>) -> UnsafeMutablePointer<Value> {
  field
}
