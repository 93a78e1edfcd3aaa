/// Runs `body` on the value of an ``ObservedAtomic`` property, under its lock, and then notifies once.
///
/// If `body` throws, nothing is notified, so it must throw before it changes the value.
///
/// - Returns: False, without running `body`, if the path does not end in such a property.
package func withAtomicValue<Root: AnyObject, Value>(
  of root: Root, at keyPath: ReferenceWritableKeyPath<Root, Value>, _ body: (inout Value) throws -> Void
) rethrows -> Bool {
  let scheduler: Scheduler = .current
  defer { scheduler.settle() }
  let end: (source: Source, owner: AnyObject)? = scheduler.property(atEndOf: KeyPathShape(keyPath), from: root) {
    _ = root[keyPath: keyPath]
  }
  guard let end, let property = end.source as? AtomicProperty<Value> else { return false }

  property.acquireLock()
  property.lockHolder.store(scheduler.id, ordering: .relaxed)
  let old: Value? = property.observers.needs.contains(.old) ? property.value : nil
  var hasChanged: Bool = false
  defer {
    property.lockHolder.store(0, ordering: .relaxed)
    if hasChanged {
      property.commitAndUnlock(old: old, steps: nil, of: end.owner, on: scheduler)
    } else {
      property.lock.unlock()
    }
    extendLifetime(old)
  }
  try scheduler.holdingChanges { try body(&property.value) }
  hasChanged = true
  return true
}
