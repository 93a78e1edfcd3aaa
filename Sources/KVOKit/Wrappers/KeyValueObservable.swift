/// A class whose properties can be observed. There is nothing to implement.
///
/// ```swift
/// final class Account: KeyValueObservable {
///   @Observed var balance: Int = 0
///   var isOverdrawn: Bool { balance < 0 }
/// }
/// ```
public protocol KeyValueObservable: AnyObject {
  /// Not API. A type, rather than a property, so that the optimiser removes it from the getters that do not need it.
  associatedtype _Tracking: _ReadTracking = _NoReadTracking
}

/// An observable class that threads share, and whose changing state is therefore ``ObservedAtomic``.
///
/// Conforming keeps the class off the main actor in a module whose default isolation is `MainActor`. The compiler cannot
/// see that a wrapped `var` is safe, so declare the class `@unchecked Sendable` as well.
public protocol SharedObservable: KeyValueObservable, Sendable {}

/// Not API. Lets another module see every read of a class's observed properties.
public protocol _ReadTracking {
  /// Not API.
  static var _isEnabled: Bool { get }
  /// Not API.
  static func _didRead(_ property: _TrackedProperty)
}

/// Not API.
public enum _NoReadTracking: _ReadTracking {
  /// Not API.
  @inlinable public static var _isEnabled: Bool { false }
  /// Not API.
  public static func _didRead(_ property: _TrackedProperty) {}
}

/// Not API.
public struct _TrackedProperty {
  package let source: Source
}

extension KeyValueObservable {
  /// Whether a getter has more to do than load its value.
  @inlinable @inline(__always)
  static var isReadWatched: Bool { _Tracking._isEnabled || !ReadWatchers.current.isEmpty }

  /// Whether a property that has no source yet needs one for this read.
  @usableFromInline
  static var isReadRecorded: Bool { _Tracking._isEnabled || ReadWatchers.current.contains(.recorder) }

  @usableFromInline
  static func trackRead(of source: Source) {
    _Tracking._didRead(_TrackedProperty(source: source))
  }

  @inlinable @inline(__always)
  func noteRead(of source: Source) {
    source.noteRead(of: self)
    if _Tracking._isEnabled { Self.trackRead(of: source) }
  }
}
