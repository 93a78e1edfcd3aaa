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
  /// The version that this write gave an atomic property.
  @usableFromInline let version: UInt

  @inlinable
  init(
    audience: Range<Subscription.ID>, old: Value?, new: Value?, steps: [KeyValueChange<Value>]? = nil, version: UInt = 0
  ) {
    self.audience = audience
    self.old = old
    self.new = new
    self.steps = steps
    self.version = version
  }
}

/// The steps of a collection edit, for code that does not know the type of the collection.
class ErasedSteps {
  var changes: [KeyValueChange<Any>] { [] }

  final func typed<Value>(as type: Value.Type) -> [KeyValueChange<Value>] {
    (self as? Steps<Value>)?.steps ?? changes.map { $0.map { $0 as? Value } }
  }
}

final class Steps<Value>: ErasedSteps {
  let steps: [KeyValueChange<Value>]

  init(_ steps: [KeyValueChange<Value>]) {
    self.steps = steps
  }

  override var changes: [KeyValueChange<Any>] { steps.map { $0.map { $0 } } }
}
