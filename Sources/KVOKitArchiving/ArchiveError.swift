import Foundation

/// Why a document could not be saved or loaded, or a patch made or applied.
public struct ArchiveError: Error, Hashable, CustomStringConvertible, LocalizedError {
  /// The cause of an error, for code that reacts to it. Later releases may add kinds.
  public struct Kind: Hashable, Sendable, CustomStringConvertible {
    /// The kind's name, as it is spelled in code.
    public let description: String

    /// The data is cut off, altered, or no archive or patch at all.
    public static let damaged: Kind = Kind(description: "damaged")
    /// The root, an object or a value is not of the type that the program declares.
    public static let wrongType: Kind = Kind(description: "wrongType")
    /// The data is in a later format than this release of KVOKit knows.
    public static let newerFormat: Kind = Kind(description: "newerFormat")
    /// The archive has a higher version than the archiver.
    public static let newerVersion: Kind = Kind(description: "newerVersion")
    /// The data is past the limit on size or on nesting.
    public static let tooLarge: Kind = Kind(description: "tooLarge")
    /// An object's class is neither listed nor declared by a property, or two such classes have one name.
    public static let unknownClass: Kind = Kind(description: "unknownClass")
    /// The model needs mending: a value is not `Codable` or failed to encode, an object would lose its identity, or a class's
    /// keys would lose data.
    public static let notArchivable: Kind = Kind(description: "notArchivable")
    /// The patch is not of the feed that the replica follows, or the archive is of no feed.
    public static let otherFeed: Kind = Kind(description: "otherFeed")
    /// The replica has this patch already.
    public static let repeated: Kind = Kind(description: "repeated")
    /// The replica lacks an earlier patch.
    public static let outOfOrder: Kind = Kind(description: "outOfOrder")
    /// Something other than a patch has changed the replica.
    public static let replicaWasWritten: Kind = Kind(description: "replicaWasWritten")
    /// The feed has been invalidated, or its root has died.
    public static let feedEnded: Kind = Kind(description: "feedEnded")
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
