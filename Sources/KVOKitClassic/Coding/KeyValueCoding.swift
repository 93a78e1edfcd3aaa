/// A class whose listed properties can be read, written and observed by name.
///
/// Only ``keys`` has to be implemented. To let subclasses override the hooks, start from ``KVObject``.
public protocol KeyValueCoding: KeyValueObservable {
  /// The properties that can be reached by name. It is read once for each class; of two keys with one name, the later
  /// counts.
  static var keys: [KVCKey] { get }

  /// Supplies the value of a key that is not in ``keys``. By default it throws.
  func value(forUndefinedKey key: String) throws -> Any?
  /// Takes a value for a key that is not in ``keys``. By default it throws.
  func setValue(_ value: Any?, forUndefinedKey key: String) throws
  /// Handles nil or `NSNull` given for a key that is not optional. By default it throws.
  func setNilValueForKey(_ key: String) throws
}

extension KeyValueCoding {
  /// Throws an error that suggests the nearest key.
  public func value(forUndefinedKey key: String) throws -> Any? {
    throw KVCError(undefinedKey: key, of: self)
  }

  /// Throws an error that suggests the nearest key.
  public func setValue(_ value: Any?, forUndefinedKey key: String) throws {
    throw KVCError(undefinedKey: key, of: self)
  }

  /// Throws an error that says that the key is not optional.
  public func setNilValueForKey(_ key: String) throws {
    throw KVCError(nilValueForKey: key, of: self)
  }
}
