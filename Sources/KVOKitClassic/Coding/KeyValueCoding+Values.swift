import Foundation

extension KeyValueCoding {
  /// Returns the value of a key, in its Swift type. An optional is unwrapped.
  ///
  /// - Complexity: O(1) in the number of keys.
  public func value(forKey key: String) throws -> Any? {
    if let accessor: Accessor = KeyTable.of(self)[key] { return accessor.read(self) }
    return try PathReader.read(StringPath(key: key, from: type(of: self)), from: self)
  }

  /// Returns the value at a path such as `lead.name` or `members.@avg.age`, or nil if a link is nil.
  public func value(forKeyPath keyPath: String) throws -> Any? {
    try PathReader.read(StringPath(keyPath, from: type(of: self)), from: self)
  }

  /// Converts a value, where that loses nothing, and assigns it through the property's setter. It does not validate.
  public func setValue(_ value: Any?, forKey key: String) throws {
    if let value, KeyTable.of(self)[key]?.storeAsItIs(self, value) == true { return }
    try WritePlan.set(value, at: StringPath(key: key, from: type(of: self)), from: self)
  }

  /// Sets the value at a path. A nil link makes this do nothing; through an array it sets every element, or none.
  ///
  /// Entries inside an `@ObservedAtomic` property, as in `scores.ada`, are set in one step under its lock, and its `didSet`
  /// does not run. Getters, conversions, hooks and `validate` closures run outside the lock.
  public func setValue(_ value: Any?, forKeyPath keyPath: String) throws {
    let path = try StringPath(keyPath, from: type(of: self))
    if let value, storeAsItIs(value, at: path) { return }
    try WritePlan.set(value, at: path, from: self)
  }

  /// Returns the values of several keys or paths, with `NSNull` for nil.
  public func dictionaryWithValues(forKeys keys: [String]) throws -> [String: Any] {
    var values: [String: Any] = [:]
    for key in keys {
      let path = try StringPath(keyOrPath: key, in: .of(self), from: type(of: self))
      values[key] = try PathReader.read(path, from: self) ?? NSNull()
    }
    return values
  }

  /// Sets several keys or paths in one batch, or throws and sets none.
  ///
  /// A dictionary given for a key that holds a ``KeyValueCoding`` object is applied to that object. A path through a nil
  /// link throws.
  ///
  /// It resolves every key and converts every value, then calls any hooks, and then stores. If it throws after a hook has
  /// written to listed keys of the hook's own object, those get their values back, and their observers are notified once. A
  /// hook's other effects stay, and so do its writes to atomic properties, which cannot be told from another thread's.
  ///
  /// Each atomic property is a step of its own. If another thread's write makes the call fail after it has changed one, it
  /// puts that value back, unless the property has been written again by then.
  public func setValuesForKeys(_ keyedValues: [String: Any]) throws {
    try WritePlan.set(keyedValues, on: self, validating: false)
  }

  /// Sets several keys or paths as ``setValuesForKeys(_:)`` does, and can validate them first.
  ///
  /// With `validating`, the `validate` closure of every key that the call sets runs before anything is stored, in nested
  /// objects too. What the closures return is stored. If one throws, nothing is.
  ///
  /// A closure's object still has its old values. If a path sets an entry of a dictionary, the closure of the dictionary's
  /// key gets the whole new dictionary. If another thread writes an atomic property meanwhile, the closure is asked again.
  public func setValuesForKeys(_ keyedValues: [String: Any], validating: Bool) throws {
    try WritePlan.set(keyedValues, on: self, validating: validating)
  }

  /// Converts a value and passes it through the key's `validate` closure. Returns the value to store, but stores nothing.
  ///
  /// A dictionary given for a key that holds a ``KeyValueCoding`` object is validated against that object's keys, and
  /// comes back with each value as its key returned it.
  ///
  /// It calls no hook that writes, so it refuses nil for a property that is not optional.
  public func validateValue(_ value: Any?, forKey key: String) throws -> Any? {
    try WritePlan.validate(value, at: StringPath(key: key, from: type(of: self)), from: self)
  }

  /// Validates a value for the last key of a path. Through an array, each element validates what the one before returned.
  ///
  /// The value for a dictionary's entry comes back as it was given.
  public func validateValue(_ value: Any?, forKeyPath keyPath: String) throws -> Any? {
    try WritePlan.validate(value, at: StringPath(keyPath, from: type(of: self)), from: self)
  }

  /// The property behind a key, for the calls that no hook can stand in for.
  func property(forKey key: String) throws -> any NamedProperty {
    guard let accessor: Accessor = KeyTable.of(self)[key] else { throw KVCError(undefinedKey: key, of: self) }
    return accessor.property
  }

  /// The common write needs no plan: listed keys from object to object, and a value of the right type.
  private func storeAsItIs(_ value: Any, at path: StringPath) -> Bool {
    var (object, table): (AnyObject, KeyTable) = (self, .of(self))
    for key in path.steps.dropLast() {
      guard case .object(let next, let nextTable) = Node(table[key]?.read(object)) else { return false }
      (object, table) = (next, nextTable)
    }
    return table[path.steps[path.steps.count - 1]]?.storeAsItIs(object, value) ?? false
  }
}
