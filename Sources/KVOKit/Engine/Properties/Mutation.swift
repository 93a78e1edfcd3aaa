import CKVOKit

/// A mutation in place, such as `+=`, of an `@Observed` or `@ObservedManually` property.
///
/// It is a write whose step 3 is the user's code: the initialiser takes steps 1 and 2, and `finish` steps 4 and 5. The
/// accessor keeps the old value itself, since a debug build would look up a generic type at every use.
@usableFromInline
struct Mutation {
  @usableFromInline
  enum Route {
    case unobserved
    /// Nothing can abandon the node meanwhile, so it is not retained.
    case direct(Unmanaged<Property>)
    /// A change has been opened.
    case inChange(Property)
    /// A proxy is passing its edit through the setter.
    case staged(Property)
    case silent(Property)
  }

  @usableFromInline let route: Route
  @usableFromInline let hold: MutationHold

  /// All that an accessor does before it yields the value that lies after `slot`.
  @inlinable @_transparent
  init<Value>(
    _ kind: Property.Kind, after slot: UnsafeMutableRawPointer, in owner: AnyObject, keeping old: inout Value?,
    at anchor: UnsafeMutablePointer<MutationHold.Anchor>
  ) {
    let maySuspend: Bool = MutationHold.maySuspend(at: anchor)
    route =
      Slot.isUnwatched(slot)
      ? .unobserved : Mutation.begin(kind, after: slot, in: owner, keeping: &old, maySuspend: maySuspend)
    hold = MutationHold(maySuspend: maySuspend)
    if needsExclusiveAccess(Value.self) { kvo_begin_access(slot, anchor) }
  }

  /// All that it does afterwards.
  @inlinable @_transparent
  func finish<Value>(
    after slot: UnsafeMutableRawPointer, in owner: AnyObject, old: inout Value?,
    at anchor: UnsafeMutablePointer<MutationHold.Anchor>
  ) {
    if needsExclusiveAccess(Value.self) { kvo_end_access(anchor) }
    MutationHold.keep(anchor)
    if case .unobserved = route, Slot.isUnwatched(slot), hold.endIfNothingWaits() { return }
    end(after: slot, in: owner, old: &old)
  }

  /// - Parameter maySuspend: If so, other tasks may write meanwhile. Opening a change merges their writes with this one.
  @inlinable @inline(never)
  static func begin<Value>(
    _ kind: Property.Kind, after slot: UnsafeMutableRawPointer, in owner: AnyObject, keeping old: inout Value?,
    maySuspend: Bool
  ) -> Route {
    if needsExclusiveAccess(Value.self) { checkExclusivity(ofField: slot) }
    return Scheduler.withCurrent { scheduler in
      if !maySuspend, let node: Unmanaged<Node> = Slot.node(at: slot) {
        let property: Unmanaged<StoredProperty<Value>> = node.assuming(StoredProperty<Value>.self)
        if property.borrow({ $0.kind == .observed && $0.allowsDirectRoute(on: scheduler) }) {
          property.borrow { if $0.observerNeeds.contains(.old) { old = $0.storage.pointee } }
          return .direct(node.assuming(Property.self))
        }
      }
      guard
        let property: Unmanaged<StoredProperty<Value>> = StoredProperty.forWriting(
          at: slot, orElse: { StoredProperty<Value>(kind, at: slot, in: owner) })
      else {
        return .unobserved
      }
      return beginIndirectly(property.takeUnretainedValue(), in: owner, on: scheduler)
    }
  }

  @inlinable @inline(never)
  static func beginIndirectly<Value>(_ property: StoredProperty<Value>, in owner: AnyObject, on scheduler: Scheduler)
    -> Route
  {
    property.willStore(in: owner, on: scheduler)
    if property.storesSilently {
      scheduler.holdingDeliveries { property.warnOfSilentMutation(isUnderWay: true, on: scheduler) }
      return .silent(property)
    }
    if property.traits.contains(.open), property.completesStagedEdit(storing: nil) { return .staged(property) }
    if property.needsPriors { property.sendPriors(from: owner, on: scheduler) }
    scheduler.continuingTurn { scheduler.holdingDeliveries { property.beginChange(.write, of: owner, on: scheduler) } }
    if property.dependentNeeds.contains(.stores), property.change.valueInJournals == nil {
      property.change.valueInJournals = property.value
    }
    property.withChange { $0.mutationCount &+= 1 }
    return .inChange(property)
  }

  @inlinable @inline(never)
  func end<Value>(after slot: UnsafeMutableRawPointer, in owner: AnyObject, old: inout Value?) {
    if case .unobserved = route, Slot.isUnwatched(slot) { return hold.end { _ in } }
    guard case .direct(let node) = route, node.borrow({ $0.dependentNeeds.isEmpty }) else {
      return endIndirectly(after: slot, in: owner, old: old)
    }
    hold.end { scheduler in
      node.assuming(StoredProperty<Value>.self).borrow {
        $0.publishDirectly(old: old, new: $0.storage.pointee, of: owner, on: scheduler)
      }
    }
  }

  @inlinable @inline(never)
  func endIndirectly<Value>(after slot: UnsafeMutableRawPointer, in owner: AnyObject, old: Value?) {
    func typed(_ node: Node) -> StoredProperty<Value> { unsafeDowncast(node, to: StoredProperty<Value>.self) }

    hold.end { scheduler in
      var route: Route = route
      if Slot.isFlagged(slot) { LazyPins.fillSlots(of: owner) }
      // Something may have started to observe meanwhile, such as another task while this one was suspended.
      if case .unobserved = route, let node: Unmanaged<Node> = Slot.node(at: slot) {
        route = Self.beginIndirectly(typed(node.takeUnretainedValue()), in: owner, on: scheduler)
      }
      switch route {
      case .unobserved:
        break
      case .direct(let node):
        // The object has joined a journal meanwhile.
        let property: StoredProperty<Value> = typed(node.takeUnretainedValue())
        let reactions: DependentList = property.didStore(nil, old: old, isInChange: false, of: owner, on: scheduler)
        property.publish(Write(old: old, new: property.value), to: reactions, of: owner, on: scheduler)
      case .silent(let property):
        typed(property).didStoreSilently(on: scheduler)
        property.warnOfSilentMutation(isUnderWay: false, on: scheduler)
      case .inChange(let property):
        typed(property).withChange { $0.mutationCount &-= 1 }
        _ = typed(property).didStore(nil, old: nil, isInChange: true, of: owner, on: scheduler)
        typed(property).endChange(edit: nil, of: owner, on: scheduler)
      case .staged(let property):
        typed(property).finishStagedEdit(of: owner, on: scheduler)
      }
    }
  }
}
