// Collection edits, for the parts of the engine that do not know the type of the collection.

/// One step of an edit. A class, so that passing it around is cheap.
@usableFromInline
final class ErasedChange {
  @usableFromInline let change: KeyValueChange<Any>

  @usableFromInline
  init<Value>(_ change: KeyValueChange<Value>) {
    self.change = change.map { $0 }
  }
}

/// The steps of the edit that an open change turned out to be.
@usableFromInline
class ErasedSteps {
  /// If so, this is a ``StagedSteps``, which has the steps in their own type.
  @usableFromInline let isStaged: Bool

  init(isStaged: Bool) {
    self.isStaged = isStaged
  }

  @usableFromInline var changes: [ErasedChange] { [] }

  @inlinable
  final func typed<Value>(as type: Value.Type) -> [KeyValueChange<Value>] {
    isStaged ? unsafeDowncast(self, to: StagedSteps<Value>.self).steps : changes.map { $0.change.map { $0 as? Value } }
  }
}

/// The one step of an edit that was announced by hand.
final class AnnouncedStep: ErasedSteps {
  private let step: ErasedChange

  init(_ step: KeyValueChange<Any>) {
    self.step = ErasedChange(step)
    super.init(isStaged: false)
  }

  override var changes: [ErasedChange] { [step] }
}

/// An edit of an atomic collection, for the paths that end in it.
@usableFromInline
final class AtomicEdit {
  let steps: [ErasedChange]
  /// Its new value is the whole collection after the edit, if any observer needed that.
  let result: ErasedChange
  /// The version that the edit gave the property.
  let version: UInt

  @usableFromInline
  init<Value>(_ steps: [KeyValueChange<Value>], result: Value?, version: UInt) {
    self.steps = steps.map(ErasedChange.init)
    self.result = ErasedChange(KeyValueChange(old: nil, new: result))
    self.version = version
  }
}
