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

  /// Stores and announces the steps that `plan` works out from the current collection.
  @inlinable
  func edit<Failure>(_ plan: (Value) throws(Failure) -> [KeyValueChange<Value>]) throws(Failure) {
    let scheduler: Scheduler = .current
    defer { scheduler.settle() }
    let end: (source: Source, owner: AnyObject)? = scheduler.property(atEndOf: shape, from: root) { _ = value }

    if let end, end.source.kind == .editable {
      try unsafeDowncast(end.source, to: EditableProperty<Value>.self).edit(end.owner, on: scheduler, plan: plan)
    } else if let end, end.source.kind == .atomic {
      try unsafeDowncast(end.source, to: AtomicProperty<Value>.self).edit(end.owner, plan: plan)
    } else {
      // Only the user's setter knows where the collection is kept, so this is an assignment like any other.
      var collection: Value = value
      for step in try scheduler.holdingChanges({ () throws(Failure) in try plan(collection) }) {
        collection.apply(step)
      }
      root[keyPath: keyPath] = collection
    }
  }
}

extension Scheduler {
  @usableFromInline
  func property(atEndOf path: KeyPathShape, from root: AnyObject, read: () -> Void) -> (
    source: Source, owner: AnyObject
  )? {
    record(read, keepingLast: true) { _, recorder in
      guard let last = recorder.last, last.source.isEnd(of: path) else { return nil }
      return peek { path.mayEnd(on: ObjectIdentifier(last.owner), from: root) } ? last : nil
    }
  }
}
