import CKVOKit

/// What is going on around the getters that this thread runs. While nothing is, a getter only loads its value.
@usableFromInline
struct ReadMode: Flags {
  @usableFromInline let rawValue: UInt8

  @inlinable @_transparent
  init(rawValue: UInt8) {
    self.rawValue = rawValue
  }

  /// The properties that are read become dependencies of something.
  @inlinable static var recording: ReadMode { ReadMode(rawValue: 1) }
  /// A proxy's edit is passing through a setter, and has to know if its property is read meanwhile.
  @inlinable static var stagedEdit: ReadMode { ReadMode(rawValue: 2) }
  /// KVOKit called the getter. What such a getter writes does not make it run again.
  @inlinable static var calledByEngine: ReadMode { ReadMode(rawValue: 4) }
  /// A cached value's formula is running. Whoever asked for the value depends on it, and not on what it reads.
  @inlinable static var formula: ReadMode { ReadMode(rawValue: 8) }

  @inlinable @inline(__always)
  static var current: ReadMode {
    get { ReadMode(rawValue: kvo_read_watchers()) }
    set { kvo_set_read_watchers(newValue.rawValue) }
  }

  /// The same mode, except that no read counts, for KVOKit or for Observation.
  @inlinable var untracked: ReadMode { subtracting(.recording).union(.formula) }

  /// Whether `recording` or `stagedEdit` is set.
  @inlinable @_transparent
  static var isWatched: Bool { kvo_read_watchers() & 3 != 0 }

  /// Runs `body` in another mode. A staged edit goes on being watched.
  @inlinable @inline(__always)
  static func using<Result>(_ mode: ReadMode, _ body: () -> Result) -> Result {
    let outer: UInt8 = kvo_read_watchers()
    kvo_set_read_watchers(outer & stagedEdit.rawValue | mode.rawValue)
    let result: Result = body()
    kvo_set_read_watchers(outer)
    return result
  }
}

/// Runs a handler, whose reads must not become dependencies of whatever this thread was reading before.
@inlinable @inline(__always)
func withoutRecording(_ body: () -> Void) {
  ReadMode.using(ReadMode(rawValue: 0), body)
}
