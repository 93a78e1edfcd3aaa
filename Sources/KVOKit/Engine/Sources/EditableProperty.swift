import Synchronization

/// A collection that can replay the steps of an edit. It must be a single reference, as `Array` and `Set` are.
@usableFromInline
protocol EditableCollection {
  mutating func apply(_ step: KeyValueChange<Self>)
}

/// The source of an `@Observed` property, which writes to the property's storage itself.
@usableFromInline
final class EditableProperty<Value>: StoredProperty<Value>, @unchecked Sendable {
  /// A mutation in place that has begun.
  @usableFromInline
  struct Mutation {
    @usableFromInline let property: EditableProperty
    @usableFromInline let route: Route
    @usableFromInline let old: Value?

    @inlinable @inline(__always)
    init?(through source: Unmanaged<Source>?, in owner: AnyObject) {
      guard let source else { return nil }
      property = unsafeDowncast(source.takeUnretainedValue(), to: EditableProperty.self)
      (route, old) = property.beginMutation(in: owner)
    }
  }

  @usableFromInline let field: Field<Value>
  /// The wrapper's reference to this source.
  @usableFromInline let slot: Field<Source?>
  /// Assigns the property to itself, through whatever `willSet` and `didSet` it has.
  @usableFromInline let reassign: (AnyObject) -> Void

  @inlinable
  init(at field: Field<Value>, slot: Field<Source?>, reassign: @escaping (AnyObject) -> Void) {
    self.field = field
    self.slot = slot
    self.reassign = reassign
    super.init(read: { field.address(in: $0).pointee })
    kind = .editable
  }

  /// The observed branch of the setter. It is kept out of line so that the unobserved one stays small.
  @inlinable @inline(never)
  static func store(_ newValue: Value, through source: Unmanaged<Source>, in owner: AnyObject) {
    // Not retained, which is safe because a source is never abandoned while it delivers.
    let isStored: Bool = source._withUnsafeGuaranteedRef { source in
      Scheduler.withCurrent { scheduler in
        guard source.allowsDirectRoute(on: scheduler) else { return false }
        let property: EditableProperty = unsafeDowncast(source, to: EditableProperty.self)
        let old: Value = exchange(&property.field.address(in: owner).pointee, with: newValue)
        property.publishDirectly(old: old, new: newValue, of: owner, on: scheduler)
        return true
      }
    }
    if !isStored { unsafeDowncast(source.takeUnretainedValue(), to: EditableProperty.self).storeInChange(newValue, in: owner) }
  }

  @inlinable @inline(never)
  func storeInChange(_ newValue: Value, in owner: AnyObject) {
    let route: Route = withUnsafePointer(to: newValue) { prepareToStore($0, in: owner) }
    let old: Value = exchange(&field.address(in: owner).pointee, with: newValue)
    finish(route, in: owner)
    // Its `deinit` may use the property.
    extendLifetime(old)
  }

  @inlinable @inline(never)
  func beginMutation(in owner: AnyObject) -> (Route, old: Value?) {
    guard Scheduler.withCurrent({ allowsDirectRoute(on: $0) }) else { return (prepareToStore(nil, in: owner), nil) }
    return (.direct, observers.needs.contains(.old) ? field.address(in: owner).pointee : nil)
  }

  @inlinable @inline(__always)
  static func end(_ mutation: Mutation?, _ hold: MutationHold, in owner: AnyObject) {
    if mutation != nil || !hold.endIfNothingWaits() { endSlowly(mutation, hold, in: owner) }
  }

  @inlinable @inline(never)
  static func endSlowly(_ mutation: Mutation?, _ hold: MutationHold, in owner: AnyObject) {
    hold.end()
    guard let mutation else { return Scheduler.settleCurrent() }
    mutation.property.endMutation(mutation.route, old: mutation.old, in: owner)
  }

  @inlinable @inline(__always)
  func endMutation(_ route: Route, old: Value?, in owner: AnyObject) {
    guard route == .direct else { return finish(route, in: owner) }
    Scheduler.withCurrent { publishDirectly(old: old, new: field.address(in: owner).pointee, of: owner, on: $0) }
  }

  @inlinable @inline(__always)
  func finish(_ route: Route, in owner: AnyObject) {
    if route == .abandoned { slot.address(in: owner).pointee = nil }
    finishStoring(route, in: owner)
  }

  @inlinable @inline(__always)
  func publishDirectly(old: Value?, new: Value, of owner: AnyObject, on scheduler: Scheduler) {
    observers.countWrite()
    publish(Write(audience: observers.audience, old: old, new: new), of: owner, on: scheduler)
  }
}

extension EditableProperty where Value: EditableCollection {
  /// Applies the steps that `plan` works out from the current value.
  ///
  /// The caller has just read the property, which would have trapped had a mutation in place been under way.
  @inlinable
  func edit<Failure>(
    _ owner: AnyObject, on scheduler: Scheduler, plan: (Value) throws(Failure) -> [KeyValueChange<Value>]
  ) throws(Failure) {
    defer { extendLifetime(owner) }
    let storage: UnsafeMutablePointer<Value> = field.address(in: owner)
    abandonStagedEdit()

    var steps: [KeyValueChange<Value>] = try planEdit(of: storage.pointee, on: scheduler, plan)
    if observers.needs.contains(.prior) {
      let version: UInt = observers.version.load(ordering: .relaxed)
      sendPriors(from: owner, edit: steps.first?.map { $0 }, on: scheduler)
      if observers.version.load(ordering: .relaxed) != version {
        steps = try planEdit(of: storage.pointee, on: scheduler, plan)
      }
    }

    openChange(of: owner, as: .edit, on: scheduler)
    for step in steps { storage.pointee.apply(step) }
    complete(StagedSteps(steps, appliedTo: storage), of: owner, on: scheduler, by: reassign)
  }

  @inlinable @inline(__always)
  func planEdit<Failure>(
    of collection: Value, on scheduler: Scheduler, _ plan: (Value) throws(Failure) -> [KeyValueChange<Value>]
  ) throws(Failure) -> [KeyValueChange<Value>] {
    let version: UInt = observers.version.load(ordering: .relaxed)
    let steps: [KeyValueChange<Value>] = try scheduler.holdingChanges { () throws(Failure) in try plan(collection) }
    guard observers.version.load(ordering: .relaxed) == version else {
      fatalError("A collection was written to by the closure of an edit that is under way on it.")
    }
    return steps
  }
}
