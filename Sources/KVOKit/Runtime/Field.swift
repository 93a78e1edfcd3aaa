/// Where a stored property lies in its object, which is the same for as long as the object lives.
@usableFromInline
struct Field<Value> {
  @usableFromInline let offset: Int

  @inlinable
  init(_ address: UnsafeMutablePointer<Value>, in owner: AnyObject) {
    offset = UnsafeMutableRawPointer(address) - Unmanaged.passUnretained(owner).toOpaque()
  }
}

/// The address of a stored property of a class. Taking it checks for exclusivity, but holds no access open.
@inlinable @_transparent
func addressOfField<Value>(_ field: UnsafeMutablePointer<Value>) -> UnsafeMutablePointer<Value> {
  field
}
