/// One store, in a form that can be taken back.
struct RestorableChange {
  let property: PropertyReference
  /// A setting with both values, or a proxy's edit.
  let change: Edit<Any>
  /// False if the object has left the graph.
  let isCovered: Bool
}

/// A property that a journal has heard of, to which changes can be applied. It keeps its object, unless that is the root.
final class PropertyReference {
  /// Stands for a weak property's target, which a change must not keep.
  private struct WeakValue {
    let handle: WeakHandle
  }

  /// Whether its changes may be edits. An edit fits only the value that it was made for, so the journal then goes on
  /// reporting the property's stores for as long as this reference lives, even if the object leaves.
  let takesEdits: Bool
  private let field: WrappedField
  private let member: Coverage.Member
  private let journal: Journal

  /// The caller must hold the journal's lock.
  init(to field: WrappedField, of member: Coverage.Member, in journal: Journal, takesEdits: Bool) {
    (self.field, self.member, self.journal, self.takesEdits) = (field, member, journal, takesEdits && field.isEditable)
    if self.takesEdits { journal.coverage.keep(member) }
  }

  deinit {
    if takesEdits { journal.lock.withLock { journal.coverage.stopKeeping(member, in: journal) } }
  }

  var id: PropertyID { PropertyID(owner: member.id, offset: field.offset) }

  private var livingObjects: (root: AnyObject, owner: AnyObject)? {
    journal.object(of: journal.coverage.root).map { ($0, member.object ?? $0) }
  }

  /// The change in a form that keeps neither a weak property's target nor the root.
  func weakening(_ change: Edit<Any>) -> Edit<Any> {
    if field.isWeak {
      return change.map { value in .some(unwrappedObject(value).map { WeakValue(handle: WeakHandle($0)) } ?? value) }
    }
    guard field.isLink else { return change }
    return change.map { value in .some(Stencil.cut(from: value, around: journal.coverage.root.id) ?? value) }
  }

  /// The opposite of `weakening`.
  private func strengthening(_ change: Edit<Any>, root: AnyObject) -> Edit<Any> {
    change.map { value in
      if field.isWeak, let target = value as? WeakValue { return .some(target.handle.object as Any) }
      if field.isLink, let stencil = value as? Stencil { return .some(stencil.fill(root)) }
      return .some(value)
    }
  }

  /// Makes the changes that `plan` returns, without running `willSet` or `didSet`. The caller must be in a batch.
  ///
  /// It does nothing once the root has died. Stores go unheard from then on, so an edit may no longer fit.
  ///
  /// - Parameter plan: Is called again if the user's code has run since, which may have written the property.
  func restore(plan: () -> [Edit<Any>]) {
    guard let (root, object) = livingObjects else { return }
    defer { extendLifetime(root) }
    field.property(of: object).restore(in: object, on: .current) { plan().map { strengthening($0, root: root) } }
  }

  /// One setting in place of the latest changes of a collection, if they outnumber its elements.
  func condensing(_ changes: [Edit<Any>]) -> Edit<Any>? {
    guard let (root, object) = livingObjects else { return nil }
    let property: Property = field.property(of: object)
    var value: Any?
    property.excludingWrites { value = property.erasedValue }
    guard let collection = value as? any EditableCollection & Collection, changes.count > collection.count else {
      return nil
    }
    let wayBack: [Edit<Any>] = changes.reversed().map { strengthening($0.inverse, root: root) }
    return weakening(Edit(old: collection.applying(wayBack), new: value))
  }
}
