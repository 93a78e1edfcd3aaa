/// A mistake in the use of KVOKit that would crash or pass unnoticed in Cocoa.
public struct Diagnostic: Hashable, Sendable, CustomStringConvertible {
  /// The sort of mistake. Later releases may add kinds.
  public struct Kind: Hashable, Sendable, CustomStringConvertible {
    /// The kind's name, as it is spelled in code.
    public let description: String

    /// A path that touches no observable state was observed or announced.
    public static let notObservable: Kind = Kind(description: "notObservable")
    /// Handlers kept rewriting a property, so its notifications were cut off.
    public static let runawayLoop: Kind = Kind(description: "runawayLoop")
    /// A mutation in place of an `@ObservedAtomic` property could not keep a write out, and has replaced it.
    public static let lostUpdate: Kind = Kind(description: "lostUpdate")
    /// A change announced by hand was closed without being opened, or was not the change that it claimed to be.
    public static let unbalancedChange: Kind = Kind(description: "unbalancedChange")
    /// A string-keyed notification reached an observer that did not handle it.
    public static let unhandledNotification: Kind = Kind(description: "unhandledNotification")
    /// An `@ObservedWeak` property was given a value that is not an instance of a class.
    public static let notAnObject: Kind = Kind(description: "notAnObject")
    /// The formula of a derived property read that same property, directly or through others.
    public static let dependencyCycle: Kind = Kind(description: "dependencyCycle")
    /// The storage of an `@ObservedAtomic` property was copied from another one, as in `_count = other._count`.
    public static let copiedWrapper: Kind = Kind(description: "copiedWrapper")
    /// Change sets or undo met a class that was built without reflection metadata, and so left its objects out.
    public static let missingMetadata: Kind = Kind(description: "missingMetadata")
  }

  /// The sort of mistake.
  public let kind: Kind
  /// What went wrong, and what to do about it.
  public let message: String
  /// The `#fileID` of the call at fault. An assignment cannot tell its place, so a mistake in one gives a place in KVOKit.
  public let fileID: String
  /// The line of the call at fault.
  public let line: Int

  /// The diagnostic on one line, in the compiler's style.
  public var description: String { "\(fileID):\(line): KVOKit \(kind): \(message)" }
}

/// Where the user called the library.
@usableFromInline
package struct CallSite: Sendable, CustomStringConvertible {
  package let fileID: String
  /// Narrow, because every subscription holds one.
  package let line: Int32

  @usableFromInline
  package init(_ fileID: String, _ line: Int) {
    self.fileID = fileID
    self.line = Int32(clamping: line)
  }

  @usableFromInline package var description: String { "\(fileID):\(line)" }
}
