/// Gives a property a name by which it can be read, written and observed.
///
/// ```swift
/// KVCKey("name", \Person.name)
/// KVCKey("initial", readOnly: \Person.initial)
/// KVCKey("age", \Person.age, validate: { person, age in max(0, age) })
/// ```
public struct KVCKey: Sendable {
  /// The name that strings use.
  public let name: String
  let accessor: Accessor

  @usableFromInline
  init(name: String, accessor: Accessor) {
    self.name = name
    self.accessor = accessor
  }

  /// Names a writable property.
  ///
  /// `validate` returns the value to store, or throws. Only `validateValue` and
  /// `setValuesForKeys(_:validating:)` call it.
  @inlinable @inline(__always)
  public init<Root: KeyValueObservable, Value>(
    _ name: String, _ keyPath: ReferenceWritableKeyPath<Root, Value>, validate: ((Root, Value) throws -> Value)? = nil
  ) {
    let accessor: Accessor = .make(keyPath, writable: keyPath, validate: validate) { object, value in
      guard let value: Value = exactly(value) else { return false }
      unsafeDowncast(object, to: Root.self)[keyPath: keyPath] = value
      return true
    }
    self.init(name: name, accessor: accessor)
  }

  /// Names a property that can be read and observed by name, but not set.
  @inlinable @inline(__always)
  public init<Root: KeyValueObservable, Value>(_ name: String, readOnly keyPath: KeyPath<Root, Value>) {
    self.init(name: name, accessor: .make(keyPath, writable: nil, validate: nil) { _, _ in false })
  }

  /// Not API. The macro cannot tell whether a wrapper has a setter, so it lets the compiler pick this or the next.
  @inlinable @inline(__always)
  public init<Root: KeyValueObservable, Value>(_ name: String, _listing keyPath: ReferenceWritableKeyPath<Root, Value>)
  {
    self.init(name, keyPath)
  }

  /// Not API.
  @inlinable @inline(__always)
  public init<Root: KeyValueObservable, Value>(_ name: String, _listing keyPath: KeyPath<Root, Value>) {
    self.init(name, readOnly: keyPath)
  }
}
