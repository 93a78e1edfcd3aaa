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

/// The same by way of `debugAddress(of:in:)`, with the check for exclusivity.
@inlinable @_transparent
func debugAddressOfField<Owner: AnyObject, Value>(_ keyPath: ReferenceWritableKeyPath<Owner, Value>, in owner: Owner)
  -> UnsafeMutablePointer<Value>?
{
  guard let field: UnsafeMutableRawPointer = debugAddress(of: keyPath, in: owner) else { return nil }
  kvo_check_exclusivity(field)
  return field.assumingMemoryBound(to: Value.self)
}

/// A debug build does not fold a key path into direct access, and applying one would be most of the cost of an accessor. So
/// there this reads a stored property's offset from its key path. In a release build, or if it cannot, it returns nil.
///
/// It is not generic in the property's type, which a debug build would have to look up.
@inlinable @_transparent
func debugAddress<Owner: AnyObject>(of keyPath: AnyKeyPath, in owner: Owner) -> UnsafeMutableRawPointer? {
  #if DEBUG
    guard canReadOffsets else { return nil }
    return kvo_stored_property(
      unsafeBitCast(owner, to: UnsafeMutableRawPointer.self), unsafeBitCast(keyPath, to: UnsafeRawPointer.self))
  #else
    return nil
  #endif
}

@usableFromInline let canReadOffsets: Bool = RuntimeMode.current != .fallback && RuntimeTrial.findsOffsets()
