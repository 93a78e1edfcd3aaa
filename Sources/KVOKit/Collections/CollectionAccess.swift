/// The collection at the end of a key path. A proxy holds nothing else, which is what makes it a live view.
struct CollectionAccess<Root: AnyObject, Value: EditableCollection> {
  private let root: Root
  private let keyPath: ReferenceWritableKeyPath<Root, Value>
  private let shape: KeyPathShape

  init(_ root: Root, _ keyPath: ReferenceWritableKeyPath<Root, Value>) {
    self.root = root
    self.keyPath = keyPath
    shape = KeyPathShape(keyPath)
  }

  var value: Value { root[keyPath: keyPath] }

  /// Stores and announces the steps that `plan` works out from the current collection.
  func edit<Failure>(_ plan: (Value) throws(Failure) -> [KeyValueChange<Value>]) throws(Failure) {
    let scheduler: Scheduler = .current
    defer { scheduler.settle() }
    func read() { _ = value }
    let end: (source: Source, owner: AnyObject)? = scheduler.record(read, keepingLast: true) { _, recorder in
      recorder.last.flatMap { $0.source.isEnd(of: shape) ? $0 : nil }
    }

    if let end, let property = end.source as? EditableProperty<Value> {
      try property.edit(end.owner, on: scheduler, plan: plan)
    } else if let end, let property = end.source as? AtomicProperty<Value> {
      try property.edit(end.owner, plan: plan)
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
