import Synchronization

/// Identifies one state of a node. Whatever was worked out from another version is out of date.
@usableFromInline
struct Version: Equatable, Sendable, BitwiseCopyable, AtomicRepresentable, RawRepresentable {
  /// The time in the upper bits, and the number of stores in the lowest byte.
  @usableFromInline let rawValue: UInt64

  @inlinable
  init(rawValue: UInt64) {
    self.rawValue = rawValue
  }

  @inlinable static var initial: Version { Version(rawValue: 0) }

  /// Of two stores that one thread makes, to whichever properties, the later has the greater time.
  @inlinable var time: UInt64 { rawValue &>> 8 }
  /// It wraps around.
  @inlinable var storeCount: UInt8 { UInt8(truncatingIfNeeded: rawValue) }

  @inlinable @inline(__always)
  func next(on scheduler: Scheduler) -> Version {
    // Carries into the time, and puts the new count in the byte that this leaves empty.
    scheduler.clock = (max(scheduler.clock, rawValue) | 0xFF) &+ 1 &+ UInt64(storeCount &+ 1)
    return Version(rawValue: scheduler.clock)
  }

  @inlinable @inline(__always)
  static func == (lhs: Version, rhs: Version) -> Bool {
    lhs.rawValue == rhs.rawValue
  }
}
