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
    (field.property(of: object) as? any RestorableProperty)?.restore(in: object, plan: plan)
  }
}
