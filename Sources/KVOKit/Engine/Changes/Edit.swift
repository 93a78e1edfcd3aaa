/// One edit of a collection: the elements that leave, those that arrive and, for an array, their indexes.
///
/// Most edits are exactly the notification that observers get. One that removes at some indexes and inserts at others is
/// a replacement with a ``Splice``, and `forEachStep` turns it into two notifications. Code that does not know the type
/// of the collection carries an `Edit<Any>`.
@usableFromInline
package typealias Edit<Collection> = KeyValueChange<Collection>

/// The second half of an array edit that removes elements and then inserts others.
@usableFromInline
package final class Splice: Sendable, Equatable {
  /// An element that the edit removes from one index and inserts at another.
  @usableFromInline
  package struct Move: Sendable, Equatable {
    /// Its index in the original array.
    @usableFromInline package let source: Int
    /// Its index in the resulting array.
    @usableFromInline package let destination: Int

    @inlinable
    package init(source: Int, destination: Int) {
      (self.source, self.destination) = (source, destination)
    }
  }

  /// Where the new elements are in the resulting array.
  @usableFromInline package let insertedRanges: [Range<Int>]
  @usableFromInline package let moves: [Move]

  @usableFromInline
  package init(insertingAt ranges: [Range<Int>], moves: [Move] = []) {
    (insertedRanges, self.moves) = (ranges, moves)
  }

  @usableFromInline
  package static func == (lhs: Splice, rhs: Splice) -> Bool {
    lhs.insertedRanges == rhs.insertedRanges && lhs.moves == rhs.moves
  }
}

/// A collection that an ``Edit`` can be applied to. It must be a single reference, as the standard ones are.
@usableFromInline
protocol EditableCollection {
  /// - Parameter step: An edit without a splice.
  mutating func apply(step: Edit<Self>)
}

extension EditableCollection {
  @inlinable @inline(__always)
  mutating func apply(_ edit: Edit<Self>) {
    edit.forEachStep { apply(step: $0) }
  }
}

extension KeyValueChange {
  /// Calls `body` with each notification that this edit makes, in order.
  @inlinable @inline(__always)
  func forEachStep(_ body: (KeyValueChange) -> Void) {
    guard let splice else { return body(self) }
    body(KeyValueChange(.removal, old: oldValue, new: nil, ranges: ranges))
    body(KeyValueChange(.insertion, old: nil, new: newValue, ranges: splice.insertedRanges))
  }

  /// Calls `body` with the notifications of this edit that an observer asked for.
  @inlinable @inline(__always)
  func forEachNotification(for interest: Interest, _ body: (KeyValueChange) -> Void) {
    // Most edits have nothing to leave out, and a copy would retain all that they hold.
    let wantsAll: Bool = (oldValue == nil || interest.contains(.old)) && (newValue == nil || interest.contains(.new))
    if wantsAll, splice == nil { return body(self) }
    if interest.contains(.wholeEdits) { return body(trimmed(to: interest)) }
    forEachStep { body($0.trimmed(to: interest)) }
  }

  /// The edit that takes this one back.
  var inverse: KeyValueChange {
    guard let splice else {
      let opposite: ChangeKind = kind == .insertion ? .removal : kind == .removal ? .insertion : kind
      return KeyValueChange(opposite, old: newValue, new: oldValue, ranges: ranges)
    }
    let moves: [Splice.Move] = splice.moves.map { Splice.Move(source: $0.destination, destination: $0.source) }
    return KeyValueChange(
      kind, old: newValue, new: oldValue, ranges: splice.insertedRanges,
      splice: Splice(insertingAt: ranges ?? [], moves: moves))
  }

  @inlinable
  var erased: KeyValueChange<Any> { map { .some($0) } }
}

extension KeyValueChange<Any> {
  /// The opposite of `erased`.
  func typed<Typed>() -> KeyValueChange<Typed> {
    map { $0 as? Typed }
  }
}
