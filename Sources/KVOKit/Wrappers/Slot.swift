import CKVOKit

/// The one pointer that a wrapper keeps beside its value. It is nil until the property is observed.
///
/// Starting to observe counts as a read, so several threads may fill the slot at once, and they do so atomically. Only
/// the setter empties it, and the setter has the property to itself.
@usableFromInline
struct Slot {
  @usableFromInline var source: Source?

  @inlinable
  init() {}

  /// A source outlives any write that can see it, since it is not abandoned while a change is open or being delivered.
  @inlinable @inline(__always)
  var unretained: Unmanaged<Source>? { source.map(Unmanaged.passUnretained) }

  @inlinable @inline(__always)
  static func load(_ slot: UnsafeMutableRawPointer) -> Unmanaged<Source>? {
    kvo_load_reference(slot).map { Unmanaged.fromOpaque($0) }
  }

  /// Returns the source that the slot holds afterwards, which is another thread's if that was quicker.
  @usableFromInline
  static func fill(_ slot: UnsafeMutableRawPointer, with source: Source) -> Source {
    let reference: Unmanaged<Source> = .passRetained(source)
    if !kvo_publish_reference(slot, reference.toOpaque()) { reference.release() }
    return load(slot)?.takeUnretainedValue() ?? source
  }
}
