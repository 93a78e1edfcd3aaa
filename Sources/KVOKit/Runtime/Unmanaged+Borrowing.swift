import CKVOKit

// A retain and a release cost as much as calling an observer, so the paths that every write takes avoid them.

extension Unmanaged {
  /// Uses the object without retaining it. Something else must keep it alive until `body` returns.
  @inlinable @inline(__always)
  func borrow<Result>(_ body: (Instance) -> Result) -> Result {
    _withUnsafeGuaranteedRef(body)
  }

  /// A strong reference, or nil if the object is in its `deinit`. Its memory must not have been freed yet.
  func ifAlive() -> Instance? {
    swift_tryRetain(toOpaque()).map { Unmanaged.fromOpaque($0).takeRetainedValue() }
  }

  /// The same object, which must be a `Subclass`.
  @inlinable @inline(__always)
  func assuming<Subclass: AnyObject>(_ type: Subclass.Type) -> Unmanaged<Subclass> {
    Unmanaged<Subclass>.fromOpaque(toOpaque())
  }
}
