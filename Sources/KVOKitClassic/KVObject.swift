@_exported import KVOKit

/// The base class that stands in for `NSObject` in a model ported from Cocoa.
///
/// ```swift
/// class Person: KVObject {
///   @Observed var name: String = ""
///   override class var keys: [KVCKey] { super.keys + [KVCKey("name", \Person.name)] }
/// }
/// ```
open class KVObject: KeyValueCoding, KeyValueObserver, Hashable {
  private let retainingRegistry: LazyReference<ControllerRegistry> = LazyReference()
  private let nonRetainingRegistry: LazyReference<ControllerRegistry> = LazyReference()

  /// Creates an object.
  public init() {}

  /// The properties that can be reached by name. An override adds its own to `super.keys`.
  open class var keys: [KVCKey] { [] }

  /// Supplies the value of a key that is not in ``keys``. By default it throws.
  open func value(forUndefinedKey key: String) throws -> Any? {
    throw KVCError(undefinedKey: key, of: self)
  }

  /// Takes a value for a key that is not in ``keys``. By default it throws.
  open func setValue(_ value: Any?, forUndefinedKey key: String) throws {
    throw KVCError(undefinedKey: key, of: self)
  }

  /// Handles nil or `NSNull` given for a key that is not optional. By default it throws.
  open func setNilValueForKey(_ key: String) throws {
    throw KVCError(nilValueForKey: key, of: self)
  }

  /// Reports `.unhandledNotification`. An override passes on to it whatever it does not recognise.
  open func observeValue(
    forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?, context: UnsafeMutableRawPointer?
  ) {
    let path: String = keyPath ?? ""
    let site: CallSite? = (object as? any KeyValueCoding).flatMap {
      Registration.newest(on: $0, path: path, observer: self, .context(context))?.site
    }
    Diagnostics.report(
      .unhandledNotification, at: site ?? CallSite(#fileID, #line),
      """
      \(type(of: self)) did not handle a change of \(quoted(path)). Override \
      observeValue(forKeyPath:of:change:context:), and call super only for contexts that are not your own.
      """)
  }

  /// Objects are equal only to themselves.
  public static func == (lhs: KVObject, rhs: KVObject) -> Bool {
    lhs === rhs
  }

  /// Hashes the object's identity.
  public func hash(into hasher: inout Hasher) {
    hasher.combine(ObjectIdentifier(self))
  }

  fileprivate final func registry(retaining: Bool) -> ControllerRegistry {
    func registry(in slot: borrowing LazyReference<ControllerRegistry>) -> ControllerRegistry {
      slot.load() ?? slot.storeIfNil(ControllerRegistry(observer: self, retainObserved: retaining))
    }
    return retaining ? registry(in: retainingRegistry) : registry(in: nonRetainingRegistry)
  }
}

// In a protocol extension, so that `Self` is the subclass and blocks get an observer of the right type.
extension KeyValueObserver where Self: KVObject {
  /// This object's controller, which keeps what it observes alive. Its observations end when this object dies.
  ///
  /// Each access returns a new view of the same observations.
  public var kvoController: KVOController<Self> { KVOController(registry(retaining: true)) }

  /// A second controller, which does not keep what it observes alive. Use it to observe an owner of this object.
  public var kvoControllerNonRetaining: KVOController<Self> { KVOController(registry(retaining: false)) }
}
