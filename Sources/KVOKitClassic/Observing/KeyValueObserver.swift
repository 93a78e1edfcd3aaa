import Foundation

/// An object that hears of changes in Cocoa's way: through one method, with a dictionary.
public protocol KeyValueObserver: AnyObject {
  /// Receives a change of a path that was registered with `addObserver` or with a controller's `context:` form.
  func observeValue(
    forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?, context: UnsafeMutableRawPointer?)
}

/// A key of the change dictionary. The raw values are Cocoa's.
public struct KeyValueChangeKey: RawRepresentable, Hashable, Sendable {
  /// The key as Cocoa spells it.
  public let rawValue: String

  /// Creates a key from Cocoa's spelling of it.
  public init(rawValue: String) {
    self.rawValue = rawValue
  }

  /// The raw value of the `ChangeKind`, a `UInt`. It is always present.
  public static let kindKey: KeyValueChangeKey = KeyValueChangeKey(rawValue: "kind")
  /// The new value or the new elements, if the options include `.new`. Nil is `NSNull`.
  public static let newKey: KeyValueChangeKey = KeyValueChangeKey(rawValue: "new")
  /// The old value or the old elements, if the options include `.old`. Nil is `NSNull`.
  public static let oldKey: KeyValueChangeKey = KeyValueChangeKey(rawValue: "old")
  /// The positions of an array edit, an `IndexSet`.
  public static let indexesKey: KeyValueChangeKey = KeyValueChangeKey(rawValue: "indexes")
  /// True in a notification that comes before its change, and otherwise absent.
  public static let notificationIsPriorKey: KeyValueChangeKey = KeyValueChangeKey(rawValue: "notificationIsPrior")
}

extension KeyValueChange<Any?> {
  var dictionary: [KeyValueChangeKey: Any] {
    var entries: [KeyValueChangeKey: Any] = Dictionary(minimumCapacity: 3)
    entries[.kindKey] = kind.rawValue
    if let oldValue { entries[.oldKey] = oldValue ?? NSNull() }
    if let newValue { entries[.newKey] = newValue ?? NSNull() }
    if isPrior { entries[.notificationIsPriorKey] = true }
    if kind != .setting, let indexes {
      entries[.indexesKey] = indexes.ranges.reduce(into: IndexSet()) { $0.insert(integersIn: $1) }
    }
    return entries
  }
}

#if !canImport(ObjectiveC)
  /// Foundation's name for `KeyValueObservation`.
  public typealias NSKeyValueObservation = KeyValueObservation
  /// Foundation's name for `ObservingOptions`.
  public typealias NSKeyValueObservingOptions = ObservingOptions
  /// Foundation's name for `KeyValueChange`.
  public typealias NSKeyValueObservedChange = KeyValueChange
  /// Foundation's name for `ChangeKind`.
  public typealias NSKeyValueChange = ChangeKind
  /// Foundation's name for ``KeyValueChangeKey``.
  public typealias NSKeyValueChangeKey = KeyValueChangeKey
#endif
