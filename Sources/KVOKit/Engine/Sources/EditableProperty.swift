import Synchronization

/// A collection that can replay the steps of an edit. It must be a single reference, as `Array` and `Set` are.
@usableFromInline
protocol EditableCollection {
  mutating func apply(_ step: KeyValueChange<Self>)
}

/// The source of an `@Observed` property, whose storage collection proxies can edit in place.
@usableFromInline
final class EditableProperty<Value>: StoredProperty<Value>, @unchecked Sendable {
  /// Where the value lies in its object. A key path would find it by the same offset, at twenty times the cost.
  @usableFromInline let offset: Int
  /// Assigns the property to itself, through whatever `willSet` and `didSet` it has.
  @usableFromInline let reassign: (AnyObject) -> Void

  @inlinable
  init(at value: UnsafeMutablePointer<Value>, in owner: AnyObject, reassign: @escaping (AnyObject) -> Void) {
    let offset: Int = UnsafeMutableRawPointer(value) - Unmanaged.passUnretained(owner).toOpaque()
    self.offset = offset
    self.reassign = reassign
    super.init(read: { owner in withExtendedLifetime(owner) { Self.storage(in: owner, at: offset).pointee } })
    kind = .editable
  }

  @inlinable
  static func storage(in owner: AnyObject, at offset: Int) -> UnsafeMutablePointer<Value> {
    (Unmanaged.passUnretained(owner).toOpaque() + offset).assumingMemoryBound(to: Value.self)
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
    let storage: UnsafeMutablePointer<Value> = Self.storage(in: owner, at: offset)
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
