import CKVOKit

/// A mutation in place of an `@Observed` property that has begun.
///
/// It fits in two registers, and leaves the rest to the source, so that an unobserved `+=` spills nothing.
@usableFromInline
struct Mutation<Value> {
  @usableFromInline let owner: Unmanaged<AnyObject>
  /// Nil if the property is not observed.
  @usableFromInline let source: Unmanaged<Source>?

  /// The caller must keep `owner` alive.
  @inlinable @inline(__always)
  init(
    through source: Unmanaged<Source>?, in owner: Unmanaged<AnyObject>,
    at anchor: UnsafeMutablePointer<MutationHold.Anchor>
  ) {
    self.owner = owner
    self.source = source.flatMap { Self.begin($0, in: owner, maySuspend: !kvo_is_on_stack(anchor)) }
  }

  /// Returns the source, or nil if it has just been abandoned.
  ///
  /// - Parameter maySuspend: If so, other tasks may write meanwhile. Opening a change merges their writes with this one,
  ///   and keeps them from abandoning the source.
  @inlinable @inline(never)
  static func begin(_ source: Unmanaged<Source>, in owner: Unmanaged<AnyObject>, maySuspend: Bool) -> Unmanaged<Source>?
  {
    let property: EditableProperty<Value> = unsafeDowncast(
      source.takeUnretainedValue(), to: EditableProperty<Value>.self)
    return owner._withUnsafeGuaranteedRef { owner in
      if !maySuspend, Scheduler.withCurrent({ property.allowsDirectRoute(on: $0) }) {
        property.mutationRoute = .direct
        if property.observers.needs.contains(.old) { property.oldValue = property.field.address(in: owner).pointee }
      } else {
        property.mutationRoute = property.prepareToStore(nil, in: owner)
      }
      guard property.mutationRoute == .abandoned else { return source }
      property.slot.address(in: owner).pointee = nil
      return nil
    }
  }

  @inlinable @inline(never)
  func end(_ hold: MutationHold) {
    hold.end()
    guard let source: Source = source?.takeUnretainedValue() else { return Scheduler.settleCurrent() }
    let property: EditableProperty<Value> = unsafeDowncast(source, to: EditableProperty<Value>.self)
    owner._withUnsafeGuaranteedRef { owner in
      guard property.mutationRoute == .direct else { return property.finishStoring(property.mutationRoute, in: owner) }
      Scheduler.withCurrent {
        property.publishDirectly(
          old: property.oldValue.take(), new: property.field.address(in: owner).pointee, of: owner, on: $0)
      }
    }
  }
}
