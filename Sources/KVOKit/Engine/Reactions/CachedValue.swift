import Synchronization

/// The node of a `@Computed` property: a ``CachedNode`` with its value.
@usableFromInline
class CachedValue<Value>: CachedNode, @unchecked Sendable {
  /// Nil until the formula has first returned. Only whoever is running the node changes it.
  @usableFromInline @exclusivity(unchecked) final var value: Value?
  /// The value from before an open change, if the formula has run during that change. Should the result return to it,
  /// observers hear nothing, just as if nobody had read it in between.
  @usableFromInline @exclusivity(unchecked) final var valueBeforeChange: (value: Value, version: Version)?

  /// Gives what the formula would give now.
  @inlinable @inline(__always)
  final func read(in owner: AnyObject) -> (value: Value, version: Version) {
    guard _fastPath(state == .clean) else { return refreshAndRead(in: owner) }
    if ReadMode.isWatched { Recording.withCurrent { $0.noteRead(of: self, in: owner) } }
    return (value.unsafelyUnwrapped, rawVersion.load(ordering: .relaxed))
  }

  @inlinable @inline(never)
  final func refreshAndRead(in owner: AnyObject) -> (value: Value, version: Version) {
    var (result, resultVersion): (Value?, Version) = (nil, .initial)
    let isInCycle: Bool = refresh(in: owner) { (result, resultVersion) = (value, version) }
    if _slowPath(isInCycle) { reportCycle(hasValue: result != nil) }
    return (result.unsafelyUnwrapped, resultVersion)
  }

  /// Stores a result of the formula, unless it is no change.
  @inlinable @inline(__always)
  final func replaceValue(with newValue: Value, from recording: Recording, areSame: (Value, Value) -> Bool)
    -> Comparison
  {
    if _slowPath(recording.traits.contains(.open) || valueBeforeChange != nil) {
      return replaceValueNearChange(with: newValue, isOpen: recording.traits.contains(.open), areSame: areSame)
    }
    if let value, areSame(value, newValue) { return .same }
    // The former value is released after the store, since its `deinit` may read the property.
    extendLifetime(exchange(&value, with: newValue))
    return .different
  }

  @inlinable @inline(never)
  final func replaceValueNearChange(with newValue: Value, isOpen: Bool, areSame: (Value, Value) -> Bool) -> Comparison {
    let former: (value: Value?, beforeChange: (value: Value, version: Version)?) = (value, valueBeforeChange)
    defer { extendLifetime(former) }
    let hasRunBefore: Bool = exchange(&hasRunInOpenChange, with: isOpen)
    let before: (value: Value, version: Version)? = hasRunBefore ? former.beforeChange : value.map { ($0, version) }
    valueBeforeChange = isOpen ? before : nil
    if let value, areSame(value, newValue) { return .same }
    if hasRunBefore, let before, areSame(before.value, newValue) {
      value = before.value
      rawVersion.store(before.version, ordering: .relaxed)
      return .same
    }
    value = newValue
    return .different
  }
}

extension CachedNode {
  /// Brings the value up to date, and counts that as a read. Returns true if it could not, because of a cycle.
  ///
  /// - Parameter takeValue: May run under the graph lock, and must only copy the value.
  @usableFromInline
  final func refresh(in owner: AnyObject, takeValue: () -> Void) -> Bool {
    let (version, traits, isInCycle): (Version, Traits, Bool) = Scheduler.withCurrent { scheduler in
      Refresh.value(of: self, in: owner, on: scheduler) { isInCycle in
        takeValue()
        return (self.version, self.traits.union(.cached), isInCycle)
      }
    }
    recordRead(at: version, traits: traits, in: owner)
    return isInCycle
  }

  @usableFromInline
  final func reportCycle(hasValue: Bool) {
    let innermost: Unmanaged<CachedNode>? = Scheduler.withCurrent { $0.withGraph { $0.runningFormula } }
    let running: [CachedNode] =
      innermost.map { Array(sequence(first: $0.takeUnretainedValue()) { $0.neededBy?.takeUnretainedValue() }) } ?? []
    // If this node is not among them, the rest of the cycle is on another thread.
    let cycle: [CachedNode] = [self] + running.prefix { $0 !== self }.reversed()
    let names: [String] = cycle.prefix(20).map(\.description) + (cycle.count > 20 ? ["…"] : [])
    let message: String = "\(self) depends on itself: \((names + [description]).joined(separator: " → "))."
    guard hasValue else { fatalError("\(site): \(message) It has no earlier value to give. Break the cycle.") }
    Diagnostics.report(.dependencyCycle, at: site, "\(message) The inner read gave its last value. Break the cycle.")
  }
}
