import Synchronization

/// The node of an `@Observed`, `@ObservedManually` or `@ObservedWeak` property, whose value lies in the object, straight
/// after the wrapper's slot.
///
/// It is as thread-safe as a plain property. `StoredProperty+Writing.swift` tells how it is written.
@usableFromInline
class StoredProperty<Value>: Property, @unchecked Sendable {
  @inlinable
  init(_ kind: Kind, at slot: UnsafeMutableRawPointer, in owner: AnyObject) {
    let descriptor: PropertyDescriptor = .shared(for: slot, in: owner, valueType: Value.self)
    super.init(kind, slotAddress: UInt(bitPattern: slot), descriptor: descriptor, traits: descriptor.traits)
  }

  // MARK: - The value

  // These make no exclusivity check, so they are used only after an access that did. The object must be alive.

  @inlinable @inline(__always)
  static func storage<Stored>(after slot: UnsafeMutableRawPointer) -> UnsafeMutablePointer<Stored> {
    Slot.address(of: Stored.self, after: slot)
  }

  /// Not for a weak property.
  @inlinable final var storage: UnsafeMutablePointer<Value> { Self.storage(after: slot) }

  @inlinable final var value: Value { kind == .weak ? weakValue : storage.pointee }

  /// Returns the former value.
  @inlinable @inline(__always)
  final func replaceValue(with newValue: Value) -> Value {
    kind == .weak ? exchange(&weakValue, with: newValue) : exchange(&storage.pointee, with: newValue)
  }

  /// ``WeakProperty`` overrides this. The others avoid the virtual call, which would not be specialised.
  @usableFromInline var weakValue: Value {
    get { storage.pointee }
    set { storage.pointee = newValue }
  }

  final override var erasedValue: Any { value }

  // MARK: - Open changes

  @inlinable final var change: StoredChange<Value> { withChange { $0 } }

  /// Like `change`, but saves a retain and a release.
  @inlinable @inline(__always)
  final func withChange<Result>(_ body: (StoredChange<Value>) -> Result) -> Result {
    if _slowPath(unretainedChange == nil) { keep(StoredChange<Value>()) }
    return unretainedChange.unsafelyUnwrapped.assuming(StoredChange<Value>.self).borrow(body)
  }

  /// Steps 1 and 2 of a write are this and `beginChange`.
  @usableFromInline
  final func sendPriors(from owner: AnyObject, edit: () -> Edit<Any>? = { nil }, on scheduler: Scheduler) {
    sendPriors(edit: edit, on: scheduler) { observer, editPrior in
      // An observer has one prior notification for the whole of an open change.
      guard !traits.contains(.open) || observer.id >= change.firstIDWithoutCohort else { return }
      let typed: KeyValueChange<Value>? =
        observer.interest.contains(.wholeValues) ? nil : editPrior?.map { $0 as? Value }
      let prior: KeyValueChange<Value> = typed ?? KeyValueChange(phase: .prior, old: value, new: nil)
      unsafeDowncast(observer, to: DirectObserver<Value>.self)
        .send(prior.trimmed(to: observer.interest), from: owner, on: scheduler)
    }
  }

  /// Opens a change, which the caller must end, and lets the observers take their old values.
  @inlinable
  final func beginChange(_ kind: OpenChange.Opening, of owner: AnyObject, on scheduler: Scheduler) {
    let (opening, joinsBatch): (OpenChange.Opening, Bool) = withChange { $0.open(kind, of: self, on: scheduler) }
    if joinsBatch {
      let handle: WeakHandle = weakHandle(to: owner)
      scheduler.atEndOfBatch { self.change.leaveBatch { self.endChangeAsSetting(of: handle.object, on: $0) } }
    }
    if !observerNeeds.isEmpty { withChange { $0.takeOldValue(of: self, opening) } }
    if dependentNeeds.contains(.warning) { warnDependents(opening, on: scheduler) }
  }

  /// Closes a change, and delivers it if it was the last that was open.
  ///
  /// - Parameters:
  ///   - edit: What the change did, if it was an edit.
  ///   - owner: Nil if the object has died.
  @inlinable @inline(__always)
  final func endChange(edit: Edit<Value>?, of owner: AnyObject?, on scheduler: Scheduler) {
    // An optional edit is large enough to be copied through calls into the runtime, so none is passed on.
    guard let edit, let owner else { return endChangeAsSetting(of: owner, on: scheduler) }
    endChange(ifOnly: edit, of: owner, on: scheduler)
  }

  @inlinable @inline(never)
  final func endChangeAsSetting(of owner: AnyObject?, on scheduler: Scheduler) {
    withChange { if $0.close(of: self) != nil { $0.publish(of: self, in: owner, on: scheduler) } }
  }

  @inlinable @inline(never)
  final func endChange(ifOnly edit: Edit<Value>, of owner: AnyObject, on scheduler: Scheduler) {
    guard withChange({ $0.state == .single }) else { return endChangeAsSetting(of: owner, on: scheduler) }
    guard withChange({ $0.close(of: self) }) != nil else { return }
    withChange { $0.publish(as: edit, of: self, in: owner, on: scheduler) }
  }

  override func openBracket(at site: CallSite, of owner: AnyObject, on scheduler: Scheduler, edit: () -> AnnouncedEdit?)
  {
    sendPriors(from: owner, edit: { edit()?.preview }, on: scheduler)
    scheduler.holdingDeliveries {
      if kind == .manual, !change.isInBracket {
        change.valueInJournals = dependentNeeds.contains(.stores) ? value : nil
      }
      beginChange(.announcement, of: owner, on: scheduler)
      change.pushBracket(at: site, edit: edit(), of: self, on: scheduler)
    }
  }

  override func closeBracket(of owner: AnyObject, on scheduler: Scheduler, complete: (AnnouncedEdit) -> Edit<Any>?)
    -> Bool
  {
    var edit: Edit<Value>?
    var wasOpen: Bool = false
    scheduler.holdingDeliveries {
      guard let announced: Edit<Any>? = openChange?.popBracket(of: self, on: scheduler, complete: complete) else {
        return
      }
      (edit, wasOpen) = (announced?.typed(), true)
      guard kind == .manual, !change.isInBracket else { return }
      journalAnnounced(edit, old: change.valueInJournals, of: owner, on: scheduler)
    } then: {
      if wasOpen { endChange(edit: edit, of: owner, on: scheduler) }
    }
    return wasOpen
  }
}

/// The node of an `@ObservedWeak` property.
@usableFromInline
final class WeakProperty<Wrapped>: StoredProperty<Wrapped?>, @unchecked Sendable {
  private var reference: UnsafeMutablePointer<WeakStorage<Wrapped>> { Self.storage(after: slot) }

  @usableFromInline override var weakValue: Wrapped? {
    get { reference.pointee.value }
    set { reference.pointee.value = newValue }
  }
}

/// What an `@ObservedWeak` property keeps after its slot.
@usableFromInline
struct WeakStorage<Wrapped> {
  private var object: Weak<AnyObject> = Weak(nil)
  /// A value that cannot be held weakly. Requiring a class would rule out class-bound protocols, so this is reported.
  private var nonObject: Wrapped?

  @usableFromInline var value: Wrapped? {
    get { object.object.flatMap { $0 as? Wrapped } ?? nonObject }
    set {
      let isObject: Bool = newValue.map(Self.isObject) ?? false
      object = Weak(isObject ? newValue.map { $0 as AnyObject } : nil)
      nonObject = isObject ? nil : newValue
    }
  }

  /// Called by the getter while reads are being watched.
  @usableFromInline
  func recordTarget() {
    if let target: AnyObject = object.object { Recording.withCurrent { $0.noteWeakTarget(target) } }
  }

  static func isObject(_ value: Wrapped) -> Bool {
    type(of: value as Any) is AnyClass
  }
}
