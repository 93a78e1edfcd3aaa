/// An option set in one byte that is quick in a debug build too.
///
/// There, each of the standard library's operations on an option set looks up types at run time, and takes hundreds of
/// instructions. These are inlined in any build.
@usableFromInline
package protocol Flags: OptionSet {}

extension Flags where RawValue == UInt8, Element == Self {
  @inlinable @_transparent package var isEmpty: Bool { rawValue == 0 }

  @inlinable @_transparent
  package func contains(_ flags: Self) -> Bool { rawValue & flags.rawValue == flags.rawValue }

  @inlinable @_transparent
  package func isDisjoint(with flags: Self) -> Bool { rawValue & flags.rawValue == 0 }

  @inlinable @_transparent
  package func union(_ flags: Self) -> Self { Self(rawValue: rawValue | flags.rawValue) }

  @inlinable @_transparent
  package mutating func formUnion(_ flags: Self) { self = union(flags) }
}
