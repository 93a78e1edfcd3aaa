import Foundation

/// Why a key, a path or a value was refused. The call that threw it has changed nothing.
public struct KVCError: Error, Hashable, CustomStringConvertible, LocalizedError {
  /// The sort of error. Later releases may add kinds.
  public struct Kind: Hashable, Sendable, CustomStringConvertible {
    /// The kind's name, as it is spelled in code.
    public let description: String

    /// The class lists no such key, or the value that the path reached has no keys.
    public static let undefinedKey: Kind = Kind(description: "undefinedKey")
    /// The key cannot be set.
    public static let readOnly: Kind = Kind(description: "readOnly")
    /// Nil was given, or found, where a value is needed.
    public static let nilValue: Kind = Kind(description: "nilValue")
    /// The value is of the wrong type, or converting it would lose something.
    public static let typeMismatch: Kind = Kind(description: "typeMismatch")
    /// The path has an empty step or an unknown operator, or cannot be used in this way.
    public static let invalidPath: Kind = Kind(description: "invalidPath")
    /// An operator, a proxy or an announced edit needs another sort of collection than it found.
    public static let notACollection: Kind = Kind(description: "notACollection")
    /// A call named a position that the array does not have.
    public static let indexOutOfRange: Kind = Kind(description: "indexOutOfRange")
    /// An exact sum does not fit its type.
    public static let overflow: Kind = Kind(description: "overflow")
    /// The path is too long, the value is nested too deeply, or either reaches too many elements.
    public static let limitExceeded: Kind = Kind(description: "limitExceeded")
  }

  /// The sort of error.
  public let kind: Kind
  /// The class that has, or lacks, ``key``.
  public let className: String
  /// The key at fault, or the whole path if no one key is.
  public let key: String
  /// The cause and, where there is one, the remedy.
  public let reason: String

  /// The class, the key and the reason, on one line.
  public var description: String { "\(className), key \(quoted(key)): \(reason)." }
  /// The same as ``description``.
  public var errorDescription: String? { description }

  init(_ refusal: Refusal, key: String, of type: Any.Type) {
    (kind, className, self.key, reason) = (refusal.kind, "\(type)", key, refusal.reason)
  }

  /// The error that the hooks for undefined keys throw by default. It suggests the nearest key.
  public init(undefinedKey key: String, of object: some KeyValueCoding) {
    self.init(Refusal(.undefinedKey, Suggestion.explaining(key, missingFrom: object)), key: key, of: type(of: object))
  }

  /// The error that ``KeyValueCoding/setNilValueForKey(_:)`` throws by default.
  public init(nilValueForKey key: String, of object: some KeyValueCoding) {
    let reason: String =
      "it cannot be nil. Give a value, make the property optional, or implement setNilValueForKey(_:)"
    self.init(Refusal(.nilValue, reason), key: key, of: type(of: object))
  }
}
