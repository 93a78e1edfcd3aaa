extension Collection where Element: KeyValueCoding {
  /// Returns an array of each element's value for a key, with `NSNull` for nil.
  public func value(forKey key: String) throws -> Any? {
    try PathReader.read(StringPath(key: key, from: Self.self), from: Array(self))
  }

  /// Returns an array of each element's value at a path or, for a path such as `@max.age`, what its operator computes.
  public func value(forKeyPath keyPath: String) throws -> Any? {
    try PathReader.read(StringPath(keyPath, from: Self.self), from: Array(self))
  }

  /// Sets a key of every element, or throws and sets none.
  public func setValue(_ value: Any?, forKey key: String) throws {
    try WritePlan.set(value, at: StringPath(key: key, from: Self.self), from: Array(self))
  }

  /// Sets the value at a path from every element, or throws and sets none.
  public func setValue(_ value: Any?, forKeyPath keyPath: String) throws {
    try WritePlan.set(value, at: StringPath(keyPath, from: Self.self), from: Array(self))
  }
}
