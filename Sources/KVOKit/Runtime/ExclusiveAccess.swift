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

/// The address of a wrapper whose value is about to be mutated.
@inlinable @_transparent
func addressForMutation<Owner: AnyObject, Wrapper, Value>(
  of type: Value.Type, _ keyPath: ReferenceWritableKeyPath<Owner, Wrapper>, in owner: Owner,
  from access: UnsafeMutablePointer<ExclusiveAccess>
) -> UnsafeMutableRawPointer {
  #if DEBUG
    if let field: UnsafeMutableRawPointer = addressByOffset(keyPath, in: owner) { return field }
  #else
    // Only an accessor that is not inlined, or that suspends, has its variables on the heap.
    if !kvo_is_on_stack(access), let field: UnsafeMutableRawPointer = outOfLine({ addressByOffset(keyPath, in: owner) })
    {
      return field
    }
  #endif
  guard needsExclusiveAccess(type) else { return UnsafeMutableRawPointer(addressOfField(&owner[keyPath: keyPath])) }
  return addressOfContestedField(&owner[keyPath: keyPath])
}

/// Keeps a key path that `body` uses from being built by an inlined accessor, in which it otherwise folds away.
/// `body` must free nothing of the caller's, which spares that a retain of each value that it captures.
@inlinable @inline(never) @_effects(releasenone)
func outOfLine(_ body: () -> UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer? {
  body()
}

/// The optimiser drops the checks from all accesses of a property, unless it sees one that another may overlap.
@inlinable @_transparent
func addressOfContestedField<Wrapper>(_ field: UnsafeMutablePointer<Wrapper>) -> UnsafeMutableRawPointer {
  kvo_assume_conflict(field)
}
