/// The node of a computed property that is announced by hand.
///
/// Such a property has no wrapper to keep it, so it is found by object and key path in a table, and lives only while
/// something depends on it or a change of it is open. Reading it is the only way to its value, so it has no direct
/// observers.
final class KeyedProperty: Property, @unchecked Sendable {
  private final class Entry {
    let property: Weak<KeyedProperty>

    init(_ property: KeyedProperty) {
      self.property = Weak(property)
    }

    /// An entry whose property still lives is dropped only when its object has died.
    deinit { property.object?.ownerDidDie() }
  }

  private static let table: ObjectTable<KeyPathShape, Entry> = ObjectTable(dropping: { $0.property.object == nil })

  private var selfWhileOpen: KeyedProperty?
  /// The dependents that count as reading this property until its change closes. See `borrowDependents`.
  private var borrowed: [ObjectIdentifier: (dependent: Dependent, edge: Edge)] = [:]

  private var change: OpenChange {
    if openChange == nil { keep(OpenChange()) }
    return openChange.unsafelyUnwrapped
  }

  // MARK: - Finding one

  static func all(of owner: AnyObject) -> [KeyedProperty] {
    table.entries(of: owner).compactMap(\.property.object)
  }

  static func existing(for keyPath: KeyPathShape, of owner: AnyObject) -> KeyedProperty? {
    table.entry(for: keyPath, of: owner)?.property.object
  }

  static func make(for keyPath: KeyPathShape, of owner: AnyObject) -> KeyedProperty {
    existing(for: keyPath, of: owner)
      ?? table.update(keyPath, of: owner) { entry in
        if let property: KeyedProperty = entry?.property.object { return property }
        let property = KeyedProperty(keyPath, of: owner)
        entry = Entry(property)
        return property
      }
  }

  private init(_ keyPath: KeyPathShape, of owner: AnyObject) {
    super.init(
      .keyed, slotAddress: UInt(bitPattern: ObjectIdentifier(owner)),
      descriptor: PropertyDescriptor(computed: keyPath, of: type(of: owner)), traits: [.keyed, .editable])
  }

  private func ownerDidDie() {
    disconnectDependents()
    returnBorrowedDependents()
    selfWhileOpen = nil
  }

  // MARK: - A property that does not call `accessValue`

  /// A computed property that only reads other properties has no dependents of its own. But whatever reads it depends on
  /// all that it reads, so the dependents of which that is true are given an edge to it for the one change.
  func borrowDependents(sharedBy inputs: [Node], on scheduler: Scheduler) {
    guard let first: Node = inputs.first else { return }
    let wanted: Set<ObjectIdentifier> = Set(inputs.map(ObjectIdentifier.init))
    let readers: [Dependent] = first.dependents { dependent in
      var missing: Set<ObjectIdentifier> = wanted
      dependent.forEachInput { missing.remove(ObjectIdentifier($1)) }
      return missing.isEmpty
    }
    for reader in readers { borrow(reader, on: scheduler) }
    // Reading the path will not touch this node, yet a binding must see that something was written.
    guard first.role == .property, !first.traits.contains(.shared) else { return }
    let former: Version = first.version
    first.advanceVersion(on: scheduler)
    if first.hasFeeds { first.tellFeeds(nil, since: former) }
  }

  func borrow(_ reader: Dependent, on scheduler: Scheduler) {
    guard borrowed[ObjectIdentifier(reader)] == nil else { return }
    borrowed[ObjectIdentifier(reader)] = (reader, reader.pin(to: self))
    (reader as? WriteListener)?.didGainAnnouncedInput(self, on: scheduler)
  }

  private func returnBorrowedDependents() {
    for (dependent, edge) in exchange(&borrowed, with: [:]).values { dependent.unpin(edge) }
  }

  // MARK: - Announcing

  override func openBracket(at site: CallSite, of owner: AnyObject, on scheduler: Scheduler, edit: () -> AnnouncedEdit?)
  {
    selfWhileOpen = self
    sendPriors(edit: { edit()?.preview }, on: scheduler, sendDirectly: { _, _ in })
    scheduler.holdingDeliveries {
      let (opening, joinsBatch): (OpenChange.Opening, Bool) = change.open(.announcement, of: self, on: scheduler)
      if joinsBatch { scheduler.atEndOfBatch { self.change.leaveBatch(then: self.endChange) } }
      warnDependents(opening, on: scheduler)
      change.pushBracket(at: site, edit: edit(), of: self, on: scheduler)
      // The state behind the property may change at any moment from now on.
      markDependents(after: .silentStore, on: scheduler)
    }
  }

  override func closeBracket(of owner: AnyObject, on scheduler: Scheduler, complete: (AnnouncedEdit) -> Edit<Any>?)
    -> Bool
  {
    guard change.isInBracket else { return false }
    scheduler.holdingDeliveries {
      advanceVersion(on: scheduler)
      for (reader, _) in borrowed.values where reader.role == .cached { reader.noteAnnouncementInParts() }
      // A reaction that began inside the bracket has yet to be marked.
      markDependents(after: .storeInOpenChange, on: scheduler)
      _ = change.popBracket(of: self, on: scheduler, complete: complete)
    } then: {
      endChange(on: scheduler)
    }
    return true
  }

  private func endChange(on scheduler: Scheduler) {
    guard change.close(of: self) != nil else { return }
    selfWhileOpen = nil
    let reactions: DependentList = markDependents(after: .close, on: scheduler)
    let formerlyBorrowed: [ObjectIdentifier: (dependent: Dependent, edge: Edge)] = borrowed
    returnBorrowedDependents()
    // The state behind it may be shared, under a lock of the user's.
    publish(to: reactions.notingAtomicWrite(on: scheduler), on: scheduler)
    extendLifetime(formerlyBorrowed)
  }
}
