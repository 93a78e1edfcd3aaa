import CKVOKit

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

/// The address of the stored property that a key path names.
@inlinable @_transparent
func addressOfField<Owner: AnyObject, Value>(_ keyPath: ReferenceWritableKeyPath<Owner, Value>, in owner: Owner)
  -> UnsafeMutablePointer<Value>
{
  if let field: UnsafeMutablePointer<Value> = debugAddressOfField(keyPath, in: owner) { return field }
  return addressOfField(&owner[keyPath: keyPath])
}

/// A debug build does not fold a key path into direct access, and applying one would be most of the cost of a getter. So
/// there this reads the offset from the key path. In a release build, or if it cannot, it returns nil.
@inlinable @_transparent
func debugAddressOfField<Owner: AnyObject, Value>(_ keyPath: ReferenceWritableKeyPath<Owner, Value>, in owner: Owner)
  -> UnsafeMutablePointer<Value>?
{
  #if DEBUG
    guard let field: UnsafeMutableRawPointer = addressByOffset(keyPath, in: owner) else { return nil }
    kvo_check_exclusivity(field)
    return field.assumingMemoryBound(to: Value.self)
  #else
    return nil
  #endif
}

/// Reads the offset of a stored property from its key path, if it can. It makes no check for exclusivity.
@inlinable @_transparent
func addressByOffset<Owner: AnyObject, Value>(_ keyPath: ReferenceWritableKeyPath<Owner, Value>, in owner: Owner)
  -> UnsafeMutableRawPointer?
{
  guard canReadOffsets else { return nil }
  return kvo_stored_property(
    unsafeBitCast(owner, to: UnsafeMutableRawPointer.self), unsafeBitCast(keyPath, to: UnsafeRawPointer.self))
}

@usableFromInline let canReadOffsets: Bool = RuntimeMode.current != .fallback && RuntimeTrial.findsOffsets()
