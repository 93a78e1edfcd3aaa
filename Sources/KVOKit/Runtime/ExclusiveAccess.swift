import CKVOKit

// Swift's law of exclusivity, for a wrapped value that is mutated in place.
//
// A wrapper's accessor cannot just yield `owner[keyPath: storage].value`. That folds into direct access only where the
// accessor is inlined, which it is not for a call from another module or a mutation that may throw, and then takes thousands
// of instructions. So the accessor yields through an address, and tells the runtime of the access itself.

/// The runtime's record of an access. It is a local variable of the accessor.
@usableFromInline typealias ExclusiveAccess = kvo_access

/// An overlapping access to a value that holds no reference cannot corrupt memory. So only a debug build traps on it, and
/// the optimiser is free to drop the check from the getter of a number.
@inlinable @_transparent
func needsExclusiveAccess<Value>(_: Value.Type) -> Bool {
  _isDebugAssertConfiguration() || !_isPOD(Value.self)
}

/// Traps, as an access would, if the stored property at this address is being mutated further down the stack.
@usableFromInline
func checkExclusivity(ofField field: UnsafeMutableRawPointer) {
  kvo_check_exclusivity(field)
}

/// The address of a stored property that is about to be mutated.
///
/// The optimiser drops the checks from all accesses of a property, unless it sees one during which other code may run. So this
/// access pretends to destroy some optional values, which the optimiser takes to run a `deinit` just if they hold references.
/// A test of `_isPOD` would be folded too late for that.
@inlinable @_transparent
func addressOfField<Owner: AnyObject, Wrapper, Value>(
  _ keyPath: ReferenceWritableKeyPath<Owner, Wrapper>, in owner: Owner, toMutate type: Value.Type
) -> UnsafeMutableRawPointer {
  let count: Int = kvo_opaque_zero()
  return destroy(count, of: Value?.self, at: &owner[keyPath: keyPath])
}

@inlinable @_transparent
func destroy<Wrapper, Value>(_ count: Int, of type: Value.Type, at field: UnsafeMutablePointer<Wrapper>)
  -> UnsafeMutableRawPointer
{
  UnsafeMutableRawPointer(field).assumingMemoryBound(to: type).deinitialize(count: count)
}
