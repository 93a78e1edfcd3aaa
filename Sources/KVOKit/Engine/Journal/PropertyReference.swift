/// One store, in a form that can be taken back.
struct RestorableChange {
  let property: PropertyReference
  /// A setting with both values, or a proxy's edit.
  var change: Edit<Any>
  /// False if the object has left the document.
  let isCovered: Bool
  /// Whether the property is one that the scope sets aside.
  let isAside: Bool
}

/// A property that a journal has heard of, which can be read and written past its accessors. It keeps its object, unless
/// that is the root.
final class PropertyReference {
  let id: PropertyID
  let isAtomic: Bool
  /// Whether it is a collection whose every store is heard. That is not so for a manual property.
  let takesEdits: Bool
  private let field: WrappedField
  private let owner: AnyObject?
  private let journal: Journal
  /// Whether `restoreTogether` has the property's lock.
  private var isLocked: Bool = false

  init(to field: WrappedField, of member: Coverage.Member, in journal: Journal, isAtomic: Bool, isManual: Bool) {
    (self.field, owner, self.journal, self.isAtomic) = (field, member.object, journal, isAtomic)
    (id, takesEdits) = (PropertyID(owner: member.id, offset: field.offset), field.isEditable && !isManual)
  }

  var layout: ValueLayout { field.layout }
  var type: Any.Type { field.layout.type }
  var isWeak: Bool { field.isWeak }
  var isLink: Bool { field.isLink }
  /// Nil if the property's value cannot hold the root.
  var rootIfLink: WeakHandle? { isLink ? journal.subscription.root : nil }

  /// Nil once the root has died.
  var value: Any? {
    var value: Any?
    if let object: AnyObject = owner ?? journal.root { field.withValue(in: object) { value = .some($0) } }
    return value
  }

  func keepOwner() -> KeptObject? {
    journal.keep(id.owner)
  }

  /// Makes the change that `plan` returns, without running `willSet` or `didSet`. The caller must be in a batch.
  ///
  /// - Parameter plan: Is given the present value, and is called again if the user's code has written that since.
  func restore(plan: (Any) -> Restoration?) {
    guard let object: AnyObject = owner ?? journal.root else { return }
    field.property(of: object).restore(in: object, isLocked: isLocked, plan: plan)
  }

  // MARK: - Several as one

  /// Thread Sanitizer stops a program in which one thread holds 64 locks.
  private static var maximumLocks: Int { 32 }

  /// Calls `restore` for the changes of atomic properties under all their locks, so that no thread sees only some of them
  /// made. It returns the other changes.
  ///
  /// Links are among those, since a store to one makes the journal read the properties of the objects that come and go.
  static func restoreTogether<Change>(
    _ changes: [Change], of property: (Change) -> PropertyReference, _ restore: (Change) -> Void
  ) -> [Change] {
    func isLockable(_ change: Change) -> Bool { property(change).isAtomic && !property(change).isLink }
    let together: [Change] = changes.filter(isLockable)
    let references: [PropertyReference] = together.map(property)
    let distinct: [PropertyID: PropertyReference] = Dictionary(references.map { ($0.id, $0) }) { first, _ in first }
    guard (2...maximumLocks).contains(distinct.count) else { return changes }

    let scheduler: Scheduler = .current
    scheduler.holdingDeliveries {
      // The user has not asked for these locks together, so waiting for one with another could deadlock a sound program.
      let members: [LockedProperty.Member] = LockedProperty.acquireLocks(
        of: distinct.values.compactMap(\.member), maximumRetreats: .max, on: scheduler)
      for reference in references { reference.isLocked = true }
      together.forEach(restore)
      LockedProperty.releaseLocks(of: members[...])
      for reference in references { reference.isLocked = false }
    }
    return changes.filter { !isLockable($0) }
  }

  private var member: LockedProperty.Member? {
    guard let object: AnyObject = owner ?? journal.root else { return nil }
    return (field.property(of: object) as? LockedProperty).map { ($0, object) }
  }
}
