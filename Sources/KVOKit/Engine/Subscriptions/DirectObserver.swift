/// An observer of one stored property, to which the setter hands the values without reading any path.
@usableFromInline
final class DirectObserver<Value>: ListedSubscription, @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked) var handler: Callback<KeyValueChange<Value>>

  @inlinable
  init(_ request: Request, in list: PropertyObservers, handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void) {
    self.handler = Callback(handler)
    super.init(request, in: list)
  }

  @inlinable @inline(__always)
  func receive(_ write: Write<Value>, from owner: AnyObject, on scheduler: Scheduler) {
    if let steps: [KeyValueChange<Value>] = write.steps, !interest.contains(.wholeValues) {
      for step in steps { send(step.trimmed(to: interest), from: owner, on: scheduler) }
    } else {
      send(KeyValueChange(.stored, old: write.old, new: write.new, for: interest), from: owner, on: scheduler)
    }
  }

  @inlinable @inline(__always)
  func send(_ change: KeyValueChange<Value>, from owner: AnyObject, on scheduler: Scheduler) {
    callHandler(on: scheduler) { handler(owner, change) }
  }

  @usableFromInline
  override func releaseHandler() {
    handler.release()
  }
}
