/// One store, as a dependent that needs `.stores` hears it.
///
/// It is a class, and keeps its values in their own type, since each copy of an `Edit<Any>` costs as much as ten writes.
@usableFromInline
class Store {
  @usableFromInline let owner: AnyObject
  /// That of a wrapped property is never freed.
  @usableFromInline let descriptor: Unmanaged<PropertyDescriptor>?
  @usableFromInline let hasSplice: Bool

  @inlinable @inline(__always)
  init(to property: Property, of owner: AnyObject, hasSplice: Bool) {
    self.owner = owner
    descriptor = property.descriptor.unretained
    self.hasSplice = hasSplice
  }

  /// A setting with both values, or a proxy's edit.
  @usableFromInline var change: Edit<Any> { Edit(old: nil, new: nil) }
  /// For a manual property, the same as a setting. Silent stores may have gone before, so its edits cannot be replayed.
  var whole: Store? { nil }
}

@usableFromInline
final class SettingStore<Value>: Store {
  @usableFromInline let old: Value
  @usableFromInline let new: Value

  @inlinable @inline(__always)
  init(old: Value, new: Value, to property: Property, of owner: AnyObject) {
    (self.old, self.new) = (old, new)
    super.init(to: property, of: owner, hasSplice: false)
  }

  @inlinable override var change: Edit<Any> { Edit(old: .some(old), new: .some(new)) }
}

@usableFromInline
final class EditStore<Value>: Store {
  @usableFromInline let edit: Edit<Value>

  @inlinable
  init(_ edit: Edit<Value>, to property: Property, of owner: AnyObject) {
    self.edit = edit
    super.init(to: property, of: owner, hasSplice: edit.splice != nil)
  }

  @inlinable override var change: Edit<Any> { edit.erased }
}

/// The announced change of a manual property.
final class AnnouncedStore: Store {
  private let edit: Store?
  private let setting: Store

  init(edit: Store?, setting: Store, to property: Property) {
    (self.edit, self.setting) = (edit, setting)
    super.init(to: property, of: setting.owner, hasSplice: edit?.hasSplice ?? false)
  }

  override var change: Edit<Any> { (edit ?? setting).change }
  override var whole: Store? { setting }
}
