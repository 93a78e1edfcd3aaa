import Foundation

/// Works out everything that a write by name will do, so that it can be refused before any of it is done.
struct WritePlan {
  private enum Purpose {
    case setOne, setSeveral, setSeveralValidating, validateOnly
  }

  private struct Slot: Hashable {
    let object: ObjectIdentifier
    let key: String
  }

  private let purpose: Purpose
  /// The writes that are waiting at an object, with the next one last. A thread's stack may be too small for them.
  private var waiting: [(node: Node, rest: PendingWrite)] = []
  private var stores: [PlannedStore] = []
  /// Later writes build on a property's store, so that the property is set once.
  private var storesBySlot: [Slot: PlannedStore] = [:]
  /// For `validateValue`: each dictionary that was applied to an object, and the writes that its entries became.
  private var dictionaries: [(whole: Write, entries: [Write])] = []
  private var hooks: HookCalls = HookCalls()
  private var budget: ElementBudget = ElementBudget()

  private var validates: Bool { purpose == .setSeveralValidating || purpose == .validateOnly }

  static func set(_ value: Any?, at path: StringPath, from root: Any) throws {
    var plan = WritePlan(purpose: .setOne)
    _ = try plan.add(value, at: path, from: root)
    if plan.stores.count + plan.hooks.count > 1 { try withBatchedChanges(plan.commit) } else { try plan.commit() }
  }

  static func set(_ values: [String: Any], on object: some KeyValueCoding, validating: Bool) throws {
    var (plan, budget): (WritePlan, ElementBudget) =
      (WritePlan(purpose: validating ? .setSeveralValidating : .setSeveral), ElementBudget())
    for (key, value) in values {
      try blaming(key, of: object) { () throws(Refusal) in try Nesting.check(value, against: &budget) }
    }
    _ = try plan.enqueue(values, for: object, .of(object), depth: 0)
    try plan.finish()
    try withBatchedChanges(plan.commit)
  }

  /// Plans a write without making it, and returns the value as the `validate` closures have corrected it.
  static func validate(_ value: Any?, at path: StringPath, from root: Any) throws -> Any? {
    var plan = WritePlan(purpose: .validateOnly)
    let write: Write = try plan.add(value, at: path, from: root)
    for (whole, entries) in plan.dictionaries.reversed() {
      whole.value = Dictionary(uniqueKeysWithValues: entries.map { ($0.path.text, $0.value ?? NSNull()) })
    }
    return write.value
  }

  /// Atomic properties come before the others, because another thread's write can still make one of them refuse.
  private func commit() throws {
    var assignments: [PlannedStore] = []
    try hooks.run(mayBeUndone: stores.contains(where: \.changesEntries)) {
      var undoSteps: [() -> Void] = []
      do {
        for store in stores {
          if store.changesEntries, let undo: () -> Void = try store.commitAtomically() {
            undoSteps.append(undo)
          } else {
            assignments.append(store)
          }
        }
      } catch {
        for undo in undoSteps.reversed() { undo() }
        throw error
      }
    }
    for store in assignments { store.commit() }
  }

  // MARK: - Following paths

  private mutating func add(_ value: Any?, at path: StringPath, from root: Any) throws -> Write {
    var valueBudget = ElementBudget()
    try path.blaming { () throws(Refusal) in try Nesting.check(value, against: &valueBudget) }
    let write = Write(value, at: path, appliesDictionaries: purpose != .setOne, isOneOfSeveral: false)
    var root: Any? = root
    _ = try carry(PendingWrite(write: write, step: 0, depth: 0), into: &root)
    try finish()
    return write
  }

  /// In sorted order, which is repeatable and puts a key before the paths that go through it.
  private mutating func enqueue(_ values: [String: Any], for object: AnyObject, _ table: KeyTable, depth: Int) throws
    -> [Write]
  {
    let writes: [Write] = try values.sorted { $0.key < $1.key }.map { key, value in
      let path = try StringPath(keyOrPath: key, in: table, from: type(of: object))
      return Write(value, at: path, appliesDictionaries: true, isOneOfSeveral: true)
    }
    waiting += writes.reversed().map { (.object(object, table), PendingWrite(write: $0, step: 0, depth: depth)) }
    return writes
  }

  private mutating func finish() throws {
    while case (.object(let object, let table), let rest)? = waiting.popLast() {
      let steps: [String] = rest.write.path.steps
      if rest.step == steps.count {
        try fill(object, table, with: rest)
      } else if rest.step < steps.count - 1 {
        try pass(rest, through: steps[rest.step], of: object, table)
      } else {
        try arrive(rest, at: steps[rest.step], of: object, table)
      }
    }
    for store in stores { try store.prepare() }
  }

  /// Returns whether the value has changed, which a collection does if the write sets an entry inside it.
  private mutating func carry(_ rest: PendingWrite, into value: inout Any?) throws -> Bool {
    var writer = CollectionWriter(rest)
    let hasChanged: Bool = try writer.apply(to: &value, budget: &budget)
    waiting += writer.objects.reversed()
    return hasChanged
  }

  private mutating func pass(_ pending: PendingWrite, through key: String, of object: AnyObject, _ table: KeyTable)
    throws
  {
    let rest = PendingWrite(write: pending.write, step: pending.step + 1, depth: pending.depth)
    guard let accessor: Accessor = table[key] else {
      var value: Any? = key == "self" ? object : try coding(object).value(forUndefinedKey: key)
      if try carry(rest, into: &value) { hooks.addUndefined(key, value: value, of: coding(object)) }
      return
    }
    if let store: PlannedStore = storesBySlot[Slot(object: ObjectIdentifier(object), key: key)] {
      if try carry(rest, into: &store.value) { store.didApply(rest) }
      return
    }
    let original: Any? = accessor.read(object)
    var value: Any? = original
    guard try carry(rest, into: &value) else { return }
    let store = PlannedStore(key, of: object, accessor, validating: validates, original: original)
    store.value = value
    store.didApply(rest)
    record(store)
  }

  // MARK: - At the end of a path

  private mutating func arrive(_ pending: PendingWrite, at key: String, of object: AnyObject, _ table: KeyTable) throws
  {
    let write: Write = pending.write
    guard let accessor: Accessor = table[key] else {
      // A key that the hook can read has no rule to break; any other is an error.
      if purpose == .validateOnly { _ = try coding(object).value(forUndefinedKey: key) }
      return hooks.addUndefined(key, value: present(write.value), of: coding(object))
    }
    if write.fillsObject {
      let store: PlannedStore? = storesBySlot[Slot(object: ObjectIdentifier(object), key: key)]
      let target = Node(store.map(\.value) ?? accessor.read(object))
      if case .object = target {
        return waiting.append((target, PendingWrite(write: write, step: pending.step + 1, depth: pending.depth)))
      }
    }
    let needsValue: Bool = accessor.property.isWritable && !(accessor.property.valueType is any OptionalValue.Type)
    if needsValue, purpose != .validateOnly, present(write.value) == nil {
      return hooks.addNil(for: key, of: coding(object))
    }

    let store = PlannedStore(key, of: object, accessor, validating: validates)
    store.value = write.value
    try store.prepare()
    if purpose == .validateOnly { write.value = store.value }
    record(store)
  }

  private mutating func fill(_ object: AnyObject, _ table: KeyTable, with pending: PendingWrite) throws {
    let values: [String: Any] = try pending.write.path.blaming { () throws(Refusal) in
      let values: [String: Any] = try convert(pending.write.value)
      try budget.enter(count: values.count, depth: pending.depth)
      return values
    }
    let entries: [Write] = try enqueue(values, for: object, table, depth: pending.depth + 1)
    if purpose == .validateOnly { dictionaries.append((pending.write, entries)) }
  }

  private mutating func record(_ store: PlannedStore) {
    let slot = Slot(object: ObjectIdentifier(store.object), key: store.key)
    if let earlier: PlannedStore = storesBySlot[slot] { return earlier.replace(with: store) }
    storesBySlot[slot] = store
    stores.append(store)
  }
}
