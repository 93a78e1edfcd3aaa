import CKVOKit

/// Tells one object from any that later gets its address, without keeping it alive. Unlike a weak reference, it also knows
/// its object during that object's `deinit`.
struct ObjectIdentity {
  #if _runtime(_ObjC)
    private let serialNumber: UInt64

    init(_ object: AnyObject) {
      serialNumber = withExtendedLifetime(object) { kvo_serial_number(Unmanaged.passUnretained(object).toOpaque()) }
    }

    func isThat(of object: AnyObject) -> Bool { ObjectIdentity(object).serialNumber == serialNumber }
  #else
    /// Never read. It keeps the address from being used again.
    private unowned let reference: AnyObject
    private let address: ObjectIdentifier

    init(_ object: AnyObject) {
      (reference, address) = (object, ObjectIdentifier(object))
    }

    func isThat(of object: AnyObject) -> Bool { ObjectIdentifier(object) == address }
  #endif
}
