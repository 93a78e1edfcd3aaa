/// One stored change of a property, on its way to the property's observers.
@usableFromInline
struct Write<Value> {
  /// The subscriptions that were attached when the change was stored.
  @usableFromInline let audience: Range<Subscription.ID>
  /// The whole values. Each is nil if no observer needs it, since holding a collection makes its next edit copy it.
  @usableFromInline let old: Value?
  @usableFromInline let new: Value?
  /// The steps of a collection edit, or nil for a setting.
  @usableFromInline let steps: [KeyValueChange<Value>]?
  @usableFromInline let atomicEdit: AtomicEdit?

  @inlinable
  init(
    audience: Range<Subscription.ID>, old: Value?, new: Value?, steps: [KeyValueChange<Value>]? = nil,
    atomicEdit: AtomicEdit? = nil
  ) {
    self.audience = audience
    self.old = old
    self.new = new
    self.steps = steps
    self.atomicEdit = atomicEdit
  }
}
