/// An address or a hash value as the key of a dictionary. Neither is for an attacker to choose, so it is hashed with one
/// multiplication, where the standard library would take about 90 instructions.
struct WordKey: Hashable {
  private let bits: Int

  init(_ bits: Int) {
    self.bits = bits
  }

  init(_ object: AnyObject) {
    bits = Int(bitPattern: ObjectIdentifier(object))
  }

  init(_ id: ObjectIdentifier) {
    bits = Int(bitPattern: id)
  }

  init(type: Any.Type) {
    bits = Int(bitPattern: ObjectIdentifier(type))
  }

  /// What `Dictionary` calls.
  func _rawHashValue(seed: Int) -> Int {
    let product: (high: UInt64, low: UInt64) = UInt64(UInt(bitPattern: bits ^ seed))
      .multipliedFullWidth(by: 0x9E37_79B9_7F4A_7C15)
    return Int(truncatingIfNeeded: product.high ^ product.low)
  }
}
