/// The sort of change that a notification describes. The raw values are Cocoa's.
@frozen
public enum ChangeKind: UInt, Hashable, Sendable {
  /// The value was assigned or mutated as a whole.
  case setting = 1
  /// Elements were inserted into a collection.
  case insertion = 2
  /// Elements were removed from a collection.
  case removal = 3
  /// Elements of a collection were replaced by others.
  case replacement = 4
}

@usableFromInline
package enum ChangePhase: Sendable {
  case initial, prior, stored
}

/// One notification about an observed value.
///
/// For a collection edit, ``oldValue`` and ``newValue`` hold only the affected elements.
@frozen
public struct KeyValueChange<Value> {
  /// Whether the value was set, or edited as a collection.
  public let kind: ChangeKind
  @usableFromInline package let phase: ChangePhase
  /// The value before the change, if the options include `.old`. A nil value is `.some(nil)`.
  public let oldValue: Value?
  /// The value after the change, if the options include `.new`. A nil value is `.some(nil)`.
  public let newValue: Value?
  /// Sorted and apart. The layout of `RangeSet` is hidden from the optimiser, which would slow every notification.
  @usableFromInline let ranges: [Range<Int>]?
  /// Set only inside the library, for an edit that users get as two notifications. See ``Edit``.
  @usableFromInline let splice: Splice?

  /// The positions of an array edit: in the resulting array for an insertion, otherwise in the original one.
  public var indexes: RangeSet<Int>? { ranges.map(RangeSet.init) }
  /// Whether this notification comes before the change, for the `.prior` option.
  @inlinable public var isPrior: Bool { phase == .prior }
  /// Whether this notification reports the starting value, for the `.initial` option.
  @inlinable public var isInitial: Bool { phase == .initial }

  @inlinable @inline(__always)
  package init(
    _ kind: ChangeKind = .setting, phase: ChangePhase = .stored, old: consuming Value?, new: consuming Value?,
    ranges: [Range<Int>]? = nil, splice: Splice? = nil
  ) {
    self.kind = kind
    self.phase = phase
    self.oldValue = old
    self.newValue = new
    self.ranges = ranges
    self.splice = splice
  }

  /// A setting with only the values that an observer asked for.
  @inlinable @inline(__always)
  init(_ phase: ChangePhase, old: Value?, new: Value?, for interest: Interest) {
    self.init(phase: phase, old: interest.contains(.old) ? old : nil, new: interest.contains(.new) ? new : nil)
  }

  @inlinable @inline(__always)
  package func map<Other>(_ transform: (Value) -> Other?) -> KeyValueChange<Other> {
    // Spelled out, because `flatMap` copies an `Any` twice more.
    let old: Other? = if let oldValue { transform(oldValue) } else { nil }
    let new: Other? = if let newValue { transform(newValue) } else { nil }
    return KeyValueChange<Other>(kind, phase: phase, old: old, new: new, ranges: ranges, splice: splice)
  }

  /// This change with only the values that an observer asked for.
  @inlinable @inline(__always)
  func trimmed(to interest: Interest) -> KeyValueChange {
    KeyValueChange(
      kind, phase: phase, old: interest.contains(.old) ? oldValue : nil, new: interest.contains(.new) ? newValue : nil,
      ranges: ranges, splice: splice)
  }

  /// The prior notification of this change.
  var asPrior: KeyValueChange {
    KeyValueChange(splice == nil ? kind : .removal, phase: .prior, old: oldValue, new: nil, ranges: ranges)
  }
}

extension KeyValueChange: Sendable where Value: Sendable {}
extension KeyValueChange: Equatable where Value: Equatable {}
