/// What an observer is told, and when. The raw values are Cocoa's.
@frozen
public struct ObservingOptions: OptionSet, Hashable, Sendable {
  /// The bits of `NSKeyValueObservingOptions`.
  public let rawValue: UInt

  /// Creates options from the bits of `NSKeyValueObservingOptions`.
  @inlinable
  public init(rawValue: UInt) {
    self.rawValue = rawValue
  }

  /// Include the value after the change.
  @inlinable public static var new: ObservingOptions { ObservingOptions(rawValue: 1) }
  /// Include the value before the change.
  @inlinable public static var old: ObservingOptions { ObservingOptions(rawValue: 2) }
  /// Notify once at the start, with the current value as the new one.
  @inlinable public static var initial: ObservingOptions { ObservingOptions(rawValue: 4) }
  /// Notify before each change as well as after it.
  @inlinable public static var prior: ObservingOptions { ObservingOptions(rawValue: 8) }
}

/// The public options, and those that the library's own observers need.
@usableFromInline
package struct Interest: Flags, Sendable, CustomStringConvertible {
  @usableFromInline package let rawValue: UInt8

  @inlinable
  package init(rawValue: UInt8) {
    self.rawValue = rawValue
  }

  @inlinable
  package init(_ options: ObservingOptions) {
    rawValue = UInt8(options.rawValue & 0b1111)
  }

  @inlinable package static var new: Interest { Interest(ObservingOptions.new) }
  @inlinable package static var old: Interest { Interest(ObservingOptions.old) }
  @inlinable package static var initial: Interest { Interest(ObservingOptions.initial) }
  @inlinable package static var prior: Interest { Interest(ObservingOptions.prior) }
  /// Hear collection edits as settings of the whole collection.
  @inlinable static var wholeValues: Interest { Interest(rawValue: 16) }
  /// Hear an edit that both removes and inserts as one notification, and so too all the edits of a batch. Only for an array.
  @inlinable static var wholeEdits: Interest { Interest(rawValue: 32) }

  @usableFromInline package var description: String {
    let names: [(Interest, String)] = [(.initial, ".initial"), (.prior, ".prior"), (.old, ".old"), (.new, ".new")]
    return "[" + names.filter { contains($0.0) }.map(\.1).joined(separator: ", ") + "]"
  }
}
