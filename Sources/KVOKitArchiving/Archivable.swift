@_exported import KVOKit

/// An observable class whose objects an ``Archiver`` can save and load. It needs nothing but `init()`.
///
/// ```swift
/// class Shape: Archivable {
///   let id: UUID = UUID()
///   @Observed var name: String = ""
///   @ObservedWeak var parent: Group?
///   required init() {}
/// }
/// ```
///
/// Do not write `init(from:)` or `encode(to:)`. Under any coder but an archiver, the class has the nested form that Swift
/// would synthesise, and encoding a cycle throws.
public protocol Archivable: KeyValueObservable, Codable, _CodedByKVOKit {
  /// The keys under any coder but an archiver, if the class declares them. They must be as accessible as the class.
  ///
  /// Swift looks them up in the class that declares the conformance. The properties of a subclass have their own names.
  associatedtype CodingKeys = Never

  /// Makes an object with the values that it keeps if an archive has none for them.
  init()

  /// The name of the class in archives. By default it is the class's own, without its module.
  ///
  /// Swift looks this up in the class that declares the conformance. For a subclass to have its own, that class must declare
  /// it as a `class var`, and the subclass override it.
  static var archiveName: String { get }

  /// The present name of each property that was stored under another, as in `["caption": "title"]`.
  ///
  /// A subclass can add to those of its superclass in the same way as it sets ``archiveName``. Until the base class
  /// declares this, loading a subclass throws if one of its properties looks renamed.
  static var formerKeys: [String: String] { get }
}

// Only a protocol that is not bound to classes can have an initialiser that returns an existing object.
extension _CodedByKVOKit {
  fileprivate init(existing: Self) {
    self = existing
  }
}

extension Archivable {
  /// The name of the class, without its module.
  public static var archiveName: String { String(describing: self) }

  /// None.
  public static var formerKeys: [String: String] {
    HiddenRenames.noteDefaultFormerKeys(of: self)
    return [:]
  }

  /// Gives the object that a reference in an archive stands for. Under any other coder, it decodes the nested form.
  public init(from decoder: any Decoder) throws {
    if let references: References = .of(decoder.userInfo) {
      self.init(existing: try references.object(decoder.singleValueContainer().decode(Int.self), as: Self.self))
    } else {
      self.init()
      try NestedForm.fill(self, from: decoder)
    }
  }

  /// Encodes a reference in an archive. Under any other coder, it encodes the nested form.
  public func encode(to encoder: any Encoder) throws {
    guard let references: References = .of(encoder.userInfo) else { return try NestedForm.encode(self, to: encoder) }
    var container: any SingleValueEncodingContainer = encoder.singleValueContainer()
    if let number: Int = references.number(self) { try container.encode(number) } else { try container.encodeNil() }
  }
}
