import CKVOKit

/// A mutation in place, such as `+=`, of an `@Observed` or `@ObservedManually` property.
///
/// It is a write whose step 3 is the user's code: the initialiser takes steps 1 and 2, and `finish` steps 4 and 5. It holds
/// no generic value and no counted reference, either of which would cost a debug build more than all the rest.
@usableFromInline
struct Mutation {
  @usableFromInline
  enum Route {
    case unobserved
    /// Nothing can abandon the node meanwhile. For the other routes it is retained.
    case direct(Unmanaged<Property>)
    /// A change has been opened.
    case inChange(Unmanaged<Property>)
    /// A proxy is passing its edit through the setter.
    case staged(Unmanaged<Property>)
    case silent(Unmanaged<Property>)
  }

  @usableFromInline let route: Route
  @usableFromInline let hold: MutationHold

  /// All that an accessor does before it yields the value that lies after `slot`.
  @inlinable @_transparent
  init<Value>(
    _ kind: Property.Kind, of type: Value.Type, after slot: UnsafeMutableRawPointer, in owner: AnyObject,
    at anchor: UnsafeMutablePointer<MutationHold.Anchor>
  ) {
    let maySuspend: Bool = MutationHold.maySuspend(at: anchor)
    route =
      Slot.isUnwatched(slot)
      ? .unobserved : StoredProperty<Value>.beginMutation(kind, after: slot, in: owner, maySuspend: maySuspend)
    hold = MutationHold(maySuspend: maySuspend)
    if needsExclusiveAccess(type) { kvo_begin_access(slot, anchor) }
  }

  /// All that it does afterwards.
  @inlinable @_transparent
  func finish<Value>(
    of type: Value.Type, after slot: UnsafeMutableRawPointer, in owner: AnyObject,
    at anchor: UnsafeMutablePointer<MutationHold.Anchor>
  ) {
    if needsExclusiveAccess(type) { kvo_end_access(anchor) }
    MutationHold.keep(anchor)
    if case .unobserved = route, Slot.isUnwatched(slot) { return hold.endAndFlush() }
    StoredProperty<Value>.end(self, after: slot, in: owner)
  }
}

extension StoredProperty {
  /// - Parameter maySuspend: If so, other tasks may write meanwhile. Opening a change merges their writes with this one.
  @inlinable @inline(never)
  static func beginMutation(_ kind: Kind, after slot: UnsafeMutableRawPointer, in owner: AnyObject, maySuspend: Bool)
    -> Mutation.Route
  {
    if needsExclusiveAccess(Value.self) { checkExclusivity(ofField: slot) }
    guard !maySuspend, kind == .observed,
      let property: Unmanaged<StoredProperty> = Slot.node(at: slot)?.assuming(StoredProperty.self),
      Scheduler.withCurrent({ scheduler in property.borrow { $0.allowsDirectRoute(on: scheduler) } })
    else { return beginMutationIndirectly(kind, after: slot, in: owner) }
    if property.borrow({ $0.observerNeeds.contains(.old) }) {
      let old: Value = storage(after: slot).pointee
      property.borrow { $0.withChange { $0.valueBeforeMutation = old } }
    }
    return .direct(property.assuming(Property.self))
  }

  @inlinable @inline(never)
  static func beginMutationIndirectly(_ kind: Kind, after slot: UnsafeMutableRawPointer, in owner: AnyObject)
    -> Mutation.Route
  {
    forWriting(at: slot, orElse: { StoredProperty(kind, at: slot, in: owner) })?.takeUnretainedValue()
      .beginMutation(in: owner, on: .current) ?? .unobserved
  }

  @inlinable
  final func beginMutation(in owner: AnyObject, on scheduler: Scheduler) -> Mutation.Route {
    let retained: Unmanaged<Property> = .passRetained(self)
    willStore(in: owner, on: scheduler)
    if storesSilently {
      scheduler.holdingDeliveries { warnOfSilentMutation(isUnderWay: true, on: scheduler) }
      return .silent(retained)
    }
    if traits.contains(.open), completesStagedEdit(storing: nil) { return .staged(retained) }
    if needsPriors { sendPriors(from: owner, on: scheduler) }
    scheduler.continuingTurn { scheduler.holdingDeliveries { beginChange(.write, of: owner, on: scheduler) } }
    if dependentNeeds.contains(.stores), change.valueInJournals == nil { change.valueInJournals = value }
    withChange { $0.mutationCount &+= 1 }
    return .inChange(retained)
  }

  @inlinable @inline(never)
  static func end(_ mutation: Mutation, after slot: UnsafeMutableRawPointer, in owner: AnyObject) {
    guard case .direct(let node) = mutation.route, node.borrow({ $0.dependentNeeds.isEmpty }) else {
      return endIndirectly(mutation, after: slot, in: owner)
    }
    let property: Unmanaged<StoredProperty> = node.assuming(StoredProperty.self)
    let scheduler: Unmanaged<Scheduler> = mutation.hold.end()
    let (old, new): (Value?, Value) = property.borrow { ($0.takeValueBeforeMutation(), $0.storage.pointee) }
    scheduler.borrow { scheduler in
      property.borrow { $0.publishDirectly(old: old, new: new, of: owner, on: scheduler) }
    }
  }

  @inlinable @inline(never)
  static func endIndirectly(_ mutation: Mutation, after slot: UnsafeMutableRawPointer, in owner: AnyObject) {
    mutation.hold.end().borrow { scheduler in
      var route: Mutation.Route = mutation.route
      if Slot.isFlagged(slot) { LazyPins.fillSlots(of: owner) }
      // Something may have started to observe meanwhile, such as another task while this one was suspended.
      if case .unobserved = route, let node: Unmanaged<Node> = Slot.node(at: slot) {
        route = node.assuming(StoredProperty.self).takeUnretainedValue().beginMutation(in: owner, on: scheduler)
      }
      switch route {
      case .unobserved:
        break
      case .direct(let node):
        // The object has joined a journal meanwhile.
        let property: StoredProperty = node.assuming(StoredProperty.self).takeUnretainedValue()
        let old: Value? = property.takeValueBeforeMutation()
        let reactions: DependentList = property.didStore(nil, old: old, isInChange: false, of: owner, on: scheduler)
        property.publish(Write(old: old, new: property.value), to: reactions, of: owner, on: scheduler)
      case .silent(let node):
        let property: StoredProperty = node.assuming(StoredProperty.self).takeRetainedValue()
        property.didStoreSilently(on: scheduler)
        property.warnOfSilentMutation(isUnderWay: false, on: scheduler)
      case .inChange(let node):
        let property: StoredProperty = node.assuming(StoredProperty.self).takeRetainedValue()
        property.withChange { $0.mutationCount &-= 1 }
        _ = property.didStore(nil, old: nil, isInChange: true, of: owner, on: scheduler)
        property.endChangeAsSetting(of: owner, on: scheduler)
        extendLifetime(property)
      case .staged(let node):
        let property: StoredProperty = node.assuming(StoredProperty.self).takeRetainedValue()
        property.finishStagedEdit(of: owner, on: scheduler)
        extendLifetime(property)
      }
      scheduler.flush()
    }
  }

  @inlinable @inline(__always)
  final func takeValueBeforeMutation() -> Value? {
    unretainedChange?.assuming(StoredChange<Value>.self).borrow { $0.valueBeforeMutation.take() }
  }
}
