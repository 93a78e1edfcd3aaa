/// What one sort key gave for one element. It leads to the value of the next key.
@usableFromInline
class SortValue {
  /// How the values of one sort key compare. A virtual method would not be specialised for their type, so it has closures.
  @usableFromInline
  final class Comparator {
    /// Takes a direction, and is nil for a tie.
    @usableFromInline let precedes: (SortValue, SortValue, _ isAscending: Bool) -> Bool?
    @usableFromInline let areSame: (SortValue, SortValue) -> Bool

    @inlinable
    init<Value: Comparable>(for _: Value.Type) {
      let kind = ValueKind(of: Value.self)
      areSame = { kind.areSame(TypedSortValue<Value>.value(of: $0), TypedSortValue<Value>.value(of: $1)) }
      precedes = { first, second, isAscending in
        let (one, other): (Value?, Value?) = (TypedSortValue.value(of: first), TypedSortValue.value(of: second))
        if let one, let other {
          if one < other { return isAscending }
          if other < one { return !isAscending }
        }
        // NaN comes last in either direction, and nil is the least.
        let (isLast, isOtherLast): (Bool, Bool) = (one != one, other != other)
        if isLast != isOtherLast { return isOtherLast }
        return (one == nil) == (other == nil) ? nil : (one == nil) == isAscending
      }
    }
  }

  @usableFromInline let comparator: Comparator
  @usableFromInline let isAscending: Bool
  @usableFromInline let next: SortValue?

  @inlinable
  init(comparedBy comparator: Comparator, ascending: Bool, next: SortValue?) {
    (self.comparator, isAscending, self.next) = (comparator, ascending, next)
  }

  fileprivate final func precedes(_ other: SortValue) -> Bool {
    guard comparator === other.comparator else { return false }
    if let precedes: Bool = comparator.precedes(self, other, isAscending) { return precedes }
    guard let next, let otherNext: SortValue = other.next else { return false }
    return next.precedes(otherNext)
  }
}

@usableFromInline
final class TypedSortValue<Value>: SortValue {
  @usableFromInline let value: Value?

  @inlinable
  init(_ value: Value?, comparedBy comparator: Comparator, ascending: Bool, next: SortValue?) {
    self.value = value
    super.init(comparedBy: comparator, ascending: ascending, next: next)
  }

  @inlinable @inline(__always)
  static func value(of erased: SortValue) -> Value? { unsafeDowncast(erased, to: TypedSortValue.self).value }
}

/// The key of an arrangement that has a list of sort keys: their values, compared in turn.
@usableFromInline
struct SortValues: Comparable {
  @usableFromInline let first: SortValue?

  @inlinable
  init(first: SortValue?) {
    self.first = first
  }

  @usableFromInline
  static func < (lhs: SortValues, rhs: SortValues) -> Bool {
    guard let first: SortValue = lhs.first, let second: SortValue = rhs.first else { return false }
    return first.precedes(second)
  }

  @usableFromInline
  static func == (lhs: SortValues, rhs: SortValues) -> Bool {
    var (left, right): (SortValue?, SortValue?) = (lhs.first, rhs.first)
    while left !== right {
      guard let one: SortValue = left, let other: SortValue = right, one.comparator === other.comparator,
        one.isAscending == other.isAscending, one.comparator.areSame(one, other)
      else { return false }
      (left, right) = (one.next, other.next)
    }
    return true
  }
}
