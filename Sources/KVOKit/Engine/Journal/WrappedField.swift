/// A property wrapper that stores a value, and so is covered by journals.
@usableFromInline
protocol StoringWrapper: SlotHolder {
  static var valueType: Any.Type { get }
  static var isWeak: Bool { get }

  /// The node of the wrapper at `slot`, which is made if there is none.
  static func property(at slot: UnsafeMutableRawPointer, in owner: AnyObject) -> Property
}

extension StoringWrapper {
  @usableFromInline static var isWeak: Bool { false }
}

/// One wrapped, stored property of a class.
final class WrappedField: ObjectField, @unchecked Sendable {
  let isWeak: Bool
  let isEditable: Bool
  /// From the slot, unless the property is atomic.
  let distanceToValue: Int
  private let wrapper: any StoringWrapper.Type
  private let descriptor: PropertyDescriptor

  /// Nil if the field is not the storage of such a property.
  static func shared(for field: ClassField, of object: AnyObject) -> WrappedField? {
    WrappedField(field, of: object).map {
      unsafeDowncast($0.descriptor.journalField.storeIfNil($0), to: WrappedField.self)
    }
  }

  private init?(_ field: ClassField, of object: AnyObject) {
    guard let wrapper = field.type as? any StoringWrapper.Type else { return nil }
    (self.wrapper, isWeak) = (wrapper, wrapper.isWeak)
    descriptor = .shared(
      for: Unmanaged.passUnretained(object).toOpaque() + field.offset, in: object, valueType: wrapper.valueType)
    func alignment<Value>(of _: Value.Type) -> Int { MemoryLayout<Value>.alignment }
    distanceToValue = max(MemoryLayout<Slot>.size, _openExistential(wrapper.valueType, do: alignment))
    isEditable = descriptor.traits.contains(.editable)
    super.init(name: field.wrappedName, offset: field.offset, type: wrapper.valueType, isStrong: !wrapper.isWeak)
  }

  override func addressOfValue(in object: AnyObject) -> UnsafeRawPointer? {
    let slot: UnsafeMutableRawPointer = Unmanaged.passUnretained(object).toOpaque() + offset
    let isAtomic: Bool = Slot.anyNode(at: slot)?.borrow { $0.asProperty?.kind == .atomic } ?? false
    return isAtomic ? nil : UnsafeRawPointer(slot + distanceToValue)
  }

  override func withValue(in object: AnyObject, _ body: (Any) -> Void) {
    let property: Property = property(of: object)
    property.excludingWrites { body(property.erasedValue) }
    extendLifetime(object)
  }

  func property(of object: AnyObject) -> Property {
    wrapper.property(at: Unmanaged.passUnretained(object).toOpaque() + offset, in: object)
  }

  /// Whether `keyPath` is this property of `object`. Only a getter can tell a property's key path, so this may read it.
  func isNamed(by keyPath: AnyKeyPath, in object: AnyObject) -> Bool {
    guard type(of: keyPath).valueType == layout.type, keyPath.applies(to: object) else { return false }
    let path = KeyPathShape(keyPath)
    guard path.isSingleStep else { return false }
    func readsOnlyThis() -> Bool {
      Scheduler.current.record(keepingLast: true) {
        _ = (object as Any)[keyPath: keyPath]
      } then: { _, recording in
        recording.readCount == 1 && recording.last?.node === property(of: object)
      }
    }
    if path.hidesItsEnd { return readsOnlyThis() }
    if descriptor.accessors.unretained == nil { _ = readsOnlyThis() }
    guard let own: PropertyDescriptor.Accessors = descriptor.accessors.load() else { return false }
    // An override has a key path of its own, which does not say what it overrides.
    return path.ends(in: own.shape) || own.isOverridden && path.isSettable && readsOnlyThis()
  }
}

extension Store {
  /// Only for a store that a journal has heard.
  @inline(__always)
  var unretainedField: Unmanaged<WrappedField> {
    descriptor.unsafelyUnwrapped.borrow { $0.journalField.unretained.unsafelyUnwrapped.assuming(WrappedField.self) }
  }

  var field: WrappedField { unretainedField.takeUnretainedValue() }
  var property: PropertyID { PropertyID(owner: ObjectIdentifier(owner), offset: field.offset) }
}

/// One property of one object.
struct PropertyID: Hashable {
  let owner: ObjectIdentifier
  let offset: Int
}
