extension KeyValueObservable {
  /// Reads and writes an ``ObservedAtomic`` property in one step, and notifies once, even if `body` throws.
  ///
  /// ```swift
  /// withLock(\.$tickets) { tickets in if tickets > 0 { tickets -= 1 } }
  /// ```
  ///
  /// `body` runs under the property's lock, so it must use its argument and not the property. Changes that it makes to
  /// other properties wait until it returns. The property's own `willSet` and `didSet` do not run.
  @inlinable
  public func withLock<Value, Result, Failure>(
    _ keyPath: ReferenceWritableKeyPath<Self, ObservedAtomic<Value>.Handle>,
    _ body: (inout Value) throws(Failure) -> Result
  ) throws(Failure) -> Result {
    let handle: ObservedAtomic<Value>.Handle = self[keyPath: keyPath]
    return try handle.property.mutate(in: handle.owner) { value, outcome throws(Failure) in
      outcome = .setting
      return try body(&value)
    }
  }
}

/// Reads and writes two ``ObservedAtomic`` properties in one step, and notifies once for each, even if `body` throws.
///
/// ```swift
/// withLocks(from, \.$balance, to, \.$balance) { source, target in
///   source -= amount
///   target += amount
/// }
/// ```
///
/// Other calls, and the observers of a path over both, see both values old or both new. The order of the arguments
/// cannot cause a deadlock. Naming one property twice stops the program. The rules of
/// ``KeyValueObservable/withLock(_:_:)`` apply to `body`.
@inlinable
public func withLocks<First: KeyValueObservable, A, Second: KeyValueObservable, B, Result, Failure>(
  _ first: First, _ firstKeyPath: ReferenceWritableKeyPath<First, ObservedAtomic<A>.Handle>,
  _ second: Second, _ secondKeyPath: ReferenceWritableKeyPath<Second, ObservedAtomic<B>.Handle>,
  _ body: (inout A, inout B) throws(Failure) -> Result
) throws(Failure) -> Result {
  let (a, b) = (first[keyPath: firstKeyPath], second[keyPath: secondKeyPath])
  return try LockedProperty.withLocks(of: [a.member, b.member]) { scheduler throws(Failure) in
    // The innermost is committed first, and observers are to hear in the order of the arguments.
    try b.property.mutateUnderLock(in: b.owner, on: scheduler) { valueB throws(Failure) in
      try a.property.mutateUnderLock(in: a.owner, on: scheduler) { valueA throws(Failure) in
        try body(&valueA, &valueB)
      }
    }
  }
}

/// Reads and writes three ``ObservedAtomic`` properties in one step, as ``withLocks(_:_:_:_:_:)`` does for two.
@inlinable
public func withLocks<
  First: KeyValueObservable, A, Second: KeyValueObservable, B, Third: KeyValueObservable, C, Result, Failure
>(
  _ first: First, _ firstKeyPath: ReferenceWritableKeyPath<First, ObservedAtomic<A>.Handle>,
  _ second: Second, _ secondKeyPath: ReferenceWritableKeyPath<Second, ObservedAtomic<B>.Handle>,
  _ third: Third, _ thirdKeyPath: ReferenceWritableKeyPath<Third, ObservedAtomic<C>.Handle>,
  _ body: (inout A, inout B, inout C) throws(Failure) -> Result
) throws(Failure) -> Result {
  let (a, b, c) = (first[keyPath: firstKeyPath], second[keyPath: secondKeyPath], third[keyPath: thirdKeyPath])
  return try LockedProperty.withLocks(of: [a.member, b.member, c.member]) { scheduler throws(Failure) in
    try c.property.mutateUnderLock(in: c.owner, on: scheduler) { valueC throws(Failure) in
      try b.property.mutateUnderLock(in: b.owner, on: scheduler) { valueB throws(Failure) in
        try a.property.mutateUnderLock(in: a.owner, on: scheduler) { valueA throws(Failure) in
          try body(&valueA, &valueB, &valueC)
        }
      }
    }
  }
}

extension ObservedAtomic.Handle {
  @inlinable var member: LockedProperty.Member { (property, owner) }
}
