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
  @usableFromInline let node: Node

  @inlinable
  init(node: Node) {
    self.node = node
  }

  /// The property's one listener, which the first call creates.
  package func listener<Listener: ChangeListener>(_ type: Listener.Type) -> Listener? {
    node.listener(type)
  }
}

extension KeyValueObservable {
  /// Whether a getter has more to do than load its value.
  @inlinable @_transparent
  static var isReadWatched: Bool { _Tracking._isEnabled || ReadMode.isWatched }

  /// Whether a property that has no node yet needs one for this read.
  @usableFromInline
  static var isReadRecorded: Bool { _Tracking._isEnabled || ReadMode.current.contains(.recording) }

  /// Returns false if the read is part of a formula, whose reader is to be told of the result alone.
  @inlinable @discardableResult
  static func trackRead(of node: Node) -> Bool {
    guard !ReadMode.current.contains(.formula) else { return false }
    _Tracking._didRead(_TrackedProperty(node: node))
    return true
  }

  @inlinable @inline(__always)
  func noteRead(of property: Property) {
    if !_Tracking._isEnabled || ReadMode.isWatched { property.noteRead(in: self) }
    if _Tracking._isEnabled { Self.trackRead(of: property) }
  }
}
