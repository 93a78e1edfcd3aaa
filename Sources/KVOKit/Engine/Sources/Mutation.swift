/// A mutation in place of an `@Observed` property that has begun.
@usableFromInline
struct Mutation<Value> {
  @usableFromInline let owner: Unmanaged<AnyObject>
  /// Nil if the property is not observed. It outlives the mutation, since no other write can overlap this one.
  @usableFromInline let source: Unmanaged<Source>?
  @usableFromInline let route: Source.Route
  @usableFromInline let old: Value?

  /// The caller must keep `owner` alive.
  @inlinable @inline(__always)
  init(through source: Unmanaged<Source>?, in owner: Unmanaged<AnyObject>) {
    self.owner = owner
    if let source { (route, old) = Self.begin(source, in: owner) } else { (route, old) = (.abandoned, nil) }
    // A source that has just been abandoned is gone.
    self.source = route == .abandoned ? nil : source
  }

  @inlinable @inline(never)
  static func begin(_ source: Unmanaged<Source>, in owner: Unmanaged<AnyObject>) -> (Source.Route, old: Value?) {
    let property: EditableProperty<Value> = unsafeDowncast(
      source.takeUnretainedValue(), to: EditableProperty<Value>.self)
    let owner: AnyObject = owner.takeUnretainedValue()
    if Scheduler.withCurrent({ property.allowsDirectRoute(on: $0) }) {
      return (.direct, property.observers.needs.contains(.old) ? property.field.address(in: owner).pointee : nil)
    }
    let route: Source.Route = property.prepareToStore(nil, in: owner)
    if route == .abandoned { property.slot.address(in: owner).pointee = nil }
    return (route, nil)
  }

  @inlinable @inline(never)
  func end(_ hold: MutationHold) {
    hold.end()
    guard let source: Source = source?.takeUnretainedValue() else { return Scheduler.settleCurrent() }
    let property: EditableProperty<Value> = unsafeDowncast(source, to: EditableProperty<Value>.self)
    owner._withUnsafeGuaranteedRef { owner in
      guard route == .direct else { return property.finishStoring(route, in: owner) }
      Scheduler.withCurrent {
        property.publishDirectly(old: old, new: property.field.address(in: owner).pointee, of: owner, on: $0)
      }
    }
  }
}
