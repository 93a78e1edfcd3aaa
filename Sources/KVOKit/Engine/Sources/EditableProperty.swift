import Synchronization

/// A collection that can replay the steps of an edit. It must be a single reference, as `Array` and `Set` are.
@usableFromInline
protocol EditableCollection {
  mutating func apply(_ step: KeyValueChange<Self>)
}

/// The source of an `@Observed` property, which writes to the property's storage itself.
@usableFromInline
final class EditableProperty<Value>: StoredProperty<Value>, @unchecked Sendable {
  @usableFromInline let field: Field<Value>
  /// The wrapper's reference to this source.
  @usableFromInline let slot: Field<Source?>
  /// Assigns the property to itself, through whatever `willSet` and `didSet` it has.
  @usableFromInline let reassign: (AnyObject) -> Void
  /// These two belong to the ``Mutation`` that is under way. Those that overlap have all opened a change.
  @usableFromInline @exclusivity(unchecked) var mutationRoute: Route = .direct
  @usableFromInline @exclusivity(unchecked) var oldValue: Value?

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
    if !isStored {
      unsafeDowncast(source.takeUnretainedValue(), to: EditableProperty.self).storeInChange(newValue, in: owner)
    }
  }

  @inlinable @inline(never)
  func storeInChange(_ newValue: Value, in owner: AnyObject) {
    let route: Route = withUnsafePointer(to: newValue) { prepareToStore($0, in: owner) }
    let old: Value = exchange(&field.address(in: owner).pointee, with: newValue)
    if route == .abandoned { slot.address(in: owner).pointee = nil }
    finishStoring(route, in: owner)
    // Its `deinit` may use the property.
    extendLifetime(old)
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

    let versionOnceOpen: UInt = observers.version.load(ordering: .relaxed) &+ 1
    openChange(of: owner, as: .edit, on: scheduler)
    // Opening runs getters and Observation's callbacks, which may write to the collection as well.
    if observers.version.load(ordering: .relaxed) != versionOnceOpen {
      isMerged = true
      do throws(Failure) {
        steps = try planEdit(of: storage.pointee, on: scheduler, plan)
      } catch {
        finishStoring(.opened, in: owner)
        throw error
      }
    }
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
