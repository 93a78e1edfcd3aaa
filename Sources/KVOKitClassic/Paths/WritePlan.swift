/// Works out everything that a write by name will do, so that it can be refused before any of it is done.
struct WritePlan {
  private struct Slot: Hashable {
    let object: ObjectIdentifier
    let key: String
  }

  /// A value on its way along a path.
  private struct Write {
    let value: Any?
    let path: StringPath
  }

  /// Whether a dictionary given for a key that holds an object is applied to that object.
  private let appliesDictionaries: Bool
  private var stores: [PreparedStore] = []
  /// Where each property's store is, so that later writes build on it and the property is set once.
  private var positions: [Slot: Int] = [:]
  private var hooks: HookCalls = HookCalls()
  private var budget: ElementBudget = ElementBudget()

  static func set(_ value: Any?, at path: StringPath, from root: Any) throws {
    try path.blaming { () throws(Refusal) in try Nesting.check(value) }
    var plan = WritePlan(appliesDictionaries: false)
    _ = try plan.add(Write(value: value, path: path), in: Node(root), from: 0, depth: 0)
    if plan.stores.count + plan.hooks.count > 1 { try withBatchedChanges(plan.commit) } else { try plan.commit() }
  }

  static func set(_ values: [String: Any], on object: some KeyValueCoding) throws {
    for (key, value) in values { try blaming(key, of: object) { () throws(Refusal) in try Nesting.check(value) } }
    var plan = WritePlan(appliesDictionaries: true)
    try plan.add(values, to: object, .of(object), depth: 0)
    try withBatchedChanges(plan.commit)
  }

  private func commit() throws {
    try hooks.run()
    for store in stores { store.commit() }
  }

  /// In sorted order, which is repeatable and puts a key before the paths that go through it.
  private mutating func add(_ values: [String: Any], to object: AnyObject, _ table: KeyTable, depth: Int) throws {
    for (key, value) in values.sorted(by: { $0.key < $1.key }) {
      let path = try StringPath(keyOrPath: key, in: table, from: type(of: object))
      _ = try add(Write(value: value, path: path), in: .object(object, table), from: 0, depth: depth)
    }
  }

  /// Collections are values, so one that has changed is returned for its owner to store.
  private mutating func add(_ write: Write, in node: Node, from index: Int, depth: Int) throws -> Any? {
    let path: StringPath = write.path
    switch node {
    case .nothing:
      return nil
    case .leaf(let leaf):
      throw path.error(reaching: leaf, at: index)
    case .object(let object, let table):
      try add(write, in: object, table, from: index, depth: depth)
      return nil
    case .list(let list):
      try refuseOperator(at: index, of: path)
      try budget.enter(count: list.count, depth: depth, on: path)
      var (elements, hasChanged): ([Any?], Bool) = ([], false)
      try list.forEachElement { element in
        let replacement: Any? = try add(write, in: Node(element), from: index, depth: depth + 1)
        hasChanged = hasChanged || replacement != nil
        elements.append(replacement ?? element)
      }
      guard hasChanged else { return nil }
      return try path.blaming { () throws(Refusal) in try type(of: list).converting(.list(elements)) }
    case .dictionary(let dictionary):
      try refuseOperator(at: index, of: path)
      try budget.enter(count: 1, depth: depth, on: path)
      let key: String = path.steps[index]
      let entry = Node(try path.blaming { () throws(Refusal) in try dictionary.entry(key) })
      let isLast: Bool = index == path.steps.count - 1
      if isLast, try apply(write, to: entry, depth: depth) { return nil }
      let value: Any? = isLast ? write.value : try add(write, in: entry, from: index + 1, depth: depth + 1)
      guard isLast || value != nil else { return nil }
      return try path.blaming { () throws(Refusal) in try dictionary.setting(value, for: key) }
    }
  }

  /// Follows links between objects in a loop, so that a long path needs no deep stack.
  private mutating func add(_ write: Write, in start: AnyObject, _ table: KeyTable, from first: Int, depth: Int) throws
  {
    var (object, table): (AnyObject, KeyTable) = (start, table)
    let last: Int = write.path.steps.count - 1
    for index in first..<last {
      let key: String = write.path.steps[index]
      let next = Node(try plannedValue(of: key, in: object, table))
      guard case .object(let nextObject, let nextTable) = next else {
        if let changed: Any = try add(write, in: next, from: index + 1, depth: depth) {
          try stage(changed, for: key, of: object, table)
        }
        return
      }
      (object, table) = (nextObject, nextTable)
    }

    let key: String = write.path.steps[last]
    if table[key] != nil, dictionaryToApply(in: write) != nil {
      let target = Node(try plannedValue(of: key, in: object, table))
      if try apply(write, to: target, depth: depth) { return }
    }
    try stage(write.value, for: key, of: object, table)
  }

  /// Returns false unless the value is a dictionary that is meant for the object in `target`.
  private mutating func apply(_ write: Write, to target: Node, depth: Int) throws -> Bool {
    guard case .object(let object, let table) = target, let dictionary = dictionaryToApply(in: write) else {
      return false
    }
    try budget.enter(count: dictionary.count, depth: depth, on: write.path)
    let values: [String: Any] = try write.path.blaming { () throws(Refusal) in try convert(dictionary) }
    try add(values, to: object, table, depth: depth + 1)
    return true
  }

  private func dictionaryToApply(in write: Write) -> (any DictionaryValue)? {
    guard appliesDictionaries, case .dictionary(let dictionary) = Node(write.value) else { return nil }
    return dictionary
  }

  private func plannedValue(of key: String, in object: AnyObject, _ table: KeyTable) throws -> Any? {
    guard let accessor: Accessor = table[key] else {
      return key == "self" ? object : try coding(object).value(forUndefinedKey: key)
    }
    guard let position: Int = positions[Slot(object: ObjectIdentifier(object), key: key)] else {
      return accessor.read(object)
    }
    return stores[position].value
  }

  private mutating func stage(_ value: Any?, for key: String, of object: AnyObject, _ table: KeyTable) throws {
    guard let property: any NamedProperty = table[key]?.property else {
      return hooks.addUndefined(key, value: present(value), of: coding(object))
    }
    if present(value) == nil, property.isWritable, !(property.valueType is any OptionalValue.Type) {
      return hooks.addNil(for: key, of: coding(object))
    }
    let store: PreparedStore = try blaming(key, of: object) { () throws(Refusal) in
      try property.prepare(value, for: object)
    }
    let slot = Slot(object: ObjectIdentifier(object), key: key)
    if let position: Int = positions[slot] {
      stores[position] = store
    } else {
      positions[slot] = stores.count
      stores.append(store)
    }
  }

  private func refuseOperator(at index: Int, of path: StringPath) throws {
    guard CollectionOperator(rawValue: path.steps[index]) != nil else { return }
    throw path.error(Refusal(.readOnly, "what \(path.steps[index]) computes cannot be set"))
  }
}
