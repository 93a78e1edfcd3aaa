/// A mutation in place, such as `+=`, of an `@Observed` or `@ObservedManually` property whose slot is not empty.
///
/// It is a write whose step 3 is the user's code: `begin` takes steps 1 and 2, and `end` steps 4 and 5.
@usableFromInline
enum Mutation<Value> {
  case unobserved
  /// Nothing can abandon the node meanwhile, so it is not retained.
  case direct(Unmanaged<StoredProperty<Value>>, old: Value?)
  /// A change has been opened.
  case inChange(StoredProperty<Value>)
  /// A proxy is passing its edit through the setter.
  case staged(StoredProperty<Value>)
  case silent(StoredProperty<Value>)

  @inlinable @inline(__always) var isUnobserved: Bool { if case .unobserved = self { true } else { false } }

  /// - Parameter maySuspend: If so, other tasks may write meanwhile. Opening a change merges their writes with this one.
  @inlinable @inline(never)
  static func begin(_ kind: Property.Kind, after slot: UnsafeMutableRawPointer, in owner: AnyObject, maySuspend: Bool)
    -> Mutation
  {
    Scheduler.withCurrent { scheduler in
      if !maySuspend, let node: Unmanaged<Node> = Slot.node(at: slot) {
        let property: Unmanaged<StoredProperty<Value>> = node.assuming(StoredProperty<Value>.self)
        if property.borrow({ $0.kind == .observed && $0.allowsDirectRoute(on: scheduler) }) {
          return .direct(property, old: property.borrow { $0.observerNeeds.contains(.old) ? $0.storage.pointee : nil })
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
  static func beginIndirectly(_ property: StoredProperty<Value>, in owner: AnyObject, on scheduler: Scheduler)
    -> Mutation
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
    return .inChange(property)
  }

  @inlinable @inline(never)
  func end(_ hold: MutationHold, after slot: UnsafeMutableRawPointer, in owner: AnyObject) {
    guard case .direct(let property, let old) = self, property.borrow({ $0.dependentNeeds.isEmpty }) else {
      return endIndirectly(hold, after: slot, in: owner)
    }
    hold.end { scheduler in
      property.borrow { $0.publishDirectly(old: old, new: $0.storage.pointee, of: owner, on: scheduler) }
    }
  }

  @inlinable @inline(never)
  func endIndirectly(_ hold: MutationHold, after slot: UnsafeMutableRawPointer, in owner: AnyObject) {
    hold.end { scheduler in
      var mutation: Mutation = self
      if Slot.isFlagged(slot) { LazyPins.fillSlots(of: owner) }
      // Another task may have started to observe while the mutation was suspended.
      if case .unobserved = self, let node: Unmanaged<Node> = Slot.node(at: slot) {
        mutation = .beginIndirectly(
          node.assuming(StoredProperty<Value>.self).takeUnretainedValue(), in: owner, on: scheduler)
      }
      switch mutation {
      case .unobserved:
        break
      case .direct(let node, let old):
        // The object has joined a journal meanwhile.
        let property: StoredProperty<Value> = node.takeUnretainedValue()
        let reactions: DependentList = property.didStore(nil, old: old, isInChange: false, of: owner, on: scheduler)
        property.publish(Write(old: old, new: property.value), to: reactions, of: owner, on: scheduler)
      case .silent(let property):
        property.didStoreSilently(on: scheduler)
        property.warnOfSilentMutation(isUnderWay: false, on: scheduler)
      case .inChange(let property):
        _ = property.didStore(nil, old: nil, isInChange: true, of: owner, on: scheduler)
        property.endChange(edit: nil, of: owner, on: scheduler)
      case .staged(let property):
        property.finishStagedEdit(of: owner, on: scheduler)
      }
    }
  }
}
