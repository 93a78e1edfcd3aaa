@_exported import KVOKit
@_exported import Observation

/// An observable class whose properties Apple's Observation, and so SwiftUI, can see as well.
///
/// Conform to this in place of `KeyValueObservable`; there is nothing to implement. Every read then goes through
/// Observation's registrar, and a property stays on the observed path once it has been read. Classes that do not conform
/// pay nothing.
public protocol ObservationTrackable: KeyValueObservable, Observable where _Tracking == _ObservationTracking {}

/// Not API.
public enum _ObservationTracking: _ReadTracking {
  /// Not API.
  @inlinable public static var _isEnabled: Bool { true }

  /// Not API.
  public static func _didRead(_ property: _TrackedProperty) {
    property.listener(PropertyRegistrar.self)?.access()
  }
}

/// Stands in for one property, since a conforming class has nowhere to keep a registrar of its own.
private final class PropertyRegistrar: ChangeListener, Observable {
  private let registrar: ObservationRegistrar = ObservationRegistrar()
  private let value: Bool = false

  func access() {
    registrar.access(self, keyPath: \.value)
  }

  func willChange() {
    registrar.willSet(self, keyPath: \.value)
  }

  func didChange() {
    registrar.didSet(self, keyPath: \.value)
  }
}
