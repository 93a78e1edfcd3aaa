import Foundation

/// Why a document could not be saved or loaded, or a patch made or applied.
public struct ArchiveError: Error, Hashable, CustomStringConvertible, LocalizedError {
  /// The cause of an error, for code that reacts to it.
  public enum Kind: Hashable, Sendable {
    /// The data is cut off, altered, or no archive or patch at all.
    case damaged
    /// The root, an object or a value is not of the type that the program declares.
    case wrongType
    /// The data is in a later format than this release of KVOKit knows.
    case newerFormat
    /// The archive has a higher version than the archiver.
    case newerVersion
    /// The data is past the limit on size or on nesting.
    case tooLarge
    /// An object's class is neither listed nor declared by a property, or two such classes have one name.
    case unknownClass
    /// A value is not `Codable` or failed to encode, or an object would lose its identity.
    case notArchivable
    /// The patch is not of the feed that the replica follows, or the archive is of no feed.
    case otherFeed
    /// The replica has this patch already.
    case repeated
    /// The replica lacks an earlier patch.
    case outOfOrder
    /// Something other than a patch has changed the replica.
    case replicaWasWritten
    /// The feed has been invalidated, or its root has died.
    case feedEnded
  }

  /// The cause.
  public let kind: Kind
  /// The class of the object in which the error lies, if it lies in one.
  public private(set) var className: String?
  /// The property in which the error lies, if it lies in one.
  public private(set) var key: String?
  /// Where the error lies, and why it is one.
  public private(set) var description: String

  /// The same as ``description``.
  public var errorDescription: String? { description }

  init(_ kind: Kind, _ description: String) {
    (self.kind, self.description) = (kind, description)
  }

  /// - Parameter kind: Is for an error that does not tell its own, such as one that the user's code has thrown.
  init(_ error: any Error, otherwise kind: Kind) {
    func explain(_ reason: String, _ path: [any CodingKey]) -> String {
      let place: String = path.map { key in key.intValue.map { "[\($0)]" } ?? ".\(key.stringValue)" }.joined()
      return path.isEmpty ? reason : "\(reason) (at \(place))"
    }

    switch error {
    case let error as ArchiveError:
      self = error
    case DecodingError.typeMismatch(_, let context), DecodingError.valueNotFound(_, let context):
      self.init(.wrongType, explain(context.debugDescription, context.codingPath))
    case DecodingError.keyNotFound(let key, let context):
      self.init(.damaged, explain("The key \"\(key.stringValue)\" is missing.", context.codingPath))
    case DecodingError.dataCorrupted(let context):
      self.init(.damaged, explain(context.debugDescription, context.codingPath))
    case EncodingError.invalidValue(_, let context):
      self.init(kind, explain(context.debugDescription, context.codingPath))
    default:
      self.init(kind, "\(error)")
    }
  }

  /// The same error, saying where it lies, unless it does already.
  func located(in className: String, key: String?, object number: Int?) -> ArchiveError {
    guard self.className == nil else { return self }
    var error: ArchiveError = self
    (error.className, error.key) = (className, key)
    error.description = "\(className)\(key.map { ".\($0)" } ?? "")\(number.map { " of object \($0)" } ?? ""): \(self)"
    return error
  }
}
