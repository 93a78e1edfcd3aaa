/// The collection at the end of a key path. A proxy holds nothing else, which is what makes it a live view.
@usableFromInline
struct CollectionAccess<Root: AnyObject, Value: EditableCollection> {
  @usableFromInline let root: Root
  @usableFromInline let keyPath: ReferenceWritableKeyPath<Root, Value>
  @usableFromInline let shape: KeyPathShape

  @inlinable
  init(_ root: Root, _ keyPath: ReferenceWritableKeyPath<Root, Value>) {
    self.root = root
    self.keyPath = keyPath
    shape = KeyPathShape(keyPath)
  }

  @inlinable var value: Value { shape.read(from: root) { _ in root[keyPath: keyPath] } }

  /// Stores and announces the edit that `plan` works out from the current collection.
  @inlinable
  func edit<Failure>(_ plan: (Value) throws(Failure) -> Edit<Value>) throws(Failure) {
    guard let known: Unmanaged<Property> = KnownProperties.property(at: keyPath, of: root),
      known.borrow({ $0.kind == .observed })
    else { return try editAfterReading(plan) }
    let property: StoredProperty<Value> = known.assuming(StoredProperty<Value>.self).takeUnretainedValue()
    try Scheduler.withCurrent { scheduler in
      Result { () throws(Failure) in try property.edit(root, on: scheduler, plan: plan) }
    }.get()
  }

  @inlinable @inline(never)
  func editAfterReading<Failure>(_ plan: (Value) throws(Failure) -> Edit<Value>) throws(Failure) {
    let scheduler: Scheduler = .current
    let end: (node: Node, owner: AnyObject)? = scheduler.node(atEndOf: shape, from: root) { _ = value }

    if let end, end.node.asProperty?.kind == .observed {
      try unsafeDowncast(end.node, to: StoredProperty<Value>.self).edit(end.owner, on: scheduler, plan: plan)
    } else if let end, end.node.asProperty?.kind == .atomic {
      try unsafeDowncast(end.node, to: AtomicProperty<Value>.self).edit(end.owner, plan: plan)
    } else if end == nil, let atomic: LockedProperty = scheduler.lastAtomicProperty(readBy: { value }) {
      try atomic.lend { () throws(Failure) in root[keyPath: keyPath] = try editedCopy(plan) }
    } else {
      // Only the user's setter knows where the collection is kept, so this is an assignment like any other.
      var result: Value?
      try scheduler.holdingDeliveries { () throws(Failure) in
        result = try editedCopy(plan)
      } then: {
        if let result { root[keyPath: keyPath] = result }
      }
    }
  }

  @inlinable
  func editedCopy<Failure>(_ plan: (Value) throws(Failure) -> Edit<Value>) throws(Failure) -> Value {
    var collection: Value = value
    collection.apply(try plan(collection))
    return collection
  }
}

/// Runs `body` on the value of an atomic property, under its lock, and then notifies once.
///
/// If `body` throws, nothing is notified, so it must throw before it changes the value.
///
/// - Returns: False, without running `body`, if the path ends neither in such a property nor in a part of one.
package func withAtomicValue<Root: AnyObject, Value>(
  of root: Root, at keyPath: ReferenceWritableKeyPath<Root, Value>, _ body: (inout Value) throws -> Void
) rethrows -> Bool {
  let (scheduler, shape): (Scheduler, KeyPathShape) = (.current, KeyPathShape(keyPath))
  let end: (node: Node, owner: AnyObject)? = scheduler.node(atEndOf: shape, from: root) { _ = root[keyPath: keyPath] }
  if end == nil, let atomic: LockedProperty = scheduler.lastAtomicProperty(readBy: { root[keyPath: keyPath] }) {
    try atomic.lend {
      var value: Value = root[keyPath: keyPath]
      try body(&value)
      root[keyPath: keyPath] = value
    }
    return true
  }
  guard let end, let property = end.node as? AtomicProperty<Value> else { return false }
  try property.mutate(in: end.owner) { value, outcome in
    try body(&value)
    outcome = .setting
  }
  return true
}

/// Runs `write`, which assigns to the key path, as one step.
///
/// Swift assigns to a part of a property by getting the whole and setting it again. If the property is atomic, that would
/// lose what other threads write in between.
package func assigningInOneStep<Root: AnyObject, Value, Result>(
  to keyPath: ReferenceWritableKeyPath<Root, Value>, of root: Root, _ write: () -> Result
) -> Result {
  guard KeyPathShape(keyPath).mayEndInsideValue,
    let atomic: LockedProperty = Scheduler.current.lastAtomicProperty(readBy: { root[keyPath: keyPath] })
  else { return write() }
  return atomic.lend(to: write)
}

extension Scheduler {
  /// The node whose value is the value of `path`, if there is one.
  @usableFromInline
  func node(atEndOf path: KeyPathShape, from root: AnyObject, read: () -> Void) -> (node: Node, owner: AnyObject)? {
    record(keepingLast: true, read) { _, recording in
      guard let last = recording.last, last.node.isEnd(of: path) else { return nil }
      KnownProperties.remember(last.node)
      return last.node.isOnLastObject(of: path, from: root) == true ? last : nil
    }
  }

  /// The atomic property that a path may well end in, or end in a part of, although `node(atEndOf:)` finds none.
  @usableFromInline
  func lastAtomicProperty<Value>(readBy read: () -> Value) -> LockedProperty? {
    record(keepingLast: true, read) { _, recording in recording.last?.node as? LockedProperty }
  }
}
