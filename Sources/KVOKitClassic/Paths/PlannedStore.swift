/// The value that a write by name is going to give one property.
final class PlannedStore {
  let object: AnyObject
  let key: String
  let accessor: Accessor
  /// Whether the key's `validate` closure has to approve the value.
  let validates: Bool
  var value: Any?

  /// The collection that the property held, if the write only changes entries inside it. Nil for an assignment.
  private var original: Any?
  private var entryWrites: [PendingWrite] = []
  /// Nil until the value has been converted and validated.
  private var assign: (() -> Void)?

  var changesEntries: Bool { original != nil }

  init(_ key: String, of object: AnyObject, _ accessor: Accessor, validating: Bool, original: Any? = nil) {
    (self.object, self.key, self.accessor, self.original) = (object, key, accessor, original)
    validates = validating && accessor.property.hasValidator
  }

  /// Notes that `write` has changed an entry inside ``value``.
  func didApply(_ write: PendingWrite) {
    entryWrites.append(write)
    assign = nil
  }

  /// A later assignment in the same call takes the place of whatever was planned.
  func replace(with later: PlannedStore) {
    (value, assign, original, entryWrites) = (later.value, later.assign, nil, [])
  }

  func prepare() throws {
    guard assign == nil else { return }
    (value, assign) = try accessor.property.prepare(value, for: object, key: key, validating: validates)
  }

  func commit() {
    assign?()
  }

  /// Makes the entry writes in one locked step, on whatever an atomic property holds by then.
  ///
  /// - Returns: A closure that takes the step back unless another write has followed it, or nil if the property is not
  ///   atomic.
  func commitAtomically() throws -> (() -> Void)? {
    while true {
      do {
        var (before, after): (Any?, Any?) = (nil, nil)
        let isAtomic: Bool = try accessor.property.updateAtomically(in: object) { current in
          (before, after) = (current, try merged(into: current))
          return after
        }
        guard isAtomic else { return nil }
        return { [self] in
          _ = try? accessor.property.updateAtomically(in: object) { current in
            guard sharesStorage(current, after) else { throw StalePlan() }
            return before
          }
        }
      } catch is StalePlan {
        original = accessor.read(object)
        guard let changed: Any = try repeatingWrites(on: original, isLocked: false) else { return {} }
        (value, assign) = (changed, nil)
        try prepare()
      }
    }
  }

  /// This runs under the property's lock, and so leaves whatever needs the user's code to another attempt.
  private func merged(into current: Any?) throws -> Any? {
    if sharesStorage(current, original) { return value }
    guard !validates, let changed: Any = try repeatingWrites(on: current, isLocked: true) else { throw StalePlan() }
    return changed
  }

  /// Returns nil if the writes change nothing, as when a link on their path has been removed.
  private func repeatingWrites(on collection: Any?, isLocked: Bool) throws -> Any? {
    var (result, hasChanged, budget): (Any?, Bool, ElementBudget) = (collection, false, ElementBudget())
    for write in entryWrites {
      var writer = CollectionWriter(write, isLocked: isLocked)
      if try writer.apply(to: &result, budget: &budget) { hasChanged = true }
    }
    return hasChanged ? result : nil
  }
}

/// Whether two collections are copies of one another. While a copy is kept, any change gives the other new storage.
private func sharesStorage(_ one: Any?, _ other: Any?) -> Bool {
  func address(of value: Any?) -> UInt? {
    guard let value: Any = present(value) else { return nil }
    if type(of: value) is AnyClass { return UInt(bitPattern: ObjectIdentifier(reference(in: value))) }
    return Node(ignoringObjects: value).container?.storageAddress
  }
  return address(of: one).map { $0 == address(of: other) } ?? false
}
